"""The books as a zip of CSV files, which import again to the same holdings and balances."""

import csv
import io
import zipfile
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import groupby

from ebenezer.ledger.importing.outcome import MAX_ROWS
from ebenezer.ledger.importing.rows import Entry
from ebenezer.ledger.importing.vocabulary import ISIN
from ebenezer.ledger.trades import Balance

_TRADES = (
    "date,kind,isin,symbol,side,quantity,price,amount,fees,instrument_name,scrip_code,folio,karat,coin_id,"
    "opening,time,trade_id,order_id"
)


def export(entries: Sequence[Entry], balances: Sequence[Balance]) -> bytes:
    """`entries` are oldest first. Books too large for one import get a file a year."""
    by_year = len(entries) + len(balances) > MAX_ROWS
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for year, part in groupby(entries, lambda entry: f"-{entry.trade.day.year}" if by_year else ""):
            archive.writestr(f"trades{year}.csv", _csv(_TRADES, map(_row, part)))
        if not entries:
            archive.writestr("trades.csv", _csv(_TRADES, ()))
        rows = ((_text(account), day, _figure(amount)) for account, day, amount in balances)
        archive.writestr("balances.csv", _csv("account,date,balance", rows))
    return packed.getvalue()


def _csv(header: str, rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header.split(","))
    writer.writerows(rows)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel shows ₹ as three letters.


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
