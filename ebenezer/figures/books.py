"""Loads portfolios' books, with the securities that they name."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from asyncpg import Record

from ebenezer.figures import store
from ebenezer.figures.market import load_securities
from ebenezer.ledger.identity import Named
from ebenezer.ledger.lots import Position, replay
from ebenezer.ledger.securities import Security
from ebenezer.ledger.trades import Balance, Trade
from ebenezer.runtime.database import Queries


@dataclass(frozen=True)
class Books:
    today: date
    trades: Mapping[int, Sequence[Trade]]
    balances: Mapping[int, Sequence[Balance]]
    securities: Mapping[Named, Security]

    def positions(self, portfolio_id: int) -> list[Position]:
        """Work for a thread, not for the event loop."""
        return replay(self.trades.get(portfolio_id, ()), self.securities.__getitem__, self.today)


async def load_books(db: Queries, portfolio_ids: Sequence[int], since: date, today: date) -> Books:
    """Books that can be valued on any day from `since` to `today`."""
    rows = await db.fetch(store.TRADES, portfolio_ids, today)
    trades, names, at_market = await asyncio.to_thread(_sort_out, rows)
    del rows
    balances = defaultdict(list)
    for portfolio_id, *balance in await db.fetch(store.BALANCES, portfolio_ids):
        balances[portfolio_id].append(Balance(*balance))
    securities = await load_securities(db, names, since, today, at_market) if names else {}
    return Books(today, trades, balances, securities)


def _sort_out(rows: Sequence[Record]) -> tuple[dict[int, list[Trade]], dict[Named, str | None], set[Named]]:
    """Trades by portfolio, the symbol of all that they name, and what came in at its market value."""
    trades = defaultdict(list)
    symbols: dict[tuple[object, ...], str | None] = {}
    at_market = set()
    for row in rows:
        trade = Trade._make(row[1:])
        trades[row[0]].append(trade)
        name = (trade.kind, trade.instrument, trade.coin_id, trade.karat)
        if not symbols.get(name):
            symbols[name] = trade.symbol
        if trade.opening or trade.amount is None:
            at_market.add(Named(*name))
    return trades, {Named._make(name): symbol for name, symbol in symbols.items()}, at_market
