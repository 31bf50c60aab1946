"""What the fetching jobs share: the way out, the record of fetched days, and how outcomes are told."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from ebenezer.figures.market import load_span
from ebenezer.runtime.jobs import Outcome, Step, Warned
from ebenezer.sources.errors import SourceError
from ebenezer.sources.fetcher import Fetcher
from services.prices import store
from services.prices.days import Fetched


@dataclass(frozen=True)
class Work:
    step: Step
    web: Fetcher

    @property
    def today(self) -> date:
        return self.step.today

    async def fetched(self) -> dict[str, dict[date, Fetched]]:
        record: dict[str, dict[date, Fetched]] = defaultdict(dict)
        for source, day, *rest in await self.step.db.fetch(store.FETCHED_DAYS):
            record[source][day] = Fetched(*rest)
        return record

    async def extend_span(self, feed: str, first: date, last: date) -> None:
        async with self.step.transaction() as db:
            await db.execute(store.EXTEND_SPAN, feed, first, last)


async def done_today(step: Step, feed: str) -> bool:
    span = await load_span(step.db, feed)
    return span is not None and span[1] == step.today


class Done(NamedTuple):
    """What came of asking one source."""

    text: str = ""
    warning: str = ""
    answered: bool = True  # False when nothing had to be asked.


NOTHING = Done(answered=False)


async def side_by_side(*parts: Awaitable[Done]) -> list[Done | SourceError]:
    """A source's fault is its own. Any other ends them all."""

    async def attempt(part: Awaitable[Done]) -> Done | SourceError:
        try:
            return await part
        except SourceError as fault:
            return fault

    tasks = [asyncio.create_task(attempt(part)) for part in parts]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def outcome_of(results: Iterable[Done | SourceError], otherwise: str) -> Outcome:
    texts, warnings = [], []
    for result in results:
        if isinstance(result, SourceError):
            warnings.append(str(result))
        else:
            texts.append(result.text)
            warnings.append(result.warning)
    text, warning = ("; ".join(dict.fromkeys(filter(None, said))) for said in (texts, warnings))
    if warning:
        return Warned(f"{warning}. Saved: {text}" if text else warning)
    return text or otherwise
