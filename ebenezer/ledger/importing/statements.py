"""A fund statement's lines that bear on others: stamp duty, reversals, and the units that it states."""

from collections import defaultdict
from decimal import Decimal
from itertools import groupby

from ebenezer.ledger.importing.outcome import Remark
from ebenezer.ledger.importing.rows import Entry, Findings
from ebenezer.ledger.trades import Trade

_TOLERANCE = Decimal("0.005")


def signed(trade: Trade) -> Decimal:
    return trade.quantity if trade.side == "buy" else -trade.quantity


def settle(entries: list[Entry], found: Findings) -> list[Entry]:
    """`entries` are one file's, oldest first. Returns its trades alone."""
    if all(entry.line == "trade" and entry.units_after is None for entry in entries):
        return entries
    folios: defaultdict[tuple[str, str | None], list[Entry]] = defaultdict(list)
    for entry in entries:
        folios[entry.trade.instrument, entry.trade.folio].append(entry)
    return [
        entry
        for lines in map(_in_turn, folios.values())
        for entry in _checked(lines, _applied(lines, found), found)
    ]


def _in_turn(lines: list[Entry]) -> list[Entry]:
    """In a re-sorted file, a day's stamp duty or reversal may stand above its trade."""
    ordered = []
    for _, of_day in groupby(lines, lambda entry: entry.trade.day):
        day = list(of_day)
        first = next((position for position, entry in enumerate(day) if entry.line == "trade"), 0)
        ordered += day[first:] + day[:first]
    return ordered


def _applied(lines: list[Entry], found: Findings) -> list[Entry]:
    kept: dict[int, Entry] = {}
    alike: defaultdict[tuple[str, Decimal], list[int]] = defaultdict(list)
    last_purchase = -1
    for position, entry in enumerate(lines):
        trade = entry.trade
        if entry.line == "trade":
            kept[position] = entry
            alike[trade.side, trade.quantity].append(position)
            last_purchase = position if trade.side == "buy" else last_purchase
        elif entry.line == "reversal":
            if earlier := alike[trade.side, trade.quantity]:
                undone = kept.pop(earlier.pop())
                found.left_out.append(Remark(entry.where, f"a reversal, which cancels {undone.where}"))
            else:
                reason = f"it takes back {trade.quantity} units, but no earlier row has that quantity"
                found.problems.append(Remark(entry.where, reason))
        elif entry.line == "stamp":
            purchase = kept.get(last_purchase)
            if purchase and purchase.trade.day == trade.day and trade.charges > 0:
                charged = purchase.trade._replace(charges=purchase.trade.charges + trade.charges)
                kept[last_purchase] = purchase._replace(trade=charged)
            else:
                found.left_out.append(Remark(entry.where, "stamp duty that belongs to no purchase"))
    return list(kept.values())


def _checked(lines: list[Entry], kept: list[Entry], found: Findings) -> list[Entry]:
    stated = [entry for entry in lines if entry.units_after is not None]
    if not stated:
        return kept
    closing = [entry for entry in stated if entry.line == "close"]
    first = stated[0]
    if not closing and first.units_after is not None and first is lines[0] and first.line == "trade":
        # A running balance shows what was held before the first row.
        # Of the first day's rows, the earliest starts from a balance that no other ends with.
        ends = [
            (e.units_after or Decimal(0), signed(e.trade))
            for e in stated
            if e.trade.day == first.trade.day and e.line == "trade"
        ]
        starts, reached = [after - moved for after, moved in ends], {after for after, _ in ends}
        before = next((start for start in starts if start not in reached), starts[0])
        if before > _TOLERANCE:
            held = first.trade._replace(
                side="buy", quantity=before, amount=None, charges=Decimal(0), opening=True
            )
            kept = [first._replace(trade=held, ref="", second=0), *kept]
    last = (closing or stated)[-1]
    units = sum(signed(entry.trade) for entry in kept)
    finals = closing[-1:] or [entry for entry in stated if entry.trade.day == last.trade.day]
    if all(abs(units - (entry.units_after or Decimal(0))) > _TOLERANCE for entry in finals):
        reason = f"the statement ends with {last.units_after} units, but its rows add up to {units}"
        found.problems.append(Remark(last.where, reason))
    return kept
