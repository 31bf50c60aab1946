"""What the parsers share: text, prices, dates and delimited tables."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from operator import itemgetter
from typing import Annotated, TypeVar

from pydantic import Field

from ebenezer.words import day_in_words

T = TypeVar("T")
# A JSON array. Collecting an error for every bad item would take a thousand times the reply's size.
Array = Annotated[list[T], Field(fail_fast=True)]

is_isin = re.compile(r"[A-Z]{2}[A-Z0-9]{9}[0-9]").fullmatch

_LONGEST_LINE = 65_536
_SMALLEST, _LARGEST = Decimal("1e-24"), Decimal("1e12")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_GROUPED = re.compile(r"\d{1,3}(,\d{2,3})*,\d{3}(\.\d*)?")
_DAY_FIRST = ("%d-%b-%Y", "%Y-%m-%d", "%d %b %Y", "%d-%m-%Y", "%d/%m/%Y", "%d-%b-%y")


def is_page(body: bytes) -> bool:
    return body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


def text_of(body: bytes) -> io.TextIOWrapper:
    if b"\0" in body:
        raise ValueError("the reply is not text")
    return io.TextIOWrapper(io.BytesIO(body), "utf-8-sig", "replace")


def line_of(text: str, longest: int = 300) -> str:
    """One bounded line, fit to store and to show."""
    return " ".join(_CONTROLS.sub(" ", text).split())[:longest]


def price_of(text: str | Decimal) -> Decimal | None:
    """None for whatever is not a price: a blank, `N.A.`, zero, or a number that nothing costs."""
    try:
        price = Decimal(text)
        return price if _SMALLEST < price < _LARGEST else None
    except InvalidOperation:
        grouped = _GROUPED.fullmatch(str(text).strip())
        return price_of(grouped[0].replace(",", "")) if grouped else None


@lru_cache(maxsize=8192)
def day_of(text: str, layouts: tuple[str, ...] = _DAY_FIRST) -> date | None:
    for layout in layouts:
        try:
            return datetime.strptime(text.strip(), layout).date()  # noqa: DTZ007
        except ValueError:
            continue
    return None


def wrong_day(inside: str, asked: date) -> ValueError:
    return ValueError(f"the file for {day_in_words(asked)} is dated {line_of(inside, 20)!r} inside")


class Table:
    """A delimited file whose columns are found by name, whatever their order, case or spacing."""

    def __init__(self, body: bytes, *, delimiter: str = ",", header: str | None = None) -> None:
        """`header` stands in for a file that may come without one."""
        if is_page(body):
            raise ValueError("sent a web page in place of the file")
        self._lines = text_of(body)
        starts = range(0, len(body) - _LONGEST_LINE, _LONGEST_LINE)
        if any(body.find(b"\n", start, start + _LONGEST_LINE) < 0 for start in starts):
            raise ValueError("the file has a line far too long to be a row")
        self._ends_line = body[-80:].rstrip(b" ").endswith((b"\n", b"\r"))
        self._delimiter = delimiter
        if not (header := header or next(filter(str.strip, self._lines), None)):
            raise ValueError("the file is empty")
        self._names = [_plain(name) for name in header.split(delimiter)]

    def has(self, name: str) -> bool:
        return _plain(name) in self._names

    def rows(self, *names: str) -> Iterator[tuple[str, ...]]:
        """The named columns of each whole row. Read to the end: only then is a cut file known."""
        if missing := [name for name in names if not self.has(name)]:
            raise ValueError(f"the file has no column {missing[0]!r}")
        pick = itemgetter(*(self._names.index(_plain(name)) for name in names))
        # Some headers end in a delimiter that their rows lack.
        widest = len(self._names)
        narrowest = widest if self._names[-1] else widest - 1
        # AMFI, the one source of semicolons, never quotes, so a quotation mark in a name is only that.
        quote = None if self._delimiter == ";" else '"'
        reader = csv.reader(
            self._lines, delimiter=self._delimiter, quotechar=quote, skipinitialspace=True, strict=True
        )
        whole = last_whole = 0
        odd = []
        try:
            for row in reader:
                if narrowest <= len(row) <= widest:
                    whole += 1
                    last_whole = reader.line_num
                    if any(row):
                        yield pick(row)
                elif len(row) > 1 and any(row):  # A lone cell is a heading.
                    odd.append(reader.line_num)
        except csv.Error:
            raise ValueError(f"the file is cut or damaged after {whole:,} rows") from None
        ends_mid_line = last_whole < reader.line_num and not self._ends_line
        if ends_mid_line or (odd and odd[-1] > last_whole):
            raise ValueError(f"the file is cut after {whole:,} rows")
        # A stray delimiter in one name should not cost everyone else their price.
        if len(odd) > whole // 100:
            raise ValueError(f"the file is damaged: {len(odd):,} rows do not fit its header")
        if not whole:
            raise ValueError("the file has no rows")


def _plain(name: str) -> str:
    return "".join(name.split()).strip('"').lower()
