"""Loads what the market has to say about the securities in some books."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

from asyncpg import Record

from ebenezer.figures import store
from ebenezer.ledger.identity import (
    ISIN,
    Board,
    Identity,
    Listing,
    Named,
    Symbols,
    family,
    identify,
    is_equity,
)
from ebenezer.ledger.securities import BANDED, Action, Close, Security, choose
from ebenezer.runtime.database import Queries

# Enough closes to find the last two market days, past a liquid fund's weekend.
CLOSES_BEFORE = 4


def actions_feed(board: Board) -> str:
    return f"actions:{board}"


async def load_span(db: Queries, feed: str) -> tuple[date, date] | None:
    row = await db.fetchrow(store.SPAN, feed)
    return (row[0], row[1]) if row else None


async def load_identities(db: Queries, names: Mapping[Named, str | None]) -> dict[Named, Identity]:
    matches = {}
    if vague := {named[:2] for named in names if not ISIN.fullmatch(named.instrument)}:
        rows = await db.fetch(store.MATCHES, *zip(*vague, strict=True))
        matches = {(kind, instrument): target for kind, instrument, target in rows}
    isins = filter(ISIN.fullmatch, [*(named.instrument for named in names), *matches.values()])
    etfs = [symbol for named, symbol in names.items() if symbol and named.instrument.startswith("INF")]
    rows = await db.fetch(store.LISTINGS, list({family(isin) for isin in isins}), etfs)
    return await asyncio.to_thread(identify, names, matches, map(Listing._make, rows))


async def load_securities(
    db: Queries, names: Mapping[Named, str | None], since: date, today: date, with_history: Collection[Named]
) -> dict[Named, Security]:
    """Securities that can be valued on any day from `since`; those `with_history`, on any day at all."""
    identities = await load_identities(db, names)
    unique: dict[str, Identity] = {identity.key: identity for identity in identities.values()}
    actions = await _load_actions(db, {i.listed_as for i in unique.values() if i.listed_as}, today)
    feeds = {actions_feed(identity.board): identity.board for identity in unique.values()}
    checked = {feeds[feed]: (first, last) for feed, first, last in await db.fetch(store.SPANS, list(feeds))}
    nse_days = set(await db.fetchval(store.NSE_DAYS, today) or ())

    # A break can lie wherever actions went unchecked, and BSE stands in on the evidence of NSE's last file.
    recent = dict.fromkeys(feeds.values(), date.min)
    for board, (_, last) in checked.items():
        unchecked = min(since, last)
        recent[board] = max((day for day in nse_days if day <= unchecked), default=unchecked)
    whole = {
        identity.key
        for named, identity in identities.items()
        if named in with_history or _may_have_changed_units(named, identity, actions)
    }
    asked = [
        (
            instrument,
            source,
            date.min if key in whole else recent[identity.board] if identity.listed_as else since,
        )
        for key, identity in unique.items()
        for instrument in identity.instruments
        for source in _sources_of(instrument)
    ]
    rows = await db.fetch(store.CLOSES, *zip(*asked, strict=True), today, CLOSES_BEFORE) if asked else []

    def build() -> dict[Named, Security]:
        closes: dict[str, list[Record]] = defaultdict(list)
        for row in rows:
            closes[row["instrument"]].append(row)
        securities = {
            key: Security(
                identity,
                choose(_by_source([row for one in identity.instruments for row in closes[one]]), nse_days),
                actions.get(identity.listed_as or "", ()),
                checked.get(identity.board),
            )
            for key, identity in unique.items()
        }
        return {named: securities[identity.key] for named, identity in identities.items()}

    return await asyncio.to_thread(build)


def _may_have_changed_units(named: Named, identity: Identity, actions: Mapping[str, list[Action]]) -> bool:
    if not identity.instruments or not is_equity(identity.instruments[0]):
        return False
    return (
        len(identity.instruments) > 1
        or (named.instrument not in identity.instruments and bool(ISIN.fullmatch(named.instrument)))
        or identity.board in BANDED
        or any(action.kind != "flag" for action in actions.get(identity.listed_as or "", ()))
    )


def _sources_of(instrument: str) -> tuple[str, ...]:
    if not ISIN.fullmatch(instrument):
        return ("metals",) if instrument in ("GOLD", "SILVER") else ("coins",)
    return ("nse", "bse", "amfi") if instrument.startswith("INF") else ("nse", "bse")


def _by_source(rows: Sequence[Record]) -> dict[str, dict[date, Close]]:
    """Where an old and a new ISIN both have a close on one day, the one that began later wins."""
    by_source: dict[str, dict[date, Close]] = defaultdict(dict)
    for instrument, source, days, prices in sorted(rows, key=lambda row: min(row["days"])):
        closes = by_source[source]
        for day, price in zip(days, prices, strict=True):
            closes[day] = Close(day, Decimal(price), source, instrument)
    return by_source


async def _load_actions(db: Queries, wanted: set[str], today: date) -> dict[str, list[Action]]:
    """Each symbol's actions, those listed under its earlier symbols too."""
    if not wanted:
        return {}
    symbols = Symbols(map(tuple, await db.fetch(store.SYMBOL_CHANGES_BEHIND, list(wanted))))
    aliases = [alias for symbol in wanted for alias in symbols.all_of(symbol)]
    found: dict[str, dict[tuple[object, ...], Action]] = defaultdict(dict)
    for symbol, ex_date, kind, factor, subject in await db.fetch(store.ACTIONS, aliases, today):
        # On the day before, because a change of symbol can share its date with the action.
        now = symbols.latest(symbol, ex_date - timedelta(days=1))
        same = (ex_date, kind, subject if kind == "flag" else None)
        found[now if now in wanted else symbol][same] = Action(ex_date, kind, Fraction(factor), subject)
    return {symbol: list(actions.values()) for symbol, actions in found.items()}
