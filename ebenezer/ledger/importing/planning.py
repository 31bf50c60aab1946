"""What an import would change, worked out from the file, the books and the lists."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

from ebenezer.ledger.importing.matching import Directory, Matcher, lacks_isin, name_of
from ebenezer.ledger.importing.merging import Books
from ebenezer.ledger.importing.outcome import Answers
from ebenezer.ledger.importing.reader import Reading, read
from ebenezer.ledger.importing.rows import Entry


@dataclass(frozen=True)
class Plan:
    reading: Reading
    added: list[Entry]
    duplicates: int
    shared: list[int]  # Positions, among the stored entries, of those that the file holds too.


def plan(
    data: bytes, answers: Answers, today: date, stored: list[Entry], directory: Callable[[], Directory]
) -> Plan:
    """`directory` is called only if something has no ISIN."""
    reading = read(data, today=today, answers=answers)
    batches, notes = reading.batches, reading.notes
    theirs, ours = [entry.trade for entry in reading.entries], [entry.trade for entry in stored]
    wanted = list(dict.fromkeys(name_of(trade) for trade in theirs if lacks_isin(trade)))
    waiting = {name_of(trade) for trade in ours if lacks_isin(trade)}
    if wanted or waiting:
        matcher = Matcher(directory(), theirs + ours)
        # What the books keep as written is not asked about again.
        isins = {name: isin for name in waiting if (isin := matcher.find(name))}
        isins |= matcher.match([name for name in wanted if name not in waiting], answers)

        def matched(entry: Entry) -> Entry:
            isin = isins.get(name_of(entry.trade))
            return entry._replace(trade=entry.trade._replace(instrument=isin)) if isin else entry

        batches, stored = [list(map(matched, batch)) for batch in batches], list(map(matched, stored))
        if kept := list(dict.fromkeys(name[3] or name[1] for name in wanted if name not in isins)):
            notes = [*notes, _kept_note(kept, has_lists=bool(matcher.directory.listings))]
    books = Books(list(stored), len(stored))
    for batch in batches:
        books.merge(batch, answers)
    return Plan(
        replace(reading, left_out=reading.left_out + books.left_out, notes=notes),
        books.entries[books.stored :],
        books.duplicates,
        sorted(position for position in books.shared if position < books.stored),
    )


def _kept_note(names: list[str], *, has_lists: bool) -> str:
    some = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
    if has_lists:
        return f"Not in the exchanges' or AMFI's lists: {some}. They count at cost until they are matched."
    return f"No ISIN is given for {some}. They are matched once the first prices have been fetched."
