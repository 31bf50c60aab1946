"""The `prices` job: every source's latest prices, side by side."""

from collections.abc import Mapping
from datetime import date, timedelta

from ebenezer.runtime.jobs import Outcome, Passing, Permanent, Step
from ebenezer.sources import metals
from ebenezer.sources.errors import NoFile, SourceError, Unavailable
from ebenezer.sources.fetcher import Fetcher
from ebenezer.sources.reading import spoken
from services.prices import bulk, coins, files, reference, store, tracking
from services.prices.days import Fetched, backwards
from services.prices.work import Done, Work, outcome_of, side_by_side

# Longer than the markets ever stay shut.
LOOK_BACK = timedelta(days=10)


async def run(step: Step) -> Outcome:
    books = await tracking.named_in_books(step)
    await tracking.track(step, books)
    since = min(
        (held.since for named, held in books.items() if named.kind in ("share", "fund")), default=None
    )
    async with Fetcher(step.settings.sources_url) as web:
        work = Work(step, web)
        fetched = await work.fetched()
        results = await side_by_side(
            *(_load_latest(work, daily, fetched[daily.source]) for daily in files.DAILY),
            files.load_latest_navs(work),
            _load_metals(work),
            coins.load_latest(work, books),
            reference.load_companies(work),
            reference.load_symbol_changes(work),
            reference.load_actions(work, since),
        )
    if not any(isinstance(result, Done) and result.answered for result in results):
        raise _no_answer([result for result in results if isinstance(result, SourceError)])
    await tracking.match(step, books)
    await tracking.track(step, books)
    await tracking.drop_old_closes(step)
    return outcome_of(results, "")


def _no_answer(faults: list[SourceError]) -> Exception:
    message = f"No source answered. {'; '.join(dict.fromkeys(map(str, faults)))}"
    if passing := [fault.retry_after or 0 for fault in faults if isinstance(fault, Unavailable)]:
        return Passing(message, retry_after=min(passing) or None)
    return Permanent(message)


async def _load_latest(work: Work, daily: files.Daily, fetched: Mapping[date, Fetched]) -> Done:
    for day in backwards(work.today, work.today - LOOK_BACK):
        if (was := fetched.get(day)) and was.complete:
            if was.prices:
                # "No file yet" proves little: it is also what BSE says when it is down.
                return Done(f"{daily.label} of {spoken(day)}, already stored", answered=False)
            continue
        try:
            count = await daily.load(work, day)
        except NoFile:
            continue
        return Done(f"{daily.label} of {spoken(day)}, {count:,} closes")
    raise NoFile(daily.label, f"no file in the last {LOOK_BACK.days} days")


async def _load_metals(work: Work) -> Done:
    last = {row[0]: row[1] for row in await work.step.db.fetch(store.LAST_RATES, work.today)}
    rates = await metals.rates(work.web, work.today, last)
    batch = bulk.Batch.of("metals", [(rate.metal.upper(), rate.day, rate.per_gram) for rate in rates])
    async with work.step.transaction() as db:
        await bulk.save_closes(db, batch)
    found = list(dict.fromkeys(rate.metal for rate in rates))
    lacking = [metal for metal in metals.QUOTED_GRAMS if metal not in found]
    return Done(" and ".join(found), f"{metals.NAME}: no source has a {lacking[0]} rate" if lacking else "")
