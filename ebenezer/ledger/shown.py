"""Takes out of a security's trades the splits and bonuses that the user's file already shows.

The listed action is then applied once, on its ex-date. Shares credited at no cost are the third way that a
file shows one; `lots` absorbs those, since only it knows how many were due.
"""

from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal

from ebenezer.ledger.securities import Action, Security, scaled
from ebenezer.ledger.trades import Trade

# Brokers date the new shares anywhere from the announcement's last week to the day they are credited.
EARLY = timedelta(days=7)
LATE = timedelta(days=60)
NEARBY = timedelta(days=7)
TOLERANCE = Decimal("0.1")


def as_traded(trades: list[Trade], security: Security) -> list[Trade]:
    for action in security.applicable:
        trades = [_on_ex_date(trade, action) for trade in _without_swaps(trades, action)]
    return [_unrestated(trade, security) for trade in trades]


def is_credit(trade: Trade) -> bool:
    return trade.side == "buy" and trade.amount == 0 and not trade.opening


def _on_ex_date(trade: Trade, action: Action) -> Trade:
    early = is_credit(trade) and action.ex_date - EARLY <= trade.day < action.ex_date
    return trade._replace(day=action.ex_date) if early else trade


def _without_swaps(trades: list[Trade], action: Action) -> list[Trade]:
    """Drop a sale of the old shares and a purchase of the new ones, on one day and for one sum."""
    near = [n for n, t in enumerate(trades) if action.ex_date - EARLY <= t.day <= action.ex_date + LATE]
    buys: dict[tuple[date, Decimal, int], list[int]] = defaultdict(list)
    for n in near:
        if (buy := trades[n]).side == "buy":
            buys[buy.day, buy.quantity, round(buy.amount or 0)].append(n)
    dropped = set()
    for n in near:
        if (sale := trades[n]).side == "sell" and (
            twins := buys.get((sale.day, scaled(sale.quantity, action.factor), round(sale.amount or 0)))
        ):
            dropped |= {n, twins.pop()}
    return [trade for n, trade in enumerate(trades) if n not in dropped]


def _unrestated(trade: Trade, security: Security) -> Trade:
    """Undo a file's rewriting of an old trade in today's units, which its price gives away."""
    factor = security.factor(trade.day, date.max)
    if 2 / 3 < factor < 1.5 or not trade.amount or trade.opening:
        return trade
    close = security.close_on(trade.day)
    if close is None or trade.day - close.day > NEARBY:
        return trade
    if trade.instrument == close.instrument != security.closes[-1].instrument:
        return trade  # It still carries the ISIN from before the split.
    if abs(scaled(trade.amount / trade.quantity, factor) / close.price - 1) > TOLERANCE:
        return trade
    return trade._replace(quantity=scaled(trade.quantity, 1 / factor))
