"""One security's prices over time, in the units that it had on each day.

A price is always restated for the splits and bonuses between its date and the day being valued. Where the
prices show that the units changed but no listed action says how, that day is a *break*: lots bought before
it keep the last price from before it.
"""

from bisect import bisect_right
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ebenezer.ledger.identity import Identity, is_company, is_equity

EXCHANGES = ("nse", "bse")
PREFERENCE = (*EXCHANGES, "amfi", "metals", "coins")
# How long a source may be silent about a security before the next one prices it.
SILENCE = timedelta(days=30)
# How near BSE's close must have been to NSE's for it to stand in while NSE's file is missing.
AGREEMENT = Decimal("0.02")
# Just past the exchanges' widest daily price band of 20%.
BAND = Decimal("0.79")
# Closes this near are of sessions that follow one another, allowing for a long weekend.
NEXT_SESSION = timedelta(days=4)
# Below this, one tick is a large move.
PENNY = Decimal(2)
# Every share on these has a price band, and their lists of actions are trusted less than the main board's.
BANDED = ("sme", "bse")


class Close(NamedTuple):
    day: date
    price: Decimal
    source: str
    instrument: str


class Action(NamedTuple):
    ex_date: date
    kind: str  # "split", "bonus", or "flag" for one that cannot be applied.
    factor: Fraction
    subject: str


def scaled(amount: Decimal, factor: Fraction) -> Decimal:
    return amount * factor.numerator / factor.denominator


def choose(by_source: Mapping[str, Mapping[date, Close]], nse_days: Container[date]) -> list[Close]:
    """One close a day, without flipping between sources that disagree."""
    sources = [by_source[name] for name in PREFERENCE if by_source.get(name)]
    if len(sources) == 1:
        return sorted(sources[0].values())
    chosen = []
    heard = [date.min] * len(sources)
    bse, agreed = by_source.get("bse", {}), False
    for day in sorted({day for closes in sources for day in closes}):
        for rank, closes in enumerate(sources):
            if close := closes.get(day):
                heard[rank] = day
                if close.source == "nse":
                    agreed = day in bse and abs(bse[day].price - close.price) <= close.price * AGREEMENT
                stands_in = close.source == "bse" and agreed and day not in nse_days
                if stands_in or all(day - last > SILENCE for last in heard[:rank]):
                    chosen.append(close)
                break
    return chosen


@dataclass(eq=False)
class Security:
    identity: Identity
    closes: Sequence[Close] = ()  # Oldest first, one a day.
    actions: Sequence[Action] = ()  # Oldest first.
    checked: tuple[date, date] | None = None  # The days for which its corporate actions are known.
    breaks: list[date] = field(init=False)

    def __post_init__(self) -> None:
        self.days = [close.day for close in self.closes]
        self.applicable = [action for action in self.actions if action.kind != "flag"]
        self.isins = {close.instrument for close in self.closes}
        self.breaks = [new.day for old, new in pairwise(self.closes) if self._is_break(old, new)]
        self._daily: dict[date, list[Decimal | None]] = {}

    def factor(self, after: date, through: date, kind: str | None = None) -> Fraction:
        """What a unit held at the end of `after` had become by `through`."""
        factor = Fraction(1)
        for action in self.applicable:
            if after < action.ex_date <= through and kind in (None, action.kind):
                factor *= action.factor
        return factor

    def close_on(self, day: date, before: date | None = None) -> Close | None:
        """The latest close by `day` (and earlier than `before`), for one unit as it is on `day`."""
        at = bisect_right(self.days, min(day, before - timedelta(days=1)) if before else day)
        if not at:
            return None
        close = self.closes[at - 1]
        if self.applicable and (factor := self.factor(close.day, day)) != 1:
            return close._replace(price=scaled(close.price, 1 / factor))
        if self.identity.purity != 1:
            return close._replace(price=round(close.price * self.identity.purity, 4))
        return close

    def daily(self, last: date, days: int) -> list[Decimal | None]:
        """The price on each of the `days` days that end on `last`. Kept: many portfolios ask the same."""
        newest_first = self._daily.setdefault(last, [])
        for back in range(len(newest_first), days):
            close = self.close_on(last - timedelta(days=back))
            newest_first.append(close.price if close else None)
        return newest_first[days - 1 :: -1]

    def is_retired(self, instrument: str) -> bool:
        """Whether that ISIN of this security had been replaced before its first stored close."""
        if not self.isins or instrument in self.isins:
            return False
        # A company's ISINs are numbered in order, and the next can be in the books before it has a close.
        return instrument < min(self.isins) if is_company(instrument) else is_equity(instrument)

    def break_after(self, day: date, retired: bool = False) -> date | None:
        """The first break that strands a lot bought on `day`."""
        if retired and day < self.days[0] and self.factor(day, self.days[0], "split") == 1:
            return self.days[0]
        return next((broke for broke in self.breaks if broke > day), None)

    def is_checked(self, first: date, last: date) -> bool:
        return self.checked is not None and self.checked[0] <= first and last <= self.checked[1]

    def _is_break(self, old: Close, new: Close) -> bool:
        same_isin = old.instrument == new.instrument
        if same_isin and new.price >= old.price * BAND:
            return False
        adjacent = new.day - old.day <= NEXT_SESSION
        move = scaled(new.price, self.factor(old.day, new.day)) / old.price
        if not same_isin:
            return self.factor(old.day, new.day, "split") == 1 and not (adjacent and BAND <= move <= 1 / BAND)
        return (
            move < BAND
            and old.price >= PENNY
            and old.source in EXCHANGES
            and is_equity(new.instrument)
            # Where NSE's list will soon tell, wait for it. Elsewhere only a fall within a session is proof.
            and (adjacent if self.identity.board in BANDED else not self.is_checked(new.day, new.day))
            and not any(old.day < action.ex_date <= new.day for action in self.actions)
        )
