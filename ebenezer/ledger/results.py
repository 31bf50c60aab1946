"""What the ledger says about a portfolio. Amounts are rupees to the paisa; 1.25 in a percentage is 1.25%."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from ebenezer.ledger.trades import Balance, Kind

FlagCode = Literal["no_price", "old_price", "oversold", "unknown_cost", "action", "unconfirmed", "unchecked"]


@dataclass(frozen=True, slots=True)
class Flag:
    code: FlagCode
    label: str  # Two or three words, for a badge.
    detail: str


@dataclass(frozen=True, slots=True)
class Holding:
    kind: Kind
    isin: str | None
    symbol: str | None
    name: str
    quantity: Decimal
    cost: Decimal  # Of the units still held whose cost is known, before charges.
    cost_with_charges: Decimal
    price: Decimal | None
    price_date: date | None
    price_source: str | None
    value: Decimal
    gain: Decimal | None
    gain_percent: Decimal | None
    change: Decimal | None  # Over the latest market day.
    change_percent: Decimal | None
    flags: tuple[Flag, ...]


@dataclass(frozen=True, slots=True)
class KindTotal:
    kind: str  # A kind of holding, or "balance" or "owed".
    label: str
    value: Decimal
    percent: Decimal | None  # Of everything owned; None for what is owed.


@dataclass(frozen=True, slots=True)
class Change:
    """What prices did between two market days. Money put in or taken out is not part of it."""

    day: date
    previous_day: date
    amount: Decimal
    percent: Decimal | None


@dataclass(frozen=True, slots=True)
class Comparison:
    """The same money put into an index, and taken out of it, on the same days."""

    name: str
    value: Decimal
    ahead: Decimal  # The holdings' value less the index's.
    xirr: Decimal | None


@dataclass(frozen=True, slots=True)
class Figures:
    day: date
    net_worth: Decimal  # Holdings and balances.
    value: Decimal  # Holdings alone.
    cost: Decimal
    gain: Decimal
    gain_percent: Decimal | None
    priced_on: date | None  # The date of the newest price used.
    change: Change | None
    xirr: Decimal | None
    index: Comparison | None
    holdings: tuple[Holding, ...]  # Largest first. One that was oversold stays, with a quantity of 0.
    balances: tuple[Balance, ...]
    kinds: tuple[KindTotal, ...]
    movers: tuple[Holding, ...]  # Largest change in rupees first, up or down.


class Point(NamedTuple):
    day: date
    net_worth: Decimal
    cost: Decimal
    unpriced: int  # Holdings that had no price yet that day.
    in_index: Decimal | None = None  # Net worth had the same money gone into the index.


class Company(NamedTuple):
    isin: str
    symbol: str | None
    name: str
    bse_code: str | None
