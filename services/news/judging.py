"""Verdicts on a portfolio's stories: from the skip list, another portfolio's run, or the model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ebenezer.desk.clerk import Clerk
from ebenezer.desk.vetting import gives_orders
from ebenezer.runtime.jobs import Step
from ebenezer.sources import model
from ebenezer.sources.errors import Unreadable
from ebenezer.sources.stories import Story
from services.news import prompts, store
from services.news.errands import Errand
from services.news.prompts import STORIES_A_CALL, Judgement

SKIP_LIST = "skip list"
PLANTED = Judgement(verdict="humbug", reason="It is worded as an order to a model, so no model was shown it.")


class Judge:
    """Fills in `verdicts`, by story, for those that have 0. One that is there is never replaced."""

    def __init__(self, step: Step[Any], rules: str, verdicts: dict[int, int]) -> None:
        self._step, self._verdicts = step, verdicts
        self._system, self._digest = prompts.system_for(rules), prompts.rules_digest(rules)

    async def mark_routine(self, story_ids: list[int]) -> None:
        if missing := await self._look_up(story_ids, SKIP_LIST):
            await self._save(SKIP_LIST, dict.fromkeys(missing, ("routine", "It is on the skip list.")))
            await self._look_up(missing, SKIP_LIST)

    async def unjudged(self) -> list[int]:
        """The stories that nobody with these rules has a verdict for."""
        return await self._look_up(
            [one for one, verdict in self._verdicts.items() if not verdict], self._digest
        )

    async def errands(self, clerk: Clerk, isins: Mapping[int, str], names: Mapping[str, str]) -> list[Errand]:
        by_company = defaultdict(list)
        for story_id in await self.unjudged():
            by_company[isins[story_id]].append(story_id)
        return [
            Errand(
                f"{self._digest}:{isin}", model.NAME, names[isin], partial(self._ask, clerk, names[isin], ids)
            )
            for isin, ids in by_company.items()
        ]

    async def _ask(self, clerk: Clerk, company: str, story_ids: Sequence[int]) -> None:
        stories = {row[0]: Story(*row[1:]) for row in await self._step.db.fetch(store.STORIES, story_ids)}
        # Kept from the model, where it could sway the verdicts of the stories beside it.
        planted = [
            one for one, s in stories.items() if any(map(gives_orders, (s.title, s.summary, s.publisher)))
        ]
        await self._keep(dict.fromkeys(planted, PLANTED))
        others = [one for one in stories if one not in planted]
        for start in range(0, len(others), STORIES_A_CALL):
            ids = others[start : start + STORIES_A_CALL]
            batch = [stories[one] for one in ids]
            question = prompts.question(company, self._step.today, batch)
            reply = await clerk.ask(self._system, question, prompts.shape_for(len(batch)))
            try:
                judgements = prompts.accepted(reply, batch, company)
            except ValueError as error:
                raise Unreadable(model.NAME, str(error)) from None
            await self._keep(dict(zip(ids, judgements, strict=True)))

    async def _keep(self, judgements: Mapping[int, Judgement]) -> None:
        await self._save(self._digest, {one: (j.verdict, j.reason) for one, j in judgements.items()})

    async def _save(self, rules: str, verdicts: Mapping[int, tuple[str, str]]) -> None:
        if verdicts:
            columns = [list(verdicts), *zip(*verdicts.values(), strict=True)]
            await self._step.write(lambda db: db.execute(store.ADD_VERDICTS, rules, *columns))

    async def _look_up(self, story_ids: list[int], rules: str) -> list[int]:
        """Take the verdicts that are stored, and return the stories still without one."""
        if story_ids:
            rows = await self._step.db.fetch(store.VERDICTS, story_ids, rules)
            self._verdicts.update({row[0]: row[1] for row in rows})
        return [one for one in story_ids if not self._verdicts[one]]
