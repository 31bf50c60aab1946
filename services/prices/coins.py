"""Coin prices, today's and past."""

from collections.abc import Mapping
from datetime import date

from ebenezer.figures.market import load_span
from ebenezer.ledger.identity import Named, coin
from ebenezer.runtime.jobs import Outcome, Skipped, Step
from ebenezer.sources import coingecko
from ebenezer.sources.errors import NoFile, SourceError
from ebenezer.sources.fetcher import Fetcher
from ebenezer.timetable.zones import market_day
from ebenezer.words import counted
from services.prices import bulk, store
from services.prices.days import DAY, backwards
from services.prices.tracking import InBooks, earliest, named_in_books, save_matches
from services.prices.work import NOTHING, Done, Work, done_today, outcome_of


async def run(step: Step) -> Outcome:
    if not (books := await named_in_books(step, "coin")):
        return Skipped("Nobody holds a coin")
    async with Fetcher(step.settings.sources_url) as web:
        return outcome_of([await load_latest(Work(step, web), books)], "")


def _key(work: Work) -> str | None:
    key = work.step.settings.coingecko_key
    return key.get_secret_value() if key else None


async def _ids(work: Work, books: Mapping[Named, InBooks]) -> dict[Named, str | None]:
    known = {row[0]: row[1] for row in await work.step.db.fetch(store.COIN_MATCHES)}
    return {named: named.coin_id or known.get(named.instrument) for named in books if named.kind == "coin"}


async def _look_up(work: Work, ticker: str) -> bool:
    """Says whether CoinGecko was asked. A ticker that it does not know is tried once a day."""
    if await done_today(work.step, f"ticker:{ticker}"):
        return False
    if found := await coingecko.find(work.web, ticker, _key(work)):
        await save_matches(work.step, {("coin", ticker): found.id})
    else:
        await work.extend_span(f"ticker:{ticker}", work.today, work.today)
    return True


async def load_latest(work: Work, books: Mapping[Named, InBooks]) -> Done:
    if not (ids := await _ids(work, books)):
        return NOTHING
    answered, fault = False, None
    try:
        for ticker in sorted({named.instrument for named, coin_id in ids.items() if not coin_id}):
            answered |= await _look_up(work, ticker)
    except SourceError as error:
        fault = error  # The coins that are already known are still worth pricing.
    ids = await _ids(work, books)
    wanted = sorted(set(filter(None, ids.values())))
    if fault and not wanted:
        raise fault
    prices = await coingecko.prices(work.web, wanted, _key(work)) if wanted else {}
    closes = [
        (coin(coin_id), min(market_day(at), work.today) if at else work.today, price)
        for coin_id, (price, at) in prices.items()
    ]
    async with work.step.transaction() as db:
        await bulk.save(db, bulk.Batch.of("coins", closes))
    # Everybody can read a shared step's message, so it names nobody's coins.
    unpriced = len({named.instrument for named, coin_id in ids.items() if coin_id not in prices})
    warning = (
        str(fault) if fault else f"CoinGecko: no price for {unpriced:,} of the coins" if unpriced else ""
    )
    return Done(f"CoinGecko, {counted(len(prices), 'price')}", warning, answered or bool(wanted))


async def load_past(work: Work, books: Mapping[Named, InBooks], first: date) -> Done:
    ids = await _ids(work, books)
    since = earliest((coin_id, max(books[named].since, first)) for named, coin_id in ids.items() if coin_id)
    asked = [await _fill(work, coin_id, day) for coin_id, day in sorted(since.items())]
    return Done(f"CoinGecko, the past of {counted(sum(asked), 'coin')}") if any(asked) else NOTHING


async def _fill(work: Work, coin_id: str, first: date) -> bool:
    name, yesterday = coin(coin_id), work.today - DAY
    stored = {row["day"] for row in await work.step.db.fetch(store.COIN_DAYS, name, first)}
    asked = await load_span(work.step.db, name) or (date.max, date.min)
    missing = {day for day in backwards(yesterday, first) if not asked[0] <= day <= asked[1]} - stored
    if not missing:
        return False
    try:
        history = await coingecko.history(work.web, coin_id, (work.today - min(missing)).days + 1, _key(work))
    except NoFile:
        history = []
    closes = {day: (name, day, price) for day, price in history if day in missing}
    async with work.step.transaction() as db:
        await bulk.save(db, bulk.Batch.of("coins", closes.values()))
        await db.execute(store.EXTEND_SPAN, name, first, yesterday)
    return True
