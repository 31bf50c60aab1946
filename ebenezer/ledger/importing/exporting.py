"""The books as a zip of CSV files, which import again to the same holdings and balances."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby

from ebenezer.ledger.importing.outcome import MAX_BYTES, MAX_ROWS
from ebenezer.ledger.importing.rows import Entry
from ebenezer.ledger.importing.vocabulary import ISIN
from ebenezer.ledger.trades import Balance

_TRADES = (
    "date,kind,isin,symbol,side,quantity,price,amount,fees,instrument_name,scrip_code,folio,karat,coin_id,"
    "opening,time,trade_id,order_id"
)


def export(entries: Sequence[Entry], balances: Sequence[Balance]) -> bytes:
    """`entries` are oldest first. Books too large for one import get several files that each fit."""
    packed = (
        _zip({"trades.csv": as_csv(map(_row, entries))}, balances)
        if len(entries) + len(balances) <= MAX_ROWS
        else None
    )
    if packed and len(packed) <= MAX_BYTES:
        return packed
    return _zip({f"trades-{number}.csv": part for number, part in enumerate(_parts(entries), 1)}, balances)


def _parts(entries: Sequence[Entry]) -> Iterator[bytes]:
    """A day stays whole: of two like trades in two files, the second would be taken for a duplicate."""
    part, rows = bytearray(), 0
    for _, of_day in groupby(entries, lambda entry: entry.trade.day):
        lines = list(map(_row, of_day))
        text = as_csv(lines)
        if rows and (rows + len(lines) > MAX_ROWS or len(part) + len(text) > MAX_BYTES - 1000):
            yield bytes(part)
            part, rows = bytearray(), 0
        part += text
        rows += len(lines)
    yield bytes(part)


def _zip(trades: dict[str, bytes], balances: Sequence[Balance]) -> bytes:
    files = {name: (_TRADES, rows) for name, rows in trades.items()}
    rows = ((_text(account), day, _figure(amount)) for account, day, amount in balances)
    files["balances.csv"] = ("account,date,balance", as_csv(rows))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, (header, body) in files.items():
            # Without the byte order mark, Excel shows ₹ as three letters.
            archive.writestr(name, f"{header}\r\n".encode("utf-8-sig") + body)
    return packed.getvalue()


def as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _row(entry: Entry) -> Iterable[object]:
    trade, second, ref = entry[:3]
    # A long id is kept cut short, and is known for one by its length.
    number = _text(ref[1:].replace("~", "0") if ref[1:-1].isdigit() else ref[1:])
    return (
        trade.day,
        trade.kind,
        trade.instrument if trade.kind != "coin" and ISIN.fullmatch(trade.instrument) else "",
        _text(trade.symbol),
        trade.side,
        _figure(trade.quantity),
        "unknown" if trade.amount is None else _figure(Decimal(f"{trade.amount / trade.quantity:.12g}")),
        _figure(trade.amount),
        _figure(trade.charges),
        _text(trade.name),
        trade.instrument if trade.instrument.isdigit() and trade.kind != "coin" else "",
        _text(trade.folio),
        _figure(trade.karat),
        _text(trade.coin_id),
        "yes" if trade.opening else "",
        f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}" if second else "",
        number if ref[:1] == "t" else "",
        number if ref[:1] == "o" else "",
    )


def _figure(value: Decimal | None) -> str:
    text = "" if value is None else f"{value:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _text(value: str | None) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell. The importer takes it off."""
    return f"'{value}" if value and value[0] in "=+-@'\t\r" else value or ""
