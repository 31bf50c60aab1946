"""The computing behind an import or an export. Rows come and go as COPY's CSV, never built on the loop."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from ebenezer.ledger.identity import Listing
from ebenezer.ledger.importing import exporting
from ebenezer.ledger.importing.matching import Directory
from ebenezer.ledger.importing.outcome import Answers, Question, Remark, quoted
from ebenezer.ledger.importing.planning import plan
from ebenezer.ledger.importing.rows import Entry
from ebenezer.ledger.trades import Balance, Trade

TRADE_COLUMNS = (*Trade._fields, "seq", "ref")
SHOWN = 200


class ListsNeeded(Exception):
    """Most files give ISINs, so the lists are loaded only when one turns out not to."""


@dataclass(frozen=True)
class Stored:
    """A portfolio's books at one version."""

    portfolio_id: int
    version: int
    today: date
    trades: bytes
    balances: bytes


@dataclass(frozen=True)
class Prepared:
    trades: bytes
    balances: bytes
    shared_trades: str  # Ids, as an array's text.
    shared_balances: str
    result: dict[str, Any]


def prepare(data: bytes, answers: Answers, stored: Stored, listings: bytes | None) -> Prepared:
    ids, entries = _trades(stored.trades)
    planned = plan(data, answers, stored.today, entries, lambda: _directory(listings))
    left_out = planned.reading.left_out
    held = {balance[:2]: (balance, id_) for id_, balance in _balances(stored.balances)}
    balances, shared_balances = [], []
    for balance in planned.reading.balances:
        if balance[:2] not in held:
            balances.append(balance)
        elif held[balance[:2]][0] == balance:
            shared_balances.append(held[balance[:2]][1])
        else:
            left_out.append(
                Remark(quoted(balance.account), f"the books have another balance on {balance.day}")
            )
    days = {entry.trade.day for entry in planned.reading.entries}
    return Prepared(
        _written((stored.portfolio_id, *entry.trade, entry.second, entry.ref) for entry in planned.added),
        _written((stored.portfolio_id, *balance) for balance in balances),
        "{" + ",".join(ids[position] for position in planned.shared) + "}",
        "{" + ",".join(shared_balances) + "}",
        {
            "added": len(planned.added),
            "duplicates": planned.duplicates,
            "balances": len(balances),
            "first_date": min(days, default=None),
            "last_date": max(days, default=None),
            "left_out": left_out[:SHOWN],
            "left_out_count": len(left_out),
            "notes": list(dict.fromkeys(planned.reading.notes))[:SHOWN],
            "changes": _changes(planned.added)[:SHOWN],
        },
    )


def export(stored: Stored) -> bytes:
    return exporting.export(_trades(stored.trades)[1], [balance for _, balance in _balances(stored.balances)])


def unmatched(names: list[tuple[str, str, str | None]], listings: bytes) -> list[Question]:
    directory = _directory(listings)
    return [
        directory.question(instrument, kind, name or instrument)
        for kind, instrument, name in names
        if not directory.find(kind, instrument)
    ]


def _changes(added: list[Entry]) -> list[dict[str, Any]]:
    found: dict[object, dict[str, Any]] = {}
    for entry in added:
        trade = entry.trade
        if (key := (trade.instrument, trade.karat)) not in found:
            name = (
                trade.name or trade.symbol or trade.instrument + (f" {trade.karat}K" if trade.karat else "")
            )
            found[key] = {
                "instrument": trade.instrument,
                "name": name,
                "kind": trade.kind,
                "bought": 0,
                "sold": 0,
            }
        found[key]["bought" if trade.side == "buy" else "sold"] += trade.quantity
    return list(found.values())


def _rows(copied: bytes) -> Iterator[list[Any]]:
    return csv.reader(io.StringIO(copied.decode(), newline=""))


def _written(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _trades(copied: bytes) -> tuple[list[str], list[Entry]]:
    ids, entries = [], []
    for row in _rows(copied):
        id_, day, kind, instrument, side, units, amount, charges, symbol, name, folio, karat, coin = row[:13]
        trade = Trade(
            date.fromisoformat(day),
            kind,
            instrument,
            side,
            Decimal(units),
            Decimal(amount) if amount else None,
            Decimal(charges),
            symbol or None,
            name or None,
            folio or None,
            Decimal(karat) if karat else None,
            coin or None,
            opening=row[13] == "t",
        )
        ids.append(id_)
        entries.append(Entry(trade, int(row[14]), row[15]))
    return ids, entries


def _balances(copied: bytes) -> Iterator[tuple[str, Balance]]:
    for id_, account, day, amount in _rows(copied):
        yield id_, Balance(account, date.fromisoformat(day), Decimal(amount))


def _directory(copied: bytes | None) -> Directory:
    if copied is None:
        raise ListsNeeded
    rows = _rows(copied)
    return Directory(
        Listing(isin, source, symbol or None, code or None, name) for isin, source, symbol, code, name in rows
    )
