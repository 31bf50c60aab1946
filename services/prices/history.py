"""The `benchmark` job: what is missing of the past. Each file is saved as it comes, so a stop loses nothing.

No source can fail this step: today's prices are in, and the snapshot should not wait for last month's.
"""

from collections.abc import Sequence
from datetime import date, timedelta

from ebenezer.figures.market import load_span
from ebenezer.figures.read import index_key
from ebenezer.ledger.returns import SHUT
from ebenezer.runtime.jobs import Outcome, Step
from ebenezer.runtime.step_store import columns
from ebenezer.sources import amfi, indices
from ebenezer.sources.errors import NoFile, SourceError
from ebenezer.sources.fetcher import Fetcher
from ebenezer.words import counted
from services.prices import coins, days, files, store, tracking
from services.prices.days import DAY
from services.prices.work import NOTHING, Done, Work, outcome_of, side_by_side

# One bad file should not hide the others, but a source that keeps refusing is left in peace.
FAULTS_IN_A_ROW = 3
ONE_REQUEST = timedelta(days=364)
FIRST_LEVEL = date(1990, 7, 3)


async def run(step: Step) -> Outcome:
    books = await tracking.named_in_books(step)
    await tracking.track(step, books)
    has_funds = any(row["instrument"].startswith("INF") for row in await step.db.fetch(store.TRACKED))
    async with Fetcher(step.settings.sources_url) as web:
        work, today = Work(step, web), step.today
        fetched = await work.fetched()
        # Back to the first file ever stored, which covers any downtime since.
        first = min(
            [today - step.settings.backfill_days * DAY, *(day for of in fetched.values() for day in of)]
        )
        absent: dict[str, list[date]] = {daily.source: [] for daily in files.DAILY}
        results = await side_by_side(
            *(
                _load_days(
                    work,
                    daily,
                    days.missing(fetched[daily.source], max(first, daily.first_day), today),
                    absent[daily.source],
                )
                for daily in files.DAILY
            ),
            _load_navs(work, days.missing_navs(fetched["amfi"], first, today) if has_funds else []),
            coins.load_past(work, books, first),
        )
        fetched = await work.fetched()
        async with step.transaction() as db:
            for source, asked in absent.items():
                closed = days.never_coming(source, asked, fetched, today)
                await db.execute(store.MARK_DAYS, source, closed, [0] * len(closed), today)
        used = await step.db.fetch(store.BENCHMARKS)
        since = tracking.earliest((index_key(name), day) for name, day in used if day and day <= today)
        results += await side_by_side(*(_load_index(work, name, day) for name, day in since.items()))
    # An older file may have listed something that the latest did not.
    if any(isinstance(result, Done) and result.answered for result in results):
        await tracking.match(step, books)
        await tracking.track(step, books)
    return outcome_of(results, "Nothing was missing")


async def _load_days(work: Work, daily: files.Daily, missing: Sequence[date], absent: list[date]) -> Done:
    saved, in_a_row, warning = 0, 0, ""
    for day in missing:
        try:
            await daily.load(work, day)
            saved, in_a_row = saved + 1, 0
        except NoFile:
            absent.append(day)
        except SourceError as fault:
            in_a_row, warning = in_a_row + 1, warning or str(fault)
            if in_a_row == FAULTS_IN_A_ROW:
                break
    return Done(f"{daily.label}, {counted(saved, 'day')}" if saved else "", warning, answered=bool(saved))


async def _load_navs(work: Work, missing: Sequence[date]) -> Done:
    for first, last in days.runs(missing, amfi.WINDOW):
        await files.load_past_navs(work, first, last)
    return Done(f"AMFI, {counted(len(missing), 'day')}") if missing else NOTHING


async def _load_index(work: Work, name: str, since: date) -> Done:
    """A year at a time, outwards from what is stored, so that the stored span never has a hole."""
    feed, db, today = f"index:{name}", work.step.db, work.today
    wanted = max(since - SHUT, FIRST_LEVEL)
    saved = 0

    async def load(first: date, last: date) -> None:
        nonlocal saved
        levels = await indices.history(work.web, name, first, last)
        saved += len(levels)
        # The last days' levels may simply not be out yet.
        settled = min(last, max([today - SHUT, first, *(level.day for level in levels)]))
        async with work.step.transaction() as writing:
            await store.lock(writing)
            await writing.execute(store.SAVE_LEVELS, *columns(levels, 3))
            await writing.execute(store.EXTEND_SPAN, feed, first, settled)

    span = await load_span(db, feed)
    if span and (hole := await db.fetchval(store.FIRST_DAY_WITHOUT_LEVEL, name, span[1] + DAY, today - DAY)):
        await load(hole, today)
    first = span[0] if span else today + DAY
    while first > wanted:
        last = first - DAY
        await load(first := max(last - ONE_REQUEST, wanted), last)
    return Done(f"{name}, {counted(saved, 'day')}", answered=False) if saved else NOTHING
