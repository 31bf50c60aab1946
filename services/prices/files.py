"""Fetching and storing the exchanges' daily files and AMFI's NAVs."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from ebenezer.ledger.identity import SME, family
from ebenezer.runtime.database import Connection, Queries
from ebenezer.runtime.step_store import columns
from ebenezer.sources import amfi, bse, indices, nse
from ebenezer.sources.bhavcopy import Quote
from ebenezer.sources.errors import Unreadable
from ebenezer.words import day_in_words
from services.prices import bulk, store
from services.prices.days import KEPT, backwards
from services.prices.work import Done, Work

# A liquid fund's NAV can be dated to the end of a long weekend. Anything later is a mistake.
AHEAD = timedelta(days=7)
SME_SERIES = dict.fromkeys(("SM", "ST", "SZ"), SME)


class Daily(NamedTuple):
    """A source with one file for each market day."""

    source: str
    label: str
    first_day: date
    # Fetches and stores a day's file, and says how many prices it had. Raises `NoFile`.
    load: Callable[[Work, date], Awaitable[int]]


async def _tracked(db: Queries) -> set[str]:
    return {row["instrument"] for row in await db.fetch(store.TRACKED)}


async def _tracked_since(db: Connection, tracked: set[str] | None) -> bool:
    """Whether an import came while an old file was being thinned to `tracked`. It must then be read again."""
    return tracked is not None and not await _tracked(db) <= tracked


async def _save_quotes(work: Work, source: str, day: date, quotes: Sequence[Quote]) -> int:
    step = work.step
    tracked = await _tracked(step.db) if day < work.today - KEPT else None
    kept = quotes if tracked is None else [quote for quote in quotes if family(quote.isin) in tracked]
    batch = await asyncio.to_thread(bulk.Batch.of, source, ((q.isin, day, q.close) for q in kept))
    listed = (
        (q.isin, q.symbol, q.code if source == "bse" else SME_SERIES.get(q.series), q.name) for q in quotes
    )
    new = await bulk.new_listings(step.db, source, listed)
    async with step.transaction() as db:
        await bulk.save(db, batch, new, day)
        await store.note_change(db, day)  # The history may now start earlier.
        if await _tracked_since(db, tracked):
            return len(quotes)
        complete = await db.fetchval(store.MARK_EXCHANGE_FILE, source, day, len(quotes), work.today)
    if not complete:
        raise Unreadable(
            source.upper(), f"the file for {day_in_words(day)} looks cut, with {len(quotes):,} closes"
        )
    return len(quotes)


async def _load_nse(work: Work, day: date) -> int:
    return await _save_quotes(work, "nse", day, await nse.closes(work.web, day))


async def _load_bse(work: Work, day: date) -> int:
    return await _save_quotes(work, "bse", day, await bse.closes(work.web, day))


async def _load_indices(work: Work, day: date) -> int:
    levels = await indices.closes(work.web, day)
    async with work.step.transaction() as db:
        await store.lock(db)
        await db.execute(store.SAVE_LEVELS, *columns(levels, 3))
        await db.execute(store.MARK_DAYS, "indices", [day], [len(levels)], work.today)
    return len(levels)


DAILY = (
    Daily("nse", "NSE", nse.FIRST_DAY, _load_nse),
    Daily("bse", "BSE", bse.FIRST_DAY, _load_bse),
    Daily("indices", "NSE indices", date(2012, 2, 21), _load_indices),
)


def _nav_batch(navs: Sequence[amfi.Nav], tracked: Collection[str], today: date) -> bulk.Batch:
    oldest, newest = today - KEPT, today + AHEAD
    return bulk.Batch.of(
        "amfi",
        ((n.isin, n.day, n.nav) for n in navs if n.day <= newest and (n.day >= oldest or n.isin in tracked)),
    )


async def load_latest_navs(work: Work) -> Done:
    navs = await amfi.latest(work.web)
    tracked = await _tracked(work.step.db)
    new, batch = await asyncio.gather(
        bulk.new_listings(work.step.db, "amfi", ((n.isin, None, n.code, n.name) for n in navs)),
        asyncio.to_thread(_nav_batch, navs, tracked, work.today),
    )
    async with work.step.transaction() as db:
        await bulk.save(db, batch, new, work.today)
    return Done(f"AMFI, {len(navs):,} NAVs")


async def load_past_navs(work: Work, first: date, last: date) -> None:
    tracked = await _tracked(work.step.db)
    navs = await amfi.history(work.web, first, last, tracked if last < work.today - KEPT else None)
    batch = await asyncio.to_thread(_nav_batch, navs, tracked, work.today)
    counts, days = Counter(nav.day for nav in navs), list(backwards(last, first))
    async with work.step.transaction() as db:
        await bulk.save(db, batch)
        if first < work.today - KEPT and await _tracked_since(db, tracked):
            return
        # With only some funds read, a day that gave nothing may yet hold others' NAVs.
        least = int(last < work.today - KEPT)
        await db.execute(store.MARK_DAYS, "amfi", days, [counts[day] or least for day in days], work.today)
