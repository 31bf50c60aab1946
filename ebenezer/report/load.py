"""What goes in a portfolio's report."""

import json
from dataclasses import dataclass
from datetime import datetime

from ebenezer.desk.facts import facts_for
from ebenezer.desk.health import SourceHealth, load_health
from ebenezer.desk.notes import Note, load_notes
from ebenezer.desk.stories import CURRENT, Story, load_signals
from ebenezer.desk.vetting import fault_in_note
from ebenezer.figures.read import load_figures
from ebenezer.ledger.results import Figures
from ebenezer.runtime.database import Queries
from ebenezer.runtime.faults import Permanent
from ebenezer.runtime.settings import Settings
from ebenezer.timetable.zones import market_day

PORTFOLIO = """
    SELECT name,
           (SELECT max(marked_at) FROM deliveries WHERE portfolio_id = $1 AND status = 'sent') AS sent_at
    FROM portfolios WHERE id = $1
"""


class NoPortfolio(Permanent):
    pass


@dataclass(frozen=True)
class Report:
    name: str
    figures: Figures
    note: str | None = None
    signals: tuple[Story, ...] = ()
    failing: tuple[SourceHealth, ...] = ()
    link: str | None = None
    demo: bool = False


async def load_report(
    db: Queries, portfolio_id: int, now: datetime, settings: Settings, figures: Figures | None = None
) -> Report:
    figures = figures or (await load_figures(db, [portfolio_id], market_day(now))).get(portfolio_id)
    portfolio = await db.fetchrow(PORTFOLIO, portfolio_id)
    if figures is None or portfolio is None:
        raise NoPortfolio("The portfolio was deleted")
    # A weekly report has the week's news.
    signals = await load_signals(db, portfolio_id, min(now - CURRENT, portfolio["sent_at"] or now))
    note = next((note for note in await load_notes(db, portfolio_id) if note.page == "today"), None)
    return Report(
        name=portfolio["name"],
        figures=figures,
        note=note.text if note and still_true(note, facts_for(figures, signals)["today"]) else None,
        signals=tuple(signals),
        failing=tuple(source for source in await load_health(db) if not source.ok),
        link=settings.public_url,
        demo=settings.demo,
    )


def still_true(note: Note, facts: str) -> bool:
    """A late price or an import may have come since, and a mail must not contradict itself."""
    then, now = json.loads(note.sent.user), json.loads(facts)
    if then.get("market_day") != now.get("market_day"):
        return False
    # The news has no part in the figures, but the note may name a company from it.
    return fault_in_note(note.text, json.dumps(now | {"news": then.get("news", [])})) is None
