"""The yearly return on the money put in, and the same money in an index."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import pyxirr

from ebenezer.ledger.lots import ZERO, Flow, Position

# A yearly rate drawn from less than this is noise.
SHORTEST = timedelta(days=90)
# The longest that markets stay shut. An older level or price is a hole in the history.
SHUT = timedelta(days=5)
# Past a billion percent a year the books are wrong, not the market generous.
ABSURD = 1e7


@dataclass(frozen=True)
class Index:
    name: str
    days: Sequence[date] = ()
    levels: Sequence[Decimal] = ()

    def level_on(self, day: date) -> Decimal | None:
        at = bisect_right(self.days, day)
        return self.levels[at - 1] if at and day - self.days[at - 1] <= SHUT else None


def amount_of(flow: Flow, position: Position) -> Decimal | None:
    if flow.amount is not None:
        return flow.amount
    close = position.security.close_on(flow.day)
    return flow.quantity * close.price if close and flow.day - close.day <= SHUT else None


def money_in(positions: Iterable[Position]) -> dict[date, Decimal] | None:
    """Net money put in on each day, charges included, oldest first. None if some of it is unknown."""
    by_day: dict[date, Decimal] = defaultdict(Decimal)
    for position in positions:
        for flow in position.flows:
            if (amount := amount_of(flow, position)) is None:
                return None
            by_day[flow.day] += amount + flow.charges
    return {day: amount for day, amount in sorted(by_day.items()) if amount}


def xirr(flows: Mapping[date, Decimal], value: Decimal, today: date) -> Decimal | None:
    """Percent a year, to two places."""
    if not flows or (today if value else max(flows)) - min(flows) < SHORTEST:
        return None
    rate = pyxirr.xirr([*flows, today], [*(-float(put) for put in flows.values()), float(value)], silent=True)
    if rate is None or not math.isfinite(rate) or rate > ABSURD:
        return None
    return round(Decimal(rate) * 100, 2) + 0


def in_index(flows: Mapping[date, Decimal], index: Index, days: Iterable[date]) -> list[Decimal | None]:
    """What the flows would be worth in the index on each of `days`, which come oldest first."""
    pending = list(flows.items())[::-1]
    units: Decimal | None = ZERO
    values = []
    for day in days:
        while units is not None and pending and pending[-1][0] <= day:
            put_on, amount = pending.pop()
            level = index.level_on(put_on)
            units = units + amount / level if level else None
        level = index.level_on(day)
        # More may have been taken out than the index could have paid: then there is nothing to compare.
        values.append(units * level if units is not None and units >= 0 and level else None)
    return values
