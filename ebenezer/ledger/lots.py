"""Trades to lots, first in first out, with splits and bonuses applied on their ex-dates."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from operator import itemgetter
from typing import NamedTuple

from ebenezer.ledger import shown
from ebenezer.ledger.identity import ISIN, Named, unlisted
from ebenezer.ledger.securities import Action, Security, scaled
from ebenezer.ledger.trades import Trade

ZERO = Decimal(0)
# Wide enough that rounding never overflows, whatever quantity and price the books hold.
WIDE = Context(prec=200, rounding=ROUND_HALF_UP)
# Thirds do not divide in decimal; nothing is traded in units finer than this.
FINEST = Decimal("1e-12")


@dataclass(slots=True)
class Lot:
    day: date
    quantity: Decimal
    cost: Decimal | None
    charges: Decimal
    until: date | None  # The break from which the security's prices no longer fit this lot.


class Stranded(NamedTuple):
    until: date
    quantity: Decimal
    cost: Decimal


class Held(NamedTuple):
    """A position from the end of `day` on."""

    day: date
    quantity: Decimal
    cost: Decimal
    stranded: tuple[Stranded, ...] = ()


class Flow(NamedTuple):
    """Money put in, or taken out if negative. Without an amount, the units came or went at market value."""

    day: date
    amount: Decimal | None
    charges: Decimal
    quantity: Decimal


class Position:
    def __init__(self, security: Security, trades: list[Trade], today: date) -> None:
        self.security = security
        self.first_trade = trades[0]
        self.quantity = self.cost = self.oversold = ZERO
        self.history = [Held(date.min, ZERO, ZERO)]
        self.flows: list[Flow] = []
        self.unapplied: list[Action] = []
        self._folios: dict[str | None, deque[Lot]] = defaultdict(deque)
        self._stranded: dict[date, tuple[Decimal, Decimal]] = {}
        # The latest action, the shares that it added and the file has yet to show, and the total after it.
        self._due: tuple[Action, Decimal, Decimal] | None = None

        if security.applicable:
            trades = shown.as_traded(trades, security)
        actions = deque(action for action in security.actions if action.ex_date <= today)
        # Purchases first within a day, so that a short sale covered that day is not taken for overselling.
        for trade in sorted(trades, key=lambda trade: (trade.day, trade.side)):
            if trade.day > today:
                break
            while actions and actions[0].ex_date <= trade.day:
                self._apply(actions.popleft())
            if trade.side == "buy":
                self._buy(trade)
            else:
                self._sell(trade)
            self._record(trade.day)
        for action in actions:
            self._apply(action)

    @property
    def lots(self) -> Iterator[Lot]:
        return (lot for lots in self._folios.values() for lot in lots)

    @property
    def charges(self) -> Decimal:
        return sum((lot.charges for lot in self.lots), ZERO)

    @property
    def uncosted(self) -> Decimal:
        return sum((lot.quantity for lot in self.lots if lot.cost is None), ZERO)

    def held_on(self, day: date) -> Held:
        return self.history[bisect_right(self.history, day, key=itemgetter(0)) - 1]

    def _record(self, day: date) -> None:
        stranded = (
            tuple(Stranded(until, *rest) for until, rest in sorted(self._stranded.items()) if rest[0])
            if self._stranded
            else ()
        )
        self.history.append(Held(day, self.quantity, self.cost, stranded))

    def _count(self, until: date | None, quantity: Decimal, cost: Decimal) -> None:
        self.quantity += quantity
        self.cost = self.cost + cost if self.quantity else ZERO
        if until:
            had = self._stranded.get(until, (ZERO, ZERO))
            self._stranded[until] = (had[0] + quantity, had[1] + cost)

    def _recount(self) -> None:
        self.quantity = self.cost = ZERO
        self._stranded.clear()
        for lot in self.lots:
            self._count(lot.until, lot.quantity, lot.cost or ZERO)

    def _buy(self, trade: Trade) -> None:
        quantity, security = trade.quantity, self.security
        if not trade.amount and not trade.opening and not (quantity := self._not_yet_counted(trade)):
            return
        retired = security.is_retired(trade.instrument) and bool(ISIN.fullmatch(trade.instrument))
        until = security.break_after(trade.day, retired) if retired or security.breaks else None
        folio = trade.folio if trade.kind == "fund" else None
        self._folios[folio].append(Lot(trade.day, quantity, trade.amount, trade.charges, until))
        self._count(until, quantity, trade.amount or ZERO)
        # A statement's cost was paid on days that we do not know.
        self.flows.append(Flow(trade.day, None if trade.opening else trade.amount, trade.charges, quantity))
        if self._stranded and shown.is_credit(trade):
            self._release(trade.day)

    def _not_yet_counted(self, trade: Trade) -> Decimal:
        """The part of a purchase at no cost that is not the latest split or bonus, shown by the file."""
        if self._due is None:
            return trade.quantity
        action, due, total = self._due
        if due <= 0 or trade.day > action.ex_date + shown.LATE:
            return trade.quantity
        if trade.quantity == due or (action.kind == "split" and trade.quantity == total):
            self._due = None
            return ZERO
        absorbed = min(due, trade.quantity) if shown.is_credit(trade) else ZERO
        self._due = (action, due - absorbed, total)
        return trade.quantity - absorbed

    def _release(self, day: date) -> None:
        """The books show new shares for a break, so the prices after it fit again."""
        for lot in self.lots:
            if lot.until and (lot.until <= day + shown.EARLY or lot.until == self.security.days[0]):
                lot.until = self.security.break_after(max(lot.until, day))
        self._recount()

    def _sell(self, trade: Trade) -> None:
        folio = trade.folio if trade.kind == "fund" else None
        left = self._take(self._folios[folio], trade.quantity)
        # One file may name folios where another does not.
        for other in [None] if folio else list(self._folios) if left else []:
            left = self._take(self._folios[other], left)
        self.oversold += left
        if sold := trade.quantity - left:
            # Proceeds of units that the books never held would be a gain out of nothing.
            amount = trade.amount * sold / trade.quantity if left and trade.amount else trade.amount
            self.flows.append(Flow(trade.day, None if amount is None else -amount, trade.charges, -sold))

    def _take(self, lots: deque[Lot], wanted: Decimal) -> Decimal:
        """Sell from the oldest lots, and return what they could not cover."""
        while wanted and lots:
            lot = lots[0]
            if lot.quantity <= wanted:
                lots.popleft()
                taken, cost = lot.quantity, lot.cost or ZERO
            else:
                taken, cost = wanted, ZERO
                if lot.cost:
                    cost = lot.cost * taken / lot.quantity
                    lot.cost -= cost
                if lot.charges:
                    lot.charges -= lot.charges * taken / lot.quantity
                lot.quantity -= taken
            self._count(lot.until, -taken, -cost)
            wanted -= taken
        return wanted

    def _apply(self, action: Action) -> None:
        before = self.quantity
        if not before:
            return
        if action.kind == "flag":
            self.unapplied.append(action)
            return
        after = WIDE.quantize(scaled(before, action.factor), FINEST)
        if before == int(before) and self.first_trade.kind == "share":
            after = Decimal(int(after))  # Fractions of a share are paid out in cash.
        newest = max(self.lots, key=lambda lot: lot.day)
        if action.kind == "bonus":
            # Bonus shares cost nothing and date from the issue, as brokers and the tax rules have it.
            cost = None if self.uncosted == before else ZERO
            if after > before:
                lots = next(lots for lots in self._folios.values() if lots)
                lots.append(Lot(action.ex_date, after - before, cost, ZERO, newest.until))
        else:
            for lot in self.lots:
                lot.quantity = WIDE.quantize(lot.quantity * after / before, FINEST)
            newest.quantity += after - sum(lot.quantity for lot in self.lots)
            if not after:
                self._folios.clear()
        self._recount()
        same_day = self._due[1] if self._due and self._due[0].ex_date == action.ex_date else ZERO
        self._due = (action, same_day + after - before, after)
        self._record(action.ex_date)


def replay(trades: Iterable[Trade], security_of: Callable[[Named], Security], today: date) -> list[Position]:
    """The positions that a portfolio's trades, in their order, lead to by the end of `today`."""
    grouped: dict[Security, list[Trade]] = defaultdict(list)
    known: dict[tuple[object, ...], list[Trade]] = {}
    for trade in trades:
        name = (trade.kind, trade.instrument, trade.coin_id, trade.karat)
        if name not in known:
            known[name] = grouped[security_of(Named(*name))]
        known[name].append(trade)
    return [Position(security, own, today) for security, own in grouped.items()]


def positions(trades: Iterable[Trade]) -> dict[str, Position]:
    """The positions that the trades alone lead to, with no market data."""
    securities: dict[str, Security] = {}

    def security_of(named: Named) -> Security:
        identity = unlisted(named)
        return securities.setdefault(identity.key, Security(identity))

    return {position.security.identity.key: position for position in replay(trades, security_of, date.max)}
