"""Cells merged over several rows or columns."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ebenezer.ledger.importing.outcome import MAX_COLUMNS

Place = tuple[int, int]  # Row and column, from zero.

# A name or date merged over several rows is each row's. A figure is not: it would count twice.
_SHARED = re.compile(r"(?!Rs|INR)[A-Za-z]{2}|\d+[-/ ]\w+[-/ ]\d")


def spread(rows: Iterable[Any]) -> Iterator[list[str]]:
    """An HTML table's cells, each in its own column even where others span several."""
    hanging: dict[int, tuple[int, str]] = {}  # By column: the last row that a cell reaches, and its text.
    for number, row in enumerate(rows):
        cells = {column: text for column, (last, text) in hanging.items() if last >= number}
        column = 0
        for cell in row.iter():
            if cell.tag not in ("td", "th") or cell.css_first("table"):
                continue
            while column in cells:
                column += 1
            spans = (cell.attributes.get(name) or "" for name in ("colspan", "rowspan"))
            across, down = (int(span) if re.fullmatch("[1-9][0-9]{,3}", span) else 1 for span in spans)
            text = cell.text(separator=" ").strip()
            for place in range(column, min(column + across, MAX_COLUMNS)):
                cells[place], text = text, ""
                if down > 1:
                    hanging[place] = (number + down - 1, cells[place] if _SHARED.match(cells[place]) else "")
            column += across
        yield [cells.get(place, "") for place in range(max(cells, default=-1) + 1)]


def fill_down(rows: dict[int, list[str]], merged: Iterable[tuple[Place, Place]], margin: int) -> None:
    last = max(rows, default=0)
    for (top, left), (bottom, _) in merged:
        first, column = rows.get(top + 1, []), left - margin
        if 0 <= column < len(first) and _SHARED.match(first[column]):
            for number in range(top + 2, min(bottom + 1, last) + 1):
                if number in rows:
                    rows[number][column] = first[column]
