"""The `prices` job: every source's latest prices, side by side."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from ebenezer.runtime.jobs import Outcome, Passing, Permanent, Step
from ebenezer.sources import metals
from ebenezer.sources.days import RECENT
from ebenezer.sources.errors import NoFile, SourceError, Unavailable
from ebenezer.sources.fetcher import Fetcher
from ebenezer.words import day_in_words
from services.prices import bulk, coins, files, reference, store, tracking
from services.prices.days import Fetched, Record, backwards
from services.prices.work import Done, Work, outcome_of, side_by_side

# An older rate is no measure of whether a new one is in scale.
COMPARABLE = timedelta(days=30)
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
            reference.load_actions(work, "equities", since),
        )
        if not any(isinstance(result, Done) and result.answered for result in results):
            raise _no_answer([result for result in results if isinstance(result, SourceError)])
        await tracking.match(step, books)
        # Only the files just read can tell which other boards anyone's holdings are on.
        boards = await tracking.track(step, books)
        boards.pop("equities", None)
        results += await side_by_side(*(reference.load_actions(work, *held) for held in boards.items()))
        results += _behind(await work.fetched(), results)
    await tracking.drop_old_closes(step)
    return outcome_of(results, "")


def _behind(record: Record, results: Sequence[Done | SourceError]) -> list[Done | SourceError]:
    """A source's "no file" is a fault on a day for which another has one."""
    newest = {
        label: max(
            (day for day, was in record[source].items() if was.prices and was.complete), default=date.min
        )
        for source, label, *_ in files.DAILY
    }
    traded = max(newest.values())
    failed = {result.source for result in results if isinstance(result, SourceError)}
    return [
        NoFile(label, f"no file for {day_in_words(traded)}, though the market was open")
        for label, day in newest.items()
        if day < traded and label not in failed
    ]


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
                return Done(f"{daily.label} of {day_in_words(day)}, already stored", answered=False)
            continue
        try:
            count = await daily.load(work, day)
        except NoFile:
            continue
        return Done(f"{daily.label} of {day_in_words(day)}, {count:,} closes")
    raise NoFile(daily.label, f"no file in the last {LOOK_BACK.days} days")


async def _load_metals(work: Work) -> Done:
    stored = await work.step.db.fetch(store.LAST_RATES, work.today)
    last = {row["metal"]: row["price"] for row in stored if work.today - row["day"] <= COMPARABLE}
    rates = await metals.rates(work.web, work.today, last)
    # A retail price sits some percent higher, and beside a recent rate that would show as a gain.
    recent = {row["metal"] for row in stored if work.today - row["day"] <= RECENT}
    rates = [rate for rate in rates if rate.source != metals.MMTC.name or rate.metal not in recent]
    first = {row["metal"]: row["first_day"] for row in stored}
    batch = bulk.Batch.of("metals", [(rate.metal.upper(), rate.day, rate.per_gram) for rate in rates])
    async with work.step.transaction() as db:
        await bulk.save(db, batch)
        if any(rate.day < first.get(rate.metal, date.max) for rate in rates):
            await store.note_change(db, date.min)  # The first rate values all the days before it.
    sources = {rate.metal: rate.source for rate in rates}
    warnings = [
        f"{metal} is from {sources[metal]}, as IBJA gave no rate" if metal in sources else f"no {metal} rate"
        for metal in metals.QUOTED_GRAMS
        if sources.get(metal) != metals.IBJA.name
    ]
    return Done(" and ".join(sources), f"{metals.NAME}: {'; '.join(warnings)}" if warnings else "")
