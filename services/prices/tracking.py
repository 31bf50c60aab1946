"""What everybody's books name: matched to ISINs, and kept from being dropped."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from operator import itemgetter
from typing import NamedTuple, TypeVar

from asyncpg import Record

from ebenezer.figures.market import load_identities
from ebenezer.figures.store import SYMBOL_CHANGES
from ebenezer.ledger.identity import ISIN, Board, Identity, Listing, Named, Symbols, family
from ebenezer.ledger.importing.matching import Directory
from ebenezer.runtime.jobs import Step
from ebenezer.runtime.step_store import columns
from services.prices import store
from services.prices.days import KEPT
from services.prices.work import done_today

Key = TypeVar("Key")

LISTED_KINDS = ("share", "fund", "bond")
DROPPED_FEED = "dropped"


class InBooks(NamedTuple):
    symbol: str | None
    since: date


async def named_in_books(step: Step, kind: str | None = None) -> dict[Named, InBooks]:
    rows = await step.db.fetch(store.NAMED_IN_BOOKS, kind)
    return {Named(*row[:3]): InBooks(*row[3:]) for row in rows}


async def _identified(step: Step, books: Mapping[Named, InBooks]) -> list[tuple[Identity, date]]:
    """The securities among them, each with the first day that it was held."""
    symbols = {named: held.symbol for named, held in books.items() if named.kind in LISTED_KINDS}
    identities = await load_identities(step.db, symbols)
    return [(identity, books[named].since) for named, identity in identities.items()]


def earliest(dated: Iterable[tuple[Key, date]]) -> dict[Key, date]:
    return dict(sorted(dated, key=itemgetter(1), reverse=True))


async def track(step: Step, books: Mapping[Named, InBooks]) -> dict[Board, date]:
    """Keep these instruments' closes from now on, and ask again for those already dropped.

    Answers with the boards that they trade on, and the first day that anyone held something on each.
    """
    held = await _identified(step, books)
    wanted = earliest((family(isin), since) for identity, since in held for isin in identity.instruments)
    async with step.transaction() as db:
        await store.lock(db)
        had = {row[0]: row[1] for row in await db.fetch(store.TRACKED)}
        if longer := {key: since for key, since in wanted.items() if since < had.get(key, date.max)}:
            await db.execute(store.TRACK, list(longer), list(longer.values()))
            await db.execute(store.ASK_AGAIN, list(longer), list(longer.values()), step.today - KEPT)
        if new := [since for key, since in longer.items() if key not in had]:
            # Its closes changed unnoticed while it was not tracked.
            await store.note_change(db, min(new))
    return earliest((identity.board, since) for identity, since in held if identity.listed_as)


async def drop_old_closes(step: Step) -> None:
    """Once a day, since it reads every close."""
    if await done_today(step, DROPPED_FEED):
        return
    # Read afresh and in this order, so that nothing imported while the job ran is let go.
    had = {row[0] for row in await step.db.fetch(store.TRACKED)}
    held = await _identified(step, await named_in_books(step))
    gone = had - {family(isin) for identity, _ in held for isin in identity.instruments}
    async with step.transaction() as db:
        await store.lock(db)
        await db.execute(store.UNTRACK, list(gone))
        await db.execute(store.DROP_OLD_CLOSES, step.today - KEPT)
        await db.execute(store.EXTEND_SPAN, DROPPED_FEED, step.today, step.today)


async def match(step: Step, books: Mapping[Named, InBooks]) -> None:
    """Find the ISINs of tickers, codes and names that were imported before the lists could tell."""
    vague = [named for named in books if named.kind in LISTED_KINDS and not ISIN.fullmatch(named.instrument)]
    if vague:
        listings, changes = await step.db.fetch(store.ALL_LISTINGS), await step.db.fetch(SYMBOL_CHANGES)
        await save_matches(step, await asyncio.to_thread(_matches, vague, listings, changes))


def _matches(
    vague: Sequence[Named], listings: Sequence[Record], changes: Sequence[Record]
) -> dict[tuple[str, str], str]:
    symbols = Symbols(map(tuple, changes))
    directory = Directory(map(Listing._make, listings))
    matches: dict[tuple[str, str], str] = {}
    for kind, instrument, *_ in vague:
        isin = directory.find(kind, instrument) or directory.find(kind, symbols.latest(instrument))
        if isin:
            matches[kind, instrument] = isin
    return matches


async def save_matches(step: Step, matches: Mapping[tuple[str, str], str]) -> None:
    async with step.transaction() as db:
        await store.lock(db)
        rows = [(*named, target) for named, target in matches.items()]
        if await db.fetch(store.SAVE_MATCHES, *columns(rows, 3)):
            await store.note_change(db, date.min)
