"""Every change to a portfolio's books, for the routes and the pages alike."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from weakref import WeakKeyDictionary

from ebenezer.ledger.importing import files
from ebenezer.ledger.importing.instruments import LeftOut, Naming, folio_of, identify
from ebenezer.ledger.importing.outcome import BadValue, Question, Refused, Remark
from ebenezer.ledger.importing.values import LARGEST, checked_day
from ebenezer.ledger.trades import Trade
from ebenezer.runtime.database import Connection, Database
from services.coordinator.books import apart, store, work
from services.coordinator.books.models import Balance, ImportRecord, ImportResult, NewTrade, TradeRecord
from services.coordinator.portfolios import books_changed
from services.coordinator.problems import Problem

# Up to here the work takes less time than starting a process would.
_LIGHT_BYTES = 128 * 1024
_LAST_ID = 2**63 - 1
_turns: WeakKeyDictionary[Database, asyncio.Semaphore] = WeakKeyDictionary()


def _heavy_turn(db: Database) -> asyncio.Semaphore:
    """One process at a time, so that a burst of uploads cannot take all the memory."""
    return _turns.setdefault(db, asyncio.Semaphore(1))


def _gone(portfolio_id: int) -> Problem:
    return Problem(404, f"there is no portfolio {portfolio_id}")


async def _load(db: Database, portfolio_id: int) -> work.Stored:
    if (stored := await store.load(db, portfolio_id)) is None:
        raise _gone(portfolio_id)
    return stored


async def _lock(db: Connection, portfolio_id: int) -> int:
    version: int | None = await db.fetchval(store.LOCK, portfolio_id)
    if version is None:
        raise _gone(portfolio_id)
    return version


async def _prepare(db: Database, data: bytes, answers: dict[str, str], stored: work.Stored) -> work.Prepared:
    if files.may_be_costly(data) or len(data) + len(stored.trades) + len(stored.balances) > _LIGHT_BYTES:
        async with _heavy_turn(db):
            return await apart.run(work.prepare, data, answers, stored, await store.listings(db))
    with suppress(work.ListsNeeded):
        return await asyncio.to_thread(work.prepare, data, answers, stored, None)
    return await asyncio.to_thread(work.prepare, data, answers, stored, await store.listings(db))


async def import_file(
    db: Database, portfolio_id: int, data: bytes, answers: Mapping[str, str], *, preview: bool = False
) -> ImportResult:
    files.check_size(len(data))
    while True:
        # No lock is held while the file is read. If the books change meanwhile, it is read again.
        stored = await _load(db, portfolio_id)
        prepared = await _prepare(db, data, dict(answers), stored)
        if preview:
            return ImportResult(**prepared.result)
        async with db.transaction() as changing:
            if await _lock(changing, portfolio_id) == stored.version:
                import_id = await store.save(changing, portfolio_id, prepared)
                if prepared.trades or prepared.balances:
                    await books_changed(changing, portfolio_id)
                return ImportResult(id=import_id, **prepared.result)


async def list_imports(
    db: Database, portfolio_id: int, limit: int, before: int | None = None
) -> list[ImportRecord]:
    return [ImportRecord(**row) for row in await db.fetch(store.IMPORTS, portfolio_id, limit, before)]


async def undo_import(db: Database, portfolio_id: int, import_id: int) -> int | None:
    """How many trades and balances went: those that no other import holds. None: no such import."""
    async with db.transaction() as changing:
        await _lock(changing, portfolio_id)
        removed = store.count(await changing.execute(store.UNDO_TRADES, portfolio_id, import_id))
        removed += store.count(await changing.execute(store.UNDO_BALANCES, portfolio_id, import_id))
        found = store.count(await changing.execute(store.DELETE_IMPORT, portfolio_id, import_id))
        if removed:
            await books_changed(changing, portfolio_id)
    return removed if found else None


async def list_trades(
    db: Database, portfolio_id: int, limit: int, before: tuple[date, int] | None = None
) -> list[TradeRecord]:
    rows = await db.fetch(store.TRADES, portfolio_id, limit, *(before or (date.max, _LAST_ID)))
    return [TradeRecord(**row) for row in rows]


def _trade(new: NewTrade, today: date) -> Trade:
    names = new.model_dump(include={"isin", "symbol", "name", "kind", "coin_id"}, exclude_none=True)
    what = identify(Naming(**names, karat=f"{new.karat:f}" if new.karat else ""))
    amount = new.quantity * (new.price or Decimal(0)) if new.amount is None else new.amount
    if amount >= LARGEST:
        raise BadValue(f"the amount {amount:f} is out of range")
    day, folio = checked_day(new.date, today), folio_of(new.folio or "")
    figures = (new.side, new.quantity, amount, new.charges)
    return Trade(
        day, what.kind, what.instrument, *figures, what.symbol, what.name, folio, what.karat, what.coin_id
    )


def _not_saved(what: str, fault: Exception) -> Refused:
    return Refused(f"The {what} was not saved: {fault}.", [Remark(what, str(fault))])


async def add_trade(db: Database, portfolio_id: int, new: NewTrade) -> TradeRecord:
    try:
        trade = _trade(new, await db.fetchval(store.TODAY))
    except (BadValue, LeftOut) as fault:
        raise _not_saved("trade", fault) from None
    async with db.transaction() as changing:
        await _lock(changing, portfolio_id)
        (row,) = await changing.fetch(store.ADD_TRADE, portfolio_id, *trade)
        await books_changed(changing, portfolio_id)
    return TradeRecord(**row)


async def _change(db: Database, statement: str, portfolio_id: int, *args: object) -> int:
    async with db.transaction() as changing:
        await _lock(changing, portfolio_id)
        if changed := store.count(await changing.execute(statement, portfolio_id, *args)):
            await books_changed(changing, portfolio_id)
    return changed


async def delete_trade(db: Database, portfolio_id: int, trade_id: int) -> bool:
    return bool(await _change(db, store.DELETE_TRADE, portfolio_id, trade_id))


async def list_balances(
    db: Database, portfolio_id: int, limit: int, after: tuple[str, date] | None = None
) -> list[Balance]:
    rows = await db.fetch(store.BALANCES, portfolio_id, limit, *(after or ("", date.min)))
    return [Balance.model_construct(**row) for row in rows]


async def set_balance(db: Database, portfolio_id: int, balance: Balance) -> Balance:
    try:
        checked_day(balance.date, await db.fetchval(store.TODAY))
        if not balance.account:
            raise BadValue("the account has no name")
    except BadValue as fault:
        raise _not_saved("balance", fault) from None
    await _change(db, store.SET_BALANCE, portfolio_id, balance.account, balance.date, balance.amount)
    return balance


async def delete_balance(db: Database, portfolio_id: int, account: str, day: date) -> bool:
    return bool(await _change(db, store.DELETE_BALANCE, portfolio_id, account, day))


async def unmatched(db: Database, portfolio_id: int) -> list[Question]:
    names = [(row[0], row[1], row[2]) for row in await db.fetch(store.UNMATCHED, portfolio_id)]
    return await asyncio.to_thread(work.unmatched, names, await store.listings(db)) if names else []


async def match_instrument(db: Database, portfolio_id: int, instrument: str, isin: str) -> int:
    return await _change(db, store.MATCH, portfolio_id, instrument, isin)


async def export(db: Database, portfolio_id: int) -> bytes:
    stored = await _load(db, portfolio_id)
    if len(stored.trades) + len(stored.balances) <= _LIGHT_BYTES:
        return await asyncio.to_thread(work.export, stored)
    async with _heavy_turn(db):
        return await apart.run(work.export, stored)
