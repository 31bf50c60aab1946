"""The `snapshot` job: a point for every day, recomputed only from the first day that changed."""

import asyncio
import io
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from ebenezer.figures.books import Books, load_books
from ebenezer.ledger.valuation import series
from ebenezer.runtime.jobs import Group
from ebenezer.runtime.step_store import columns
from services.prices import snapshot_store, store

# Portfolios times days valued at once, which bounds the prices held in memory.
POINTS_AT_ONCE = 20_000


class Stale(NamedTuple):
    portfolio_id: int
    books_version: int
    market_version: int
    since: date | None


async def run(group: Group) -> None:
    today = group.today
    # Versions are read before the books and prices, so that a change in between is caught next time.
    portfolios = [
        Stale(*row) for row in await group.db.fetch(snapshot_store.STALE, group.portfolio_ids, today)
    ]
    start = min(await group.db.fetchval(store.HISTORY_START) or today, today)
    stale = {one: max(one.since, start) for one in portfolios if one.since and one.since <= today}
    if current := [one for one in portfolios if one not in stale]:
        await _save(group, current, {})
    for batch in _batches(stale, today):
        books = await load_books(group.db, [one.portfolio_id for one in batch], stale[batch[0]], today)
        await _save(group, batch, await asyncio.to_thread(_points, books, {one: stale[one] for one in batch}))


def _batches(stale: dict[Stale, date], today: date) -> Iterator[list[Stale]]:
    waiting = sorted(stale, key=stale.__getitem__)
    while waiting:
        size = max(POINTS_AT_ONCE // ((today - stale[waiting[0]]).days + 1), 1)
        yield waiting[:size]
        del waiting[:size]


def _points(books: Books, firsts: dict[Stale, date]) -> dict[Stale, bytes]:
    """Each portfolio's rows, as COPY takes them."""
    rows = {}
    for one, first in firsts.items():
        owner = one.portfolio_id
        trades, balances = books.trades.get(owner, ()), books.balances.get(owner, ())
        began = min([books.today, *(trade.day for trade in trades[:1]), *(b.day for b in balances[:1])])
        points = series(books.positions(owner), balances, max(first, began), books.today)
        rows[one] = "".join(
            [
                f"{owner}\t{day!s}\t{worth!s}\t{cost!s}\t{unpriced}\n"
                for day, worth, cost, unpriced, _ in points
            ]
        ).encode()
    return rows


async def _save(group: Group, portfolios: Sequence[Stale], rows: dict[Stale, bytes]) -> None:
    versions = columns([one[:3] for one in portfolios], 3)
    async with group.transaction() as db:
        alive = {row[0] for row in await db.fetch(snapshot_store.MARK, *versions, group.today, group.now)}
        if redone := [one for one in rows if one.portfolio_id in alive]:
            await db.execute(snapshot_store.CLEAR, *columns([(one[0], one.since) for one in redone], 2))
            await db.copy_to_table("snapshots", source=io.BytesIO(b"".join(rows[one] for one in redone)))
