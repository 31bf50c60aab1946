"""Any file, as sheets of text cells. Its kind is told by its content, never by its name."""

import csv
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, time
from itertools import islice
from sys import intern
from typing import Any

from charset_normalizer import from_bytes

from ebenezer.ledger.importing import outcome as limits
from ebenezer.ledger.importing import spans
from ebenezer.ledger.importing.outcome import Refused, Remark, TooLarge, faulty, tidy
from ebenezer.ledger.importing.vocabulary import header

Row = tuple[int, list[str]]  # Numbered as the user's own program shows it.

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ROOM_FOR_TITLES = 100
_HOME_MADE_BYTES = 500_000  # Finding merged cells takes a second reading of the sheet.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


@dataclass
class Sheet:
    file: str  # Its path in a zip, or "".
    name: str
    rows: list[Row] = field(default_factory=list)
    separator: str = ""
    ends_in_newline: bool = True
    is_json: bool = False
    unreadable: str = ""

    @property
    def label(self) -> str:
        return tidy(f"{self.file} {self.name}") or "the file"

    def where(self, number: int) -> str:
        place = f"{self.name}[{number}]" if self.is_json else f"{self.name} row {number}"
        return tidy(f"{self.file} {place}")


def may_be_costly(data: bytes) -> bool:
    """Whether the file may take far more memory or time than its size suggests."""
    return data.startswith((_ZIP, _OLD_EXCEL)) or b"<" in data[:1000]


def check_size(size: int) -> None:
    if size > limits.MAX_BYTES:
        raise TooLarge(
            f"The file is over {limits.MAX_BYTES >> 20} MB. Download shorter periods and import each."
        )


def too_many_rows() -> TooLarge:
    return TooLarge(
        f"The file has over {limits.MAX_ROWS:,} rows. Import shorter periods, or a zip file by file."
    )


def sheets(data: bytes) -> list[Sheet]:
    check_size(len(data))
    return list(_Opener().open(data, ""))


class _Opener:
    """Counts rows and unpacked bytes over the whole upload."""

    def __init__(self) -> None:
        self.rows_left = limits.MAX_ROWS + _ROOM_FOR_TITLES
        self.bytes_left = limits.MAX_UNPACKED_BYTES

    def open(self, data: bytes, file: str) -> Iterable[Sheet]:
        if data.startswith(_ZIP):
            return self._zip(data, file)
        if data.startswith(_OLD_EXCEL):
            return self._workbook(data, file)
        if data.startswith(b"%PDF"):
            return [Sheet(file, "", unreadable="a PDF cannot be read; download it as CSV or Excel instead")]
        # Judged on a larger sample, a table full of ₹ signs looks less like UTF-8 than like anything else.
        text = str(from_bytes(data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=1).best() or "")
        if not text or text.isspace():
            return [Sheet(file, "", unreadable="it is empty, or is not CSV, Excel, JSON or a zip of those")]
        if re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text):
            return self._json(text, file)
        if "<Worksheet" in text and "office:spreadsheet" in text[:2000]:
            return [Sheet(file, "", unreadable="it is Excel 2003 XML; open it and save it as CSV or .xlsx")]
        if re.match(r"\s{,200}<", text) and re.search(r"<table", text, re.I):
            return [self._html(text, file)]
        return [self._csv(text, file)]

    def _take(self, rows: Iterable[Row]) -> list[Row]:
        taken = list(islice((row for row in rows if any(row[1])), self.rows_left + 1))
        self._count(len(taken))
        return taken

    def _count(self, rows: int) -> None:
        self.rows_left -= rows
        if self.rows_left < 0:
            raise too_many_rows()

    def _zip(self, data: bytes, file: str) -> Iterator[Sheet]:
        try:
            archive = zipfile.ZipFile(io.BytesIO(data))
            members = [member for member in archive.infolist() if not member.is_dir()]
            self.bytes_left -= sum(member.file_size for member in members)
            if self.bytes_left < 0 or len(members) > limits.MAX_PARTS:
                most = f"{limits.MAX_UNPACKED_BYTES >> 20} MB or {limits.MAX_PARTS} files"
                raise TooLarge(f"The file unpacks to more than {most}.")
            if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
                yield from self._workbook(data, file, opendocument="content.xml" in archive.namelist())
            elif file:
                yield Sheet(file, "", unreadable="a zip inside a zip is not opened")
            else:
                for member in members:
                    if not re.search(r"(^|/)(\.[^/.]|__MACOSX/|~\$)", member.filename):
                        # Reading stops at the size that the zip declares, true or not.
                        with archive.open(member) as content:
                            yield from self.open(content.read(member.file_size), member.filename)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
            raise Refused(f"{tidy(file) or 'The file'} is damaged, cut short or has a password.") from None

    def _workbook(self, data: bytes, file: str, *, opendocument: bool = False) -> Iterator[Sheet]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            merged = len(data) < _HOME_MADE_BYTES and not opendocument
            for name in book.sheet_names[: limits.MAX_PARTS]:
                grid = book.get_sheet_by_name(name, load_merged_cells=merged)
                if grid.start is None:
                    continue
                if grid.height > 2 * limits.MAX_ROWS:
                    raise too_many_rows()
                if grid.width > limits.MAX_COLUMNS:
                    raise TooLarge(f"A sheet has more than {limits.MAX_COLUMNS} columns.")
                cells = ([_cell(cell) for cell in row] for row in grid.iter_rows(preserve_errors=True))
                rows = self._take(enumerate(cells, 1))
                spans.fill_down(dict(rows), grid.merged_cell_ranges if merged else (), grid.start[1])
                yield Sheet(file, name if len(book.sheet_names) > 1 else "", rows)
        except CalamineError:
            raise Refused(
                f"{tidy(file) or 'The workbook'} is damaged, cut short or has a password."
            ) from None

    def _html(self, text: str, file: str) -> Sheet:
        """Several brokers' ".xls" is a web page."""
        from selectolax.lexbor import LexborHTMLParser

        if len(re.findall(r"<tr", text, re.I)) > self.rows_left:
            raise too_many_rows()
        if len(re.findall(r"<table", text, re.I)) > limits.MAX_PARTS:
            raise TooLarge(f"The file has more than {limits.MAX_PARTS} tables.")
        return Sheet(file, "", self._take(enumerate(spans.spread(LexborHTMLParser(text).css("tr")), 1)))

    def _csv(self, text: str, file: str) -> Sheet:
        top = text[:20_000].splitlines()[:100]

        def fit(separator: str) -> tuple[int, int]:
            known = max(sum(bool(header(cell).role) for cell in line.split(separator)) for line in top)
            return known if known > 1 else 0, sum(line.count(separator) for line in top)

        sheet = Sheet(file, "", separator=max(",;\t|", key=fit), ends_in_newline=text[-1] in "\r\n")
        sheet.rows = self._take(_lines(text, sheet))
        return sheet

    def _json(self, text: str, file: str) -> Iterator[Sheet]:
        if text.count("{") + text.count("[") > 5 * limits.MAX_ROWS:
            raise too_many_rows()
        try:
            tree = json.loads(text, parse_float=_unmistakable, parse_int=str, parse_constant=str)
        except json.JSONDecodeError as error:
            raise faulty([Remark(tidy(f"{file} line {error.lineno}"), f"not JSON: {error.msg}")]) from None
        except RecursionError:
            raise _too_deep() from None
        found: dict[str, list[dict[str, str]]] = {}
        self._gather(tree if isinstance(tree, dict) else {"items": tree}, "", {}, found, 0)
        for name, records in found.items():
            labels = list(dict.fromkeys(key for record in records for key in record))
            if len(labels) > limits.MAX_COLUMNS or len(found) > limits.MAX_PARTS:
                raise TooLarge(f"The file has more than {limits.MAX_COLUMNS} kinds of field.")
            rows = [(n, [record.get(label, "") for label in labels]) for n, record in enumerate(records)]
            yield Sheet(file, name, [(-1, labels), *rows], is_json=True)

    def _gather(
        self, node: dict[str, Any], path: str, above: dict[str, str], found: dict[str, Any], depth: int
    ) -> dict[str, str]:
        """Each list of objects is a table, whose rows also get the known fields of the objects around it."""
        own = dict(_fields(node, "", depth))
        record = above | {key: _cell(value) for key, value in own.items() if not isinstance(value, list)}
        lists = {key: value for key, value in own.items() if isinstance(value, list) and value}
        handed_down = {key: value for key, value in record.items() if header(key).role} if lists else {}
        for key, items in lists.items():
            name = f"{path}.{key}".lstrip(".")
            for item in items:
                if isinstance(item, list):
                    item = {"items": item}
                if isinstance(item, dict):
                    self._count(1)
                    row = self._gather(item, name, handed_down, found, depth + 1)
                    found.setdefault(name, []).append(row)
        return record


def _fields(node: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > limits.MAX_NESTING:
        raise _too_deep()
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key[:100]} ", depth + 1)
        else:
            yield prefix + key, value


def _too_deep() -> TooLarge:
    return TooLarge(f"The file is nested more than {limits.MAX_NESTING} levels deep.")


def _lines(text: str, sheet: Sheet) -> Iterator[Row]:
    separator = sheet.separator
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    swallowed_row = re.compile(rf"[\r\n](?:[^\r\n{separator}]*+[{separator}]){{3}}[^\r\n]*\d")
    number, escapes = 1, "'" in text or '="' in text
    try:
        for cells in reader:
            if len(cells) > limits.MAX_COLUMNS and any(cells[limits.MAX_COLUMNS :]):
                raise TooLarge(f"{sheet.where(number)} has more than {limits.MAX_COLUMNS} columns.")
            if reader.line_num > number and any(swallowed_row.search(cell) for cell in cells):
                raise csv.Error
            if any(cells):
                cells = [cell.strip() for cell in cells[: limits.MAX_COLUMNS]]
                yield number, [_unescaped(cell) for cell in cells] if escapes else cells
            number = reader.line_num + 1
    except csv.Error:
        raise faulty(
            [Remark(sheet.where(number), "a quote is never closed, or a cell is too long")]
        ) from None


def _unescaped(cell: str) -> str:
    """'0123 and ="0123" are how text is kept from a spreadsheet's reading."""
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell.removeprefix("'")


def _unmistakable(figure: str) -> str:
    # As text, 1.234 could be taken for a thousand and more. 1.2340 cannot.
    return figure + "0" if figure[-4:-3] == "." and figure[-3:].isdigit() else figure


def _cell(value: object) -> str:
    if isinstance(value, str):
        return intern(value.strip())  # Most cells repeat, and need be held only once.
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else _unmistakable(f"{value:.15g}")
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(getattr(value, "value", value))
