"""A portfolio's figures, computed from its books and the stored prices whenever they are asked for.

Pass a pool, or a connection outside any transaction: the sums run in a thread between the queries.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from ebenezer.figures import store
from ebenezer.figures.books import Books, load_books
from ebenezer.ledger.identity import is_equity
from ebenezer.ledger.lots import Position
from ebenezer.ledger.results import Company, Figures, Point
from ebenezer.ledger.returns import Index, in_index, money_in
from ebenezer.ledger.summary import figures_of, holding_of
from ebenezer.ledger.valuation import daily_balances, paise
from ebenezer.runtime.database import Queries

# Portfolios whose trades are in memory at once.
AT_ONCE = 200


def _batches(portfolio_ids: Sequence[int]) -> Iterable[Sequence[int]]:
    return (portfolio_ids[at : at + AT_ONCE] for at in range(0, len(portfolio_ids), AT_ONCE))


def index_key(benchmark: str) -> str:
    return " ".join(benchmark.upper().split())


async def _load_index(db: Queries, name: str, days: Iterable[date]) -> Index:
    rows = await db.fetch(store.INDEX_LEVELS, index_key(name), list(set(days)))
    return Index(name, [row["day"] for row in rows], [row["level"] for row in rows])


async def load_figures(db: Queries, portfolio_ids: Sequence[int], today: date) -> dict[int, Figures]:
    figures: dict[int, Figures] = {}
    for batch in _batches(list(portfolio_ids)):
        books = await load_books(db, batch, today, today)
        by_benchmark = defaultdict(list)
        for portfolio_id, benchmark in await db.fetch(store.BENCHMARKS, batch):
            by_benchmark[benchmark].append(portfolio_id)
        for benchmark, ids in by_benchmark.items():
            days = {today, *(trade.day for one in ids for trade in books.trades.get(one, ()))}
            figures |= await asyncio.to_thread(_figures, books, ids, await _load_index(db, benchmark, days))
    return figures


def _figures(books: Books, ids: Iterable[int], index: Index) -> dict[int, Figures]:
    return {
        one: figures_of(books.positions(one), books.balances.get(one, ()), index, books.today) for one in ids
    }


async def load_companies(db: Queries, portfolio_ids: Sequence[int], today: date) -> dict[int, list[Company]]:
    """The companies whose shares each portfolio holds today, largest holding first."""
    companies: dict[int, list[Company]] = {}
    for batch in _batches(list(portfolio_ids)):
        companies |= await asyncio.to_thread(_companies, await load_books(db, batch, today, today), batch)
    return companies


def _companies(books: Books, ids: Iterable[int]) -> dict[int, list[Company]]:
    def companies_in(positions: Iterable[Position]) -> list[Company]:
        held = [(holding_of(p, None, books.today), p.security.identity) for p in positions if p.quantity]
        return [
            Company(holding.isin, holding.symbol, holding.name, identity.bse_code)
            for holding, identity in sorted(held, key=lambda pair: -pair[0].value)
            if holding.kind == "share" and holding.isin and holding.isin[2] != "F" and is_equity(holding.isin)
        ]

    return {one: companies_in(books.positions(one)) for one in ids}


async def load_past(
    db: Queries, portfolio_id: int, today: date, *, after: date = date.min, limit: int | None = None
) -> list[Point]:
    """The stored snapshots, oldest first, each beside what the same money would have been in the index."""
    points = [Point(*row) for row in await db.fetch(store.SNAPSHOTS, portfolio_id, after, today, limit)]
    portfolio = await db.fetchrow(store.BENCHMARKS, [portfolio_id])
    if not points or portfolio is None:
        return []
    books = await load_books(db, [portfolio_id], today, today)
    flows = await asyncio.to_thread(lambda: money_in(books.positions(portfolio_id)))
    if not flows:
        return points
    days = [point.day for point in points]
    index = await _load_index(db, portfolio["benchmark"], [*flows, *days])

    def compared() -> list[Point]:
        balances = daily_balances(books.balances.get(portfolio_id, ()), days)
        return [
            point if value is None else point._replace(in_index=paise(value) + balance)
            for point, value, balance in zip(points, in_index(flows, index, days), balances, strict=True)
        ]

    return await asyncio.to_thread(compared)


async def load_latest(db: Queries, portfolio_ids: Sequence[int]) -> dict[int, Point]:
    """Each portfolio's last snapshot, if it has one. Nothing is computed."""
    return {row[0]: Point(*row[1:]) for row in await db.fetch(store.LATEST_SNAPSHOTS, portfolio_ids)}


async def index_names(db: Queries) -> list[str]:
    return [row["name"] for row in await db.fetch(store.INDEX_NAMES)]
