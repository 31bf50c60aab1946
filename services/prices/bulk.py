"""Storing closes and listings by the thousand: COPY where nothing can collide, else only what differs."""

import asyncio
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from ebenezer.runtime.database import Connection, Queries
from ebenezer.runtime.step_store import columns
from services.prices.store import IS_TRACKED, lock, note_change

# Always taken before the market's lock, never after.
_LOCK_SOURCE = "SELECT pg_advisory_xact_lock(hashtext('ebenezer.market.' || $1))"

# As one text, which is several times quicker to fetch and compare than as many rows.
_LISTINGS_OF = """
    SELECT string_agg(concat(isin, '|', symbol, '|', code, '|', name), E'\\n') FROM listings WHERE source = $1
"""

# Answers whether a symbol is new to something in the books, which can bring old actions to bear on it.
_SAVE_LISTINGS = f"""
    WITH saved AS (
        INSERT INTO listings (isin, source, symbol, code, name, seen_on)
        SELECT isin, $1, symbol, code, name, $2
        FROM unnest($3::text[], $4::text[], $5::text[], $6::text[]) AS listed (isin, symbol, code, name)
        ON CONFLICT (isin, source) DO UPDATE
        SET symbol = excluded.symbol, code = excluded.code, name = excluded.name, seen_on = $2
        WHERE listings.seen_on <= $2
        RETURNING isin, symbol
    )
    SELECT EXISTS (
        SELECT FROM saved WHERE symbol IS NOT NULL AND {IS_TRACKED.format("saved.isin")}
            AND $1 <> ALL(ARRAY(SELECT source FROM listings WHERE symbol = saved.symbol))
    )
"""

_NEW_DAYS = "INSERT INTO priced_days SELECT $1, unnest($2::date[]) ON CONFLICT DO NOTHING RETURNING day"

_MERGE_CLOSES = f"""
    WITH saved AS (
        INSERT INTO closes (instrument, source, day, price)
        SELECT instrument, $1, day, price::numeric
        FROM unnest($2::date[], $3::text[], $4::text[]) AS given (day, instrument, price)
        WHERE price::numeric IS DISTINCT FROM (
            SELECT price FROM closes WHERE instrument = given.instrument AND source = $1 AND day = given.day
        )
        ON CONFLICT (instrument, source, day) DO UPDATE SET price = excluded.price
        RETURNING instrument, day
    )
    SELECT min(day) FROM saved WHERE $1 IN ('metals', 'coins') OR {IS_TRACKED.format("saved.instrument")}
"""

_HAS_LISTINGS = "SELECT EXISTS (SELECT FROM listings WHERE source = $1)"

Price = tuple[str, date, Decimal]
Listed = tuple[str, str | None, str | None, str]  # ISIN, symbol, code, name.


class Batch(NamedTuple):
    """One source's closes, ready to store. Making it is work for a thread."""

    source: str
    by_day: dict[date, list[str]]  # Each is an instrument, a tab and a price.

    @classmethod
    def of(cls, source: str, prices: Iterable[Price]) -> "Batch":
        by_day = defaultdict(list)
        for instrument, day, price in prices:
            by_day[day].append(f"{instrument}\t{price!s}")
        for lines in by_day.values():
            lines.sort()  # In the order of the index.
        return cls(source, by_day)


async def save(db: Connection, batch: Batch, listed: Sequence[Listed] = (), seen_on: date = date.min) -> None:
    """Store a source's closes, and the listings that `new_listings` found in its file of `seen_on`."""
    source, by_day = batch
    # Copied rows touch nothing that exists, so the sources copy side by side and take turns only afterwards.
    await db.execute(_LOCK_SOURCE, source)
    copied = await _copy_new_days(db, batch)
    first_listings = bool(listed) and not await db.fetchval(_HAS_LISTINGS, source)
    if first_listings:
        names = ("isin", "symbol", "code", "name", "source", "seen_on")
        await db.copy_records_to_table(
            "listings", records=[(*row, source, seen_on) for row in listed], columns=names
        )

    await lock(db)
    changed = list(copied)
    if first_listings or (listed and await db.fetchval(_SAVE_LISTINGS, source, seen_on, *columns(listed))):
        changed.append(date.min)
    if rest := [(day, *line.rsplit("\t", 1)) for day in by_day.keys() - copied for line in by_day[day]]:
        changed.append(await db.fetchval(_MERGE_CLOSES, source, *columns(rest)))
    await note_change(db, min(filter(None, changed), default=None))


async def _copy_new_days(db: Connection, batch: Batch) -> set[date]:
    source, by_day = batch
    new_days = [row[0] for row in await db.fetch(_NEW_DAYS, source, list(by_day))]
    # A coin's id is anybody's text, which COPY would read escapes in.
    copied = {day for day in new_days if len(by_day[day]) > 100 and source != "coins"}
    for day in copied:
        ending = f"\t{source}\t{day}\n"
        text = io.BytesIO((ending.join(by_day[day]) + ending).encode())
        await db.copy_to_table("closes", source=text, columns=("instrument", "price", "source", "day"))
    return copied


async def new_listings(db: Queries, source: str, listed: Iterable[Listed]) -> list[Listed]:
    """Those that are not stored as they are. From one day to the next there are hardly any."""
    stored: str = await db.fetchval(_LISTINGS_OF, source) or ""

    def compare() -> list[Listed]:
        lines = set(stored.split("\n"))
        return [row for row in listed if f"{row[0]}|{row[1] or ''}|{row[2] or ''}|{row[3]}" not in lines]

    return await asyncio.to_thread(compare)
