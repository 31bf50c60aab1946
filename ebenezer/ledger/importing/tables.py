"""Finds the tables on a sheet by their headers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ebenezer.ledger.importing import vocabulary as words
from ebenezer.ledger.importing.files import Row, Sheet
from ebenezer.ledger.importing.outcome import MAX_PARTS, TooLarge, tidy
from ebenezer.ledger.importing.values import BLANKS, LIKE_A_DATE
from ebenezer.ledger.importing.vocabulary import NAMING, QUANTITIES, header


@dataclass
class Table:
    sheet: Sheet
    labels: list[str]
    title: str  # The text above the header.
    rows: list[Row] = field(default_factory=list)
    roles: dict[str, list[int]] = field(default_factory=dict)
    # "trades", "holdings" (no dates), "totals" (units at a statement's start and end) or "balances".
    shape: str = "trades"
    # "column", "legs" (separate buy and sell columns), "sign" (the quantity's), "buy" or "sell";
    # or "minus_buy" or "minus_sell", which is what an amount below zero means.
    sides: str = "column"
    section: str = ""  # "derivatives", "buy" or "sell", where a heading or the sheet's name says so.
    number: int = 1  # Among the upload's tables.
    alone: bool = True
    day_first: bool = False  # The file's other dates show it.

    def field_for(self, role: str) -> str:
        """Each table has its own questions: one sheet may be all purchases and the next all sales."""
        return f"column:{role}" + (f":{self.number}" if self.number > 1 else "")

    def give(self, role: str, index: int) -> None:
        self.roles = {name: found for name, found in self.roles.items() if found != [index]}
        self.roles[role] = [index]

    def prepend(self, role: str, cells: Iterable[str]) -> None:
        """Makes a column of what is written once, above the rows. Headings and totals get a blank."""
        self.labels = [role, *self.labels]
        self.roles = {name: [index + 1 for index in found] for name, found in self.roles.items()}
        self.roles[role] = [0]
        rows = []
        for cell, (number, row) in zip(cells, self.rows, strict=False):
            filled = [each for each in row if each]
            heading = len(filled) < 3 and not LIKE_A_DATE.match(filled[0])
            aside = heading or any(words.TOTAL.fullmatch(each[:100]) for each in filled[:2])
            rows.append((number, ["" if aside else cell, *row]))
        self.rows = rows

    def has(self, *roles: str) -> bool:
        return any(role in self.roles for role in roles)

    def word(self, role: str) -> str:
        return header(self.labels[self.roles[role][0]]).word if role in self.roles else ""

    def column(self, index: int, limit: int | None = None) -> list[str]:
        rows = self.rows[:limit]
        return [cells[index] for _, cells in rows if index < len(cells) and cells[index] not in BLANKS]

    def has_figures(self, index: int) -> bool:
        return any(cell.lstrip("0.,")[:1].isdigit() for cell in self.column(index))

    def unread(self) -> dict[int, str]:
        """The columns whose headers and cells mean nothing to us."""
        taken = {index for found in self.roles.values() for index in found}
        spare = ((n, label) for n, label in enumerate(self.labels) if n not in taken)
        return {n: tidy(label, 60) for n, label in spare if label and not header(label).role}

    def cells(self, *roles: str) -> list[str]:
        return [cell for role in roles for index in self.roles.get(role, ()) for cell in self.column(index)]


def _is_header(cells: list[str]) -> bool:
    roles = {header(cell).role for cell in cells if cell} - {""}
    named = not roles.isdisjoint(NAMING)
    return (
        (len(roles) >= 3 and not roles.isdisjoint(QUANTITIES))
        or (named and not roles.isdisjoint(QUANTITIES) and "" not in cells[:2] and len(cells) < 4)
        or (named and "date" in roles and not roles.isdisjoint(("side", "price")))
        or (named and {"folio", "open", "close"} <= roles)
        or roles >= {"account", "date", "balance"}
    )


def _labels(cells: list[str], above: list[str]) -> list[str]:
    """Joins a two-line header, where "Buy" and "Sell" each span a "Qty" and a "Rate"."""
    if sum(words.action(cell) in ("buy", "sell") for cell in above) != 2:
        return cells
    above = (above + [""] * len(cells))[: len(cells)]
    spans = list(above)
    for index in range(1, len(spans)):
        spans[index] = spans[index] or spans[index - 1]
    return [
        f"{span} {cell}" if header(f"{span} {cell}").role.startswith(("buy_", "sell_")) else cell or top
        for span, top, cell in zip(spans, above, cells, strict=True)
    ]


def _section(heading: str, before: str) -> str:
    if words.DERIVATIVE_HEADING.fullmatch(heading):
        return "derivatives"
    if before == "derivatives":
        return "" if words.CASH_HEADING.search(heading) else before
    side = words.SIDE_HEADING.fullmatch(heading)
    return words.action(side[1]) if side else ""


def find(sheet: Sheet) -> list[Table]:
    tables: list[Table] = []
    title: list[str] = []
    above: list[str] = []
    section = "" if sheet.is_json else _section(sheet.name, "")
    for row in sheet.rows:
        cells = row[1]
        wordy = len([cell for cell in cells if "0" <= cell[:1] <= "9"]) < 2
        labels = tables[-1].labels if tables else []
        is_header = wordy and _is_header(joined := _labels(cells, above))
        if is_header:
            if section != "derivatives" and tables and tables[-1].rows and joined != labels:
                section = ""
            labels = joined
        elif wordy and sum(map(bool, cells)) == 1 and len(heading := "".join(cells)) < 40:
            section = _section(heading, section)
        # The same header again is only a new page.
        if labels and (not tables or (labels, section) != (tables[-1].labels, tables[-1].section)):
            tables.append(Table(sheet, labels, " ".join(title)[:5000], section=section))
            if len(tables) > MAX_PARTS:
                raise TooLarge(f"The file has more than {MAX_PARTS} tables.")
        elif tables and not is_header:
            tables[-1].rows.append(row)
        elif not tables and len(title) < 500:
            title.extend(filter(None, cells))
        above = cells if wordy else []
    return tables


def unfamiliar(sheet: Sheet) -> Iterator[Table]:
    """The likeliest header of a sheet whose words we do not know, so that its columns can be asked about."""
    for position, (_, cells) in enumerate(sheet.rows[:-1][:50]):
        below = sheet.rows[position + 1][1]
        figures = sum(any(map(str.isdigit, cell[:6])) for cell in below)
        if figures >= 2 and sum(map(bool, cells)) >= 4 and not any(cell[:1].isdigit() for cell in cells):
            yield Table(sheet, cells, "", sheet.rows[position + 1 :])
            return
