"""A whole upload, as entries and balances; or the reasons why not."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import chain, groupby

from ebenezer.ledger.importing import columns, files, statements, tables, values
from ebenezer.ledger.importing.files import Sheet
from ebenezer.ledger.importing.instruments import LeftOut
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
from ebenezer.ledger.importing.vocabulary import DATES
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
        wanted = [table for table in of_file if _assigned(table, answers, found)]
        if len(wanted) > 1:
            shown = values.shown_orders(cell for table in wanted for cell in table.cells(*DATES))
            for table in wanted:
                table.day_first = set(shown) == {"dmy"}
        parts = [_entries(table, today, answers, found) for table in wanted]
        parts = _without_summaries(_without_repeats(parts, found), found)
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
        table.number, table.alone = number, len(known) == 1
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


def _assigned(table: Table, answers: Answers, found: Findings) -> bool:
    if not table.rows:
        return False
    if table.section == "derivatives":
        found.left_out += [
            Remark(table.sheet.where(number), "a future or an option") for number, _ in table.rows
        ]
        return False
    try:
        columns.assign(table, answers)
    except LeftOut as reason:
        found.left_out.append(Remark(table.sheet.label, str(reason)))
        return False
    # A broker's file has many columns that say nothing; one that the user added was meant to be read.
    if table.has("kind") and (unread := [label for n, label in table.unread().items() if table.column(n)]):
        found.notes.append(f"These columns were not read: {', '.join(unread[:10])}.")
    return True


def _entries(table: Table, today: date, answers: Answers, found: Findings) -> list[Entry]:
    entries = RowReader(table, today, answers, found).read()
    days = [entry.trade.day for entry in entries]
    stated = {(e.trade.instrument, e.trade.folio, e.trade.day) for e in entries if table.shape == "holdings"}
    if len(stated) > len({each[:2] for each in stated}):
        latest = max(days)  # The same holdings on several days.
        found.left_out += [
            Remark(e.where, f"the file also states {latest}") for e in entries if e.trade.day < latest
        ]
        return [entry for entry in entries if entry.trade.day == latest]
    if days and days[0] > days[-1] and days == sorted(days, reverse=True):
        entries.reverse()
    return entries


def _batch(part: list[Entry]) -> object:
    """A sheet may overlap another, and holdings the trades beside them.

    A JSON file's lists are one whole, and so are lots, whether sold or held.
    """
    table = part[0].table
    if not table or table.sheet.is_json or table.has("buy_date"):
        return table and table.shape == "holdings"
    return table.shape == "holdings", table.sheet.name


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


def _without_summaries(parts: list[list[Entry]], found: Findings) -> list[list[Entry]]:
    """Drops a table of holdings that are just what the file's trades add up to."""
    holdings = {
        index: table
        for index, part in enumerate(parts)
        if (table := part[0].table) and table.shape == "holdings"
    }
    net: defaultdict[str, Decimal] = defaultdict(Decimal)
    for index, part in enumerate(parts if holdings else ()):
        for entry in () if index in holdings else part:
            net[entry.trade.instrument] += statements.signed(entry.trade)
    summaries = [n for n in holdings if all(net[e.trade.instrument] == e.trade.quantity for e in parts[n])]
    found.left_out += [Remark(holdings[n].sheet.label, "it sums up the file's trades") for n in summaries]
    return [part for index, part in enumerate(parts) if index not in summaries]
