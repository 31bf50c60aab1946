"""The notes service: a few sentences on each portfolio, rewritten when its facts change."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from ebenezer.desk.clerk import Clerk
from ebenezer.desk.connections import announce
from ebenezer.desk.facts import facts_for
from ebenezer.desk.notes import NotePage
from ebenezer.desk.stories import CURRENT, load_signals
from ebenezer.desk.together import Together
from ebenezer.desk.vetting import LONGEST_NOTE, fault_in_note, tidy
from ebenezer.figures.read import load_figures
from ebenezer.ledger.results import Figures
from ebenezer.runtime.context import Context, Service
from ebenezer.runtime.jobs import Outcome, Permanent, Skipped, Step, Warned, job
from ebenezer.sources.errors import SourceError, Unreadable
from services.notes import store
from services.notes.prompts import SYSTEM, Note

NO_MODEL = Skipped("No model is connected")
SAMPLE = '{"page": "today", "net_worth": "₹12,34,568", "change": "+₹4,210", "change_percent": "+0.34%"}'


class Desk(NamedTuple):
    clerk: Clerk | None
    figures: Together[Figures]


@asynccontextmanager
async def lifespan(context: Context) -> AsyncIterator[Desk]:
    clerk = Clerk.named_in(context.settings)
    target = f"{clerk.model.name} at {urlsplit(clerk.model.url).hostname}" if clerk else None
    await announce(context.db, "model", target)
    yield Desk(clerk, Together(context.db, load_figures))


@job("notes")
async def notes(step: Step[Desk]) -> Outcome:
    if (clerk := step.resources.clerk) is None:
        return NO_MODEL
    figures = await step.resources.figures.get(step.portfolio_id, step.today)
    if figures is None or not (figures.holdings or figures.balances):
        step.save(store.FORGET_ALL, step.portfolio_id)
        return Skipped("There is nothing in this portfolio to write about")
    signals = await load_signals(step.db, step.portfolio_id, step.now - CURRENT)
    written = {row["page"]: row for row in await step.db.fetch(store.WRITTEN, step.portfolio_id)}

    published, refused = [], []
    for page, facts in facts_for(figures, signals).items():
        if page in written and written[page]["facts"] == facts:
            if written[page]["refusal"]:  # The facts have come back to those of the published note.
                step.save(store.FORGET_REFUSAL, step.portfolio_id, page)
        elif fault := await _rewrite(step, clerk, page, facts):
            refused.append(f"The {page.title()} note was not published: {fault}")
        else:
            published.append(page.title())
    if refused:
        return Warned(". ".join(refused))
    return f"Rewritten: {' and '.join(published)}" if published else Skipped("Nothing has changed")


async def _rewrite(step: Step[Desk], clerk: Clerk, page: NotePage, facts: str) -> str | None:
    """Publish a new note, or say why not. The one before it stays until then."""

    async def record(statement: str, *values: str) -> None:
        await step.write(
            lambda db: db.execute(statement, step.portfolio_id, page, *values, SYSTEM[page], facts)
        )

    try:
        text = await _draft(clerk, page, facts)
    except SourceError as error:
        await record(store.REFUSE, error.reason)
        if isinstance(error, Unreadable):
            return error.reason
        raise
    if fault := fault_in_note(text, facts):
        await record(store.REFUSE, fault)
    else:
        await record(store.PUBLISH, text, clerk.model.name)
    return fault


async def _draft(clerk: Clerk, page: NotePage, facts: str) -> str:
    text = (await clerk.ask(SYSTEM[page], facts, Note)).text
    return tidy(text) if len(text) <= LONGEST_NOTE else text  # It will be refused unread.


@job("test-model")
async def test_model(step: Step[Desk]) -> Outcome:
    if (clerk := step.resources.clerk) is None:
        raise Permanent("No model is connected: set EBENEZER_AI_MODEL")
    text = await _draft(clerk, "today", SAMPLE)
    if fault := fault_in_note(text, SAMPLE):
        return Warned(f"{clerk.model.name} answers, but its sample note would not be published: {fault}")
    return f"{clerk.model.name} answers. From made-up figures it wrote: {text}"


service = Service(jobs=[notes, test_model], lifespan=lifespan)
