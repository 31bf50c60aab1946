"""The exchanges' lists: companies, changes of symbol, and corporate actions."""

from contextlib import suppress
from datetime import date, timedelta

from ebenezer.figures.market import actions_feed, load_span
from ebenezer.ledger.identity import Board
from ebenezer.ledger.shown import EARLY
from ebenezer.runtime.step_store import columns
from ebenezer.sources import actions, nse
from ebenezer.sources.errors import NoFile
from services.prices import bulk, store
from services.prices.days import DAY
from services.prices.work import NOTHING, Done, Work, done_today

# Actions are announced ahead, so the list being down on an ex-date seldom matters.
AHEAD = timedelta(days=30)
AGAIN = timedelta(days=14)
ONE_REQUEST = timedelta(days=89)
# NSE opened for shares in November 1994.
FIRST_DAY = date(1994, 11, 3)


async def load_companies(work: Work) -> Done:
    if not await done_today(work.step, "companies"):
        listed = {row.isin: (row.isin, row.symbol, None, row.name) for row in await nse.listings(work.web)}
        new = await bulk.new_listings(work.step.db, "companies", listed.values())
        async with work.step.transaction() as db:
            await bulk.save(db, bulk.Batch("companies", {}), new, work.today)
            await db.execute(store.EXTEND_SPAN, "companies", work.today, work.today)
    return NOTHING


async def load_symbol_changes(work: Work) -> Done:
    if not await done_today(work.step, "symbols"):
        changes = [(change.old, change.day, change.new) for change in await nse.symbol_changes(work.web)]
        async with work.step.transaction() as db:
            await store.lock(db)
            added = await db.fetch(store.SAVE_SYMBOL_CHANGES, *columns(changes, 3))
            await store.note_change(db, min((row["day"] for row in added), default=None))
            await db.execute(store.EXTEND_SPAN, "symbols", work.today, work.today)
    return NOTHING


async def load_actions(work: Work, board: Board, since: date | None) -> Done:
    # Where there is no such list, the holdings that it would cover say so themselves.
    with suppress(NoFile):
        if since:
            await _check(work, board, since)
    return NOTHING


async def _check(work: Work, board: Board, since: date) -> None:
    """From the last check to a month ahead, then back to `since`, the first day that anyone held a share."""
    today = work.today
    first, last = await load_span(work.step.db, actions_feed(board)) or (today - AGAIN, None)
    start = first if last is None else min(last, today) - AGAIN
    await _load_actions(work, board, start, today + AHEAD, checked_until=last)
    first = min(first, start)
    while first > max(since, FIRST_DAY):
        end = first - DAY
        await _load_actions(work, board, first := end - ONE_REQUEST, end, checked_until=today)


async def _load_actions(
    work: Work, board: Board, first: date, last: date, checked_until: date | None
) -> None:
    found = await actions.between(work.web, first, last, board)
    rows = [(a.symbol, a.ex_date, a.kind, a.subject, str(a.factor)) for a in found]
    # An empty reply is no proof that what was announced has been called off.
    announced_after = checked_until if checked_until and found else last
    async with work.step.transaction() as db:
        await store.lock(db)
        changed = await db.fetchval(store.SAVE_ACTIONS, *columns(rows, 5), announced_after, last, board)
        await db.execute(store.EXTEND_SPAN, actions_feed(board), first, min(last, work.today))
        if checked_until is None or last < checked_until or (changed and changed <= checked_until):
            await store.note_change(db, date.min)
        else:
            await store.note_change(db, changed - EARLY if changed else None)
            # A fall on a day that was unchecked until now is no longer in doubt.
            await store.note_change(db, checked_until + DAY if checked_until < work.today else None)
