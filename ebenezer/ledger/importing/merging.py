"""Which of a file's trades the books already hold."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from functools import partial

from ebenezer.ledger.identity import family
from ebenezer.ledger.importing.outcome import Answers, Question, Remark, answer, choices
from ebenezer.ledger.importing.rows import UNSOLD, Entry
from ebenezer.ledger.importing.statements import signed
from ebenezer.ledger.trades import Trade

_PAISA = Decimal("0.01")
_STATEMENT = "a statement of holdings includes every earlier trade"
_OVERLAP = choices(
    same="The same account: leave out what the books already count",
    other="Another account: add everything",
)


@dataclass
class Books:
    """Grows as batches are merged in. The entries from `stored` on are new."""

    entries: list[Entry]
    stored: int
    duplicates: int = 0
    # Positions of the entries that the file holds too, so that undoing another import leaves them.
    shared: set[int] = field(default_factory=set)
    left_out: list[Remark] = field(default_factory=list)

    def merge(self, batch: list[Entry], answers: Answers) -> None:
        fresh = _once_each(batch)
        if self.entries:
            free = set(range(len(self.entries)))
            fresh = self._unpaired(fresh, free, _same_fill)
            fresh = self._unpaired(fresh, free, _lookalike)
            for rounding in (ROUND_DOWN, ROUND_HALF_UP):
                fresh = self._unpaired(fresh, free, partial(_rounded_units, rounding=rounding))
            fresh = self._not_summed(fresh, free, answers)
            self.shared |= set(range(len(self.entries))) - free
        self.duplicates += len(batch) - len(fresh)
        self.entries += self._not_covered(fresh, answers)

    def _unpaired(self, fresh: list[Entry], free: set[int], key: Callable[[Entry], Hashable]) -> list[Entry]:
        """Pairs one with one, so that two fills alike in a file and one in the books add one."""
        days = {entry.trade.day for entry in fresh}
        waiting: defaultdict[Hashable, dict[tuple[str, str | None], deque[int]]] = defaultdict(dict)
        for position in sorted(free):
            held = self.entries[position]
            if (held.trade.day in days or held.trade.opening) and (name := key(held)):
                waiting[name].setdefault((_id_kind(held), held.trade.folio), deque()).append(position)
        left = []
        for entry in fresh:
            for (ref_kind, folio), positions in waiting.get(key(entry), {}).items():
                # Two ids of one kind that differ are two fills, however alike.
                other_fill = key is not _same_fill and ref_kind and ref_kind == _id_kind(entry)
                if positions and not other_fill and _may_be_one(folio, entry.trade.folio):
                    free.remove(positions.popleft())
                    break
            else:
                left.append(entry)
        return left

    def _not_summed(self, fresh: list[Entry], free: set[int], answers: Answers) -> list[Entry]:
        """One report lists an order's fills, another the order, and a third the lots that it was sold in."""
        days = {entry.trade.day for entry in fresh}
        held = _grouped(self.entries, (n for n in free if self.entries[n].trade.day in days))
        left = dict(enumerate(fresh))
        for name, ours in _grouped(fresh, range(len(fresh)) if held else ()).items():
            new = [fresh[n] for n in ours]
            folio = new[0].trade.folio
            theirs = [n for n in held.get(name, []) if _may_be_one(folio, self.entries[n].trade.folio)]
            if any(map(_is_lot, new)):  # Lots that did not pair are other parts of the trade.
                theirs = [n for n in theirs if not _is_lot(self.entries[n])]
            rest = _beyond(new, [self.entries[n] for n in theirs], answers)
            if rest is not None:
                free.difference_update(theirs)
                for n in ours:
                    del left[n]
                left.update(zip(ours, rest, strict=False))
        return [left[n] for n in sorted(left)]

    def _not_covered(self, fresh: list[Entry], answers: Answers) -> list[Entry]:
        """A statement's units stand for every trade up to its day, so the two must not both count."""
        stated = {_what(e.trade) for entries in (fresh, self.entries) for e in entries if e.trade.opening}
        held: defaultdict[Hashable, list[int]] = defaultdict(list)
        for position, entry in enumerate(self.entries if stated else ()):
            if _what(entry.trade) in stated:
                held[_what(entry.trade)].append(position)
        openings = {what: [n for n in found if self.entries[n].trade.opening] for what, found in held.items()}
        kept = []
        for entry in fresh:
            trade = entry.trade
            rivals = (held if trade.opening else openings).get(_what(trade), ())
            cover = [n for n in rivals if _overlap(trade, self.entries[n].trade)]
            one_folio = trade.folio and all(self.entries[n].trade.folio for n in cover)
            if not cover or not (one_folio or _same_account(trade, _STATEMENT, answers)):
                kept.append(entry)
                continue
            self.shared.update(cover)
            units = sum(signed(self.entries[n].trade) for n in cover)
            earlier = all(self.entries[n].trade.day < trade.day for n in cover)
            if trade.opening and one_folio and earlier and (gap := trade.quantity - units):
                # Units moved between the end of one statement and the start of the next.
                moved = trade._replace(side="buy" if gap > 0 else "sell", quantity=abs(gap), amount=None)
                kept.append(entry._replace(trade=moved))
            elif trade.opening:
                reason = f"it states {trade.quantity:f} units, and the books already count {units:f}"
                self.left_out.append(Remark(entry.where, reason))
            else:
                reason = f"already counted in the statement of {self.entries[cover[0]].trade.day}"
                self.left_out.append(Remark(entry.where, reason))
        return kept


def _what(trade: Trade) -> Hashable:
    return family(trade.instrument), trade.kind == "coin", trade.karat


def _id_kind(entry: Entry) -> str:
    return "" if entry.ref == UNSOLD else entry.ref[:1]


def _same_fill(entry: Entry) -> Hashable:
    trade = entry.trade
    return _id_kind(entry) and (trade.day, _what(trade), trade.side, trade.quantity, entry.ref)


def _lookalike(entry: Entry) -> Hashable:
    trade = entry.trade
    price: Decimal | str | None = None
    # A fund has one NAV a day, and reports differ on whether its amount has the stamp duty in it.
    if trade.amount is not None and (trade.kind != "fund" or trade.opening):
        each = trade.amount / trade.quantity
        price = f"{each:.2f}" if each >= 1 else f"{each.normalize():.4e}"
    # A statement that gives no date takes the day of its import, which is another each time.
    day = date.min if trade.opening and trade.amount is not None else trade.day
    return day, _what(trade), trade.side, trade.quantity, price, trade.opening


def _rounded_units(entry: Entry, rounding: str) -> Hashable:
    """An app shows 114.52 of the registrar's 114.523 units."""
    trade = entry.trade
    if trade.kind != "fund" or trade.opening:
        return None
    return trade.day, _what(trade), trade.side, trade.quantity.quantize(_PAISA, rounding)


def _once_each(batch: list[Entry]) -> list[Entry]:
    """Downloads pasted into one file repeat whole fills, trade id and all."""
    seen: set[Hashable] = set()
    kept = []
    for entry in batch:
        if entry.ref[:1] == "t" and entry.ref[-1] != "~":  # "~": only the start of a long id.
            if (fill := entry[:3]) in seen:
                continue
            seen.add(fill)
        kept.append(entry)
    return kept


def _may_be_one(folio: str | None, other: str | None) -> bool:
    return not folio or not other or folio.partition("/")[0] == other.partition("/")[0]


def _grouped(entries: list[Entry], positions: Iterable[int]) -> dict[Hashable, list[int]]:
    found: dict[Hashable, list[int]] = defaultdict(list)
    for position in positions:
        trade = entries[position].trade
        if trade.amount and not trade.opening:
            found[trade.day, _what(trade), trade.side].append(position)
    return found


def _is_lot(entry: Entry) -> bool:
    return entry.ref[:1] == "l"


def _beyond(ours: list[Entry], theirs: list[Entry], answers: Answers) -> list[Entry] | None:
    """What one day's trades add to the books' of that day, if both tell of the same trades. Else None."""
    if not theirs or set(map(_id_kind, ours)) & set(map(_id_kind, theirs)) - {""}:
        return None
    units, held = (sum(entry.trade.quantity for entry in side) for side in (ours, theirs))
    price = _paid(ours) / units
    gap = abs(price - _paid(theirs) / held)
    if gap > price / 100:
        return None
    fewer, first = ours if units < held else theirs, ours[0].trade
    if any(map(_is_lot, ours + theirs)):
        if units < held and not any(map(_is_lot, ours)):
            return None
    elif units == held:
        summed = first.kind != "fund" and len(ours) != len(theirs)
        return [] if gap <= _PAISA and (summed or any(e.ref == UNSOLD for e in ours + theirs)) else None
    elif any(entry.ref != UNSOLD for entry in fewer) or not _same_account(
        first, f"a list of lots may show what is left of the purchase on {first.day}", answers
    ):
        return None
    if units <= held:
        return []
    charges = sum(e.trade.charges for e in ours) - sum(e.trade.charges for e in theirs)
    amount = _paid(ours) - _paid(theirs)
    rest = first._replace(
        quantity=Decimal(units - held), amount=max(amount, Decimal(0)), charges=Decimal(max(charges, 0))
    )
    return [ours[0]._replace(trade=rest, ref="")]


def _paid(entries: list[Entry]) -> Decimal:
    return sum((entry.trade.amount for entry in entries if entry.trade.amount), Decimal(0))


def _overlap(new: Trade, held: Trade) -> bool:
    if not _may_be_one(new.folio, held.folio):
        return False
    if new.opening and held.opening:
        return True
    statement, trade = (new, held) if new.opening else (held, new)
    # A folio's opening units are those before its first day; a holdings statement is of a day's end.
    return trade.day < statement.day if statement.amount is None else trade.day <= statement.day


def _same_account(trade: Trade, doubt: str, answers: Answers) -> bool:
    name = trade.symbol or trade.name or trade.instrument
    text = (
        f"The books already have {name}, and {doubt}. "
        "Is this file of the same account? (To put it in place of an earlier import, undo that one first.)"
    )
    return answer(answers, Question("overlap", text, _OVERLAP)) == "same"
