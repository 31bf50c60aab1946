"""A whole upload, as entries and balances; or the reasons why not."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from itertools import chain, groupby

from ebenezer.ledger.importing import columns, files, statements, tables
from ebenezer.ledger.importing.files import Sheet
from ebenezer.ledger.importing.outcome import (
    MAX_ROWS,
    Answers,
    Choice,
    Question,
    Refused,
    Remark,
    answer,
    faulty,
    tidy,
)
from ebenezer.ledger.importing.rows import Entry, Findings, RowReader
from ebenezer.ledger.importing.tables import Table
from ebenezer.ledger.trades import Balance

_NO_TABLE = (
    "No table of trades was found. It needs a header row that names the date, the instrument, buy or sell, "
    "the quantity and the price, such as: date,kind,isin,symbol,side,quantity,price"
)


@dataclass(frozen=True)
class Reading:
    # Batches may overlap one another, as two files in a zip do. Each is oldest first.
    batches: list[list[Entry]]
    balances: list[Balance]
    left_out: list[Remark]
    notes: list[str]

    @property
    def entries(self) -> list[Entry]:
        return [entry for batch in self.batches for entry in batch]


def read(data: bytes, *, today: date, answers: Answers) -> Reading:
    found = Findings()
    chosen = _one_portfolio(_tables(files.sheets(data), found), answers)
    if sum(len(table.rows) for table in chosen) > MAX_ROWS:
        raise files.too_many_rows()
    batches: list[list[Entry]] = []
    for _, of_file in groupby(chosen, lambda table: table.sheet.file):
        parts = _without_repeats([_entries(table, today, answers, found) for table in of_file], found)
        for _, together in groupby(parts, _batch):
            batch = sorted(chain.from_iterable(together), key=lambda entry: entry.trade.day)
            if not found.problems:
                batches.append(statements.settle(batch, found))
    if found.problems:
        raise faulty(found.problems, list(found.questions.values()))
    if not (batches or found.balances or found.left_out):
        raise Refused("The file has a header, but no rows under it.")
    if not (batches or found.balances):
        first = found.left_out[0]
        found.notes.append(f"Every row was left out ({first.where}: {first.reason}).")
    return Reading(batches, list(found.balances.values()), found.left_out, found.notes)


def _tables(sheets: list[Sheet], found: Findings) -> list[Table]:
    known: list[Table] = []
    for sheet in sheets:
        here = tables.find(sheet)
        known += here
        # A JSON export has many lists that were never trades.
        if not here and (sheet.rows or sheet.unreadable) and not sheet.is_json:
            found.left_out.append(Remark(sheet.label, sheet.unreadable or "no table of trades or holdings"))
    for number, table in enumerate(known, 1):
        table.number = number
    if known:
        return known
    unreadable = [Remark(sheet.label, sheet.unreadable) for sheet in sheets if sheet.unreadable]
    for sheet in sorted(sheets, key=lambda sheet: -len(sheet.rows)):
        for table in tables.unfamiliar(sheet):
            found.left_out[:] = [remark for remark in found.left_out if remark.where != sheet.label]
            return [table]
    raise faulty(unreadable) if unreadable else Refused(_NO_TABLE)


def _one_portfolio(found: list[Table], answers: Answers) -> list[Table]:
    """An export may have a folder for each portfolio, and those must not be mixed unasked."""
    folders = [tidy(table.sheet.file.rpartition("/")[0]) or "/" for table in found]
    if len(set(folders)) == 1:
        return found
    options = (*(Choice(folder, folder) for folder in sorted(set(folders))), Choice("*", "All of them"))
    chosen = answer(answers, Question("folder", "Which folder of the zip is this portfolio's?", options))
    return [table for table, folder in zip(found, folders, strict=True) if chosen in (folder, "*")]


def _entries(table: Table, today: date, answers: Answers, found: Findings) -> list[Entry]:
    if not table.rows:
        return []
    if table.derivatives:
        found.left_out += [
            Remark(table.sheet.where(number), "a future or an option") for number, _ in table.rows
        ]
        return []
    columns.assign(table, answers)
    if table.shape == "skip":
        found.left_out.append(Remark(table.sheet.label, "a table with no dates"))
        return []
    entries = RowReader(table, today, answers, found).read()
    days = [entry.trade.day for entry in entries]
    if days and days[0] > days[-1] and days == sorted(days, reverse=True):
        entries.reverse()
    return entries


def _batch(part: list[Entry]) -> object:
    """A sheet may overlap another, and holdings the trades beside them. A JSON file's lists are one whole."""
    table = part[0].table
    return table and (table.shape == "holdings", "" if table.sheet.is_json else table.sheet.name)


def _without_repeats(parts: list[list[Entry]], found: Findings) -> list[list[Entry]]:
    """Drops a sheet, such as "Combined", that has nothing but what the other sheets have."""
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts
    counts = [
        Counter((e.trade.day, e.trade.instrument, e.trade[3:6], e.trade.folio, e.ref, e.line) for e in part)
        for part in parts
    ]
    total: Counter[object] = Counter()
    for count in counts:
        total.update(count)
    repeats = set()
    for index in sorted(range(len(parts)), key=lambda index: (-len(parts[index]), -index)):
        if all(total[key] >= 2 * times for key, times in counts[index].items()):
            total.subtract(counts[index])
            repeats.add(index)
            table = parts[index][0].table
            found.left_out.append(Remark(table.sheet.label if table else "", "it repeats the other sheets"))
    return [part for index, part in enumerate(parts) if index not in repeats]
