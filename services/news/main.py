"""The news service: stories about each company held, and a verdict on each."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from asyncpg import Record

from ebenezer.desk.clerk import Clerk
from ebenezer.desk.rules import DEFAULT_SKIP
from ebenezer.desk.together import Together
from ebenezer.figures.read import load_companies
from ebenezer.ledger.results import Company
from ebenezer.runtime.context import Context, Service
from ebenezer.runtime.jobs import Outcome, Passing, Permanent, Skipped, Step, Warned, job
from ebenezer.words import counted, some_of
from services.news import store
from services.news.errands import Errand, Errands, Fault
from services.news.fetching import fetches
from services.news.headlines import skipper
from services.news.judging import Judge

# Another portfolio's fetch is used for this long, unless this portfolio has already had it.
FRESH = timedelta(minutes=15)
# Days that a story stays with a portfolio, unless it looks further back itself.
SHOWN_DAYS = 7


@dataclass
class Desk:
    clerk: Clerk | None
    companies: Together[list[Company]]
    pruned_on: date | None = None


@asynccontextmanager
async def lifespan(context: Context) -> AsyncIterator[Desk]:
    yield Desk(Clerk.named_in(context.settings), Together(context.db, load_companies))


class Feed:
    """A portfolio's stories and their verdicts, as stored and as they are now."""

    def __init__(self, step: Step[Desk], portfolio: Record) -> None:
        self._step = step
        self.before = dict(zip(portfolio["story_ids"] or (), portfolio["verdict_ids"] or (), strict=True))
        self._stored = self.before if portfolio["story_ids"] is not None else None
        self.verdicts: dict[int, int] = {}

    async def save(self) -> None:
        portfolio_id, verdicts = self._step.portfolio_id, dict(self.verdicts)
        if verdicts == self._stored:
            await self._step.write(lambda db: db.execute(store.MARK_CHECKED, portfolio_id))
        else:
            columns = list(verdicts), list(verdicts.values())
            await self._step.write(lambda db: db.execute(store.SAVE_FEED, portfolio_id, *columns))
        self._stored = verdicts


@job("news")
async def news(step: Step[Desk]) -> Outcome:
    await _prune_daily(step)
    portfolio = await step.db.fetchrow(store.PORTFOLIO, step.portfolio_id, step.run_id)
    if portfolio is None:
        return Skipped("The portfolio was deleted")
    companies = await step.resources.companies.get(step.portfolio_id, step.today)
    feed = Feed(step, portfolio)
    if not companies:
        if feed.before:
            await feed.save()
        return Skipped("No company's shares are held")

    errands = _errands_of(step, portfolio)
    wanted = fetches(step, companies, portfolio["news_days"])

    async def all_wanted() -> list[Errand]:
        return wanted

    unfetched = await errands.see_to(all_wanted)
    names = {company.isin: company.name for company in companies}
    chosen = await _choose(step, portfolio, names)
    feed.verdicts.update({story["id"]: feed.before.get(story["id"], 0) for story in chosen})
    unjudged = await _judge(step, portfolio, feed, chosen, names, errands) if portfolio["news_judge"] else []
    await feed.save()

    if wanted and len(unfetched) == len(wanted):
        waits = [fault.retry_after for fault in unfetched if fault.retry_after is not None]
        raise Passing(_in_words(unfetched), max(waits)) if waits else Permanent(_in_words(unfetched))
    new = len(feed.verdicts.keys() - feed.before.keys())
    done = f"{counted(new, 'new story', 'new stories')} about {counted(len(names), 'company', 'companies')}"
    if unjudged:
        done += f", {sum(not verdict for verdict in feed.verdicts.values()):,} left to judge on the next run"
    return Warned(f"{done}. {_in_words(unfetched + unjudged)}") if unfetched or unjudged else done


def _errands_of(step: Step[Desk], portfolio: Record) -> Errands:
    started_at = portfolio["run_started_at"] or step.now
    fresh_since, failed_since = min(step.now - FRESH, started_at), started_at
    if checked_at := portfolio["checked_at"]:  # Whoever asks again gets a new answer.
        fresh_since, failed_since = max(fresh_since, checked_at), max(failed_since, checked_at)
    return Errands(step, fresh_since, failed_since)


async def _choose(step: Step[Desk], portfolio: Record, names: Mapping[str, str]) -> list[Record]:
    days = portfolio["news_days"]
    rows = await step.db.fetch(
        store.CHOOSE_STORIES,
        list(names),
        step.now - timedelta(days=days),
        portfolio["news_stories"],
        portfolio["story_ids"] or [],
        step.now - timedelta(days=max(days, SHOWN_DAYS)),
    )
    return [row for row in rows if row["isin"] in names]


async def _judge(
    step: Step[Desk],
    portfolio: Record,
    feed: Feed,
    chosen: Sequence[Record],
    names: Mapping[str, str],
    errands: Errands,
) -> list[Fault]:
    judge = Judge(step, portfolio["news_rules"], feed.verdicts)
    skips = skipper(DEFAULT_SKIP if portfolio["news_skip"] is None else tuple(portfolio["news_skip"]))
    await judge.mark_routine([s["id"] for s in chosen if not feed.verdicts[s["id"]] and skips(s["text"])])
    clerk = step.resources.clerk
    if clerk is None or not await judge.unjudged():
        return []
    await feed.save()  # The stories can be read while the model takes its time, and if it never answers.
    isins = {story["id"]: story["isin"] for story in chosen}
    return await errands.see_to(partial(judge.errands, clerk, isins, names))


def _in_words(faults: Sequence[Fault]) -> str:
    by_source = defaultdict(list)
    for fault in faults:
        by_source[fault.source].append(fault)
    return ". ".join(
        f"{source}: {own[0].reason}, for {some_of([fault.company for fault in own])}"
        for source, own in by_source.items()
    )


async def _prune_daily(step: Step[Desk]) -> None:
    if step.resources.pruned_on != step.today:
        step.resources.pruned_on = step.today
        await step.db.execute(store.PRUNE, SHOWN_DAYS)


service = Service(jobs=[news], lifespan=lifespan)
