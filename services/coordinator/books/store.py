"""The books' SQL."""

import io

from ebenezer.runtime.database import Connection, Database
from services.coordinator.books.work import TRADE_COLUMNS, Prepared, Stored

TODAY = "SELECT (app_now() AT TIME ZONE 'Asia/Kolkata')::date"
VERSION = f"SELECT books_version, ({TODAY}) FROM portfolios WHERE id = $1"
LOCK = "SELECT books_version FROM portfolios WHERE id = $1 FOR NO KEY UPDATE"

# COPY writes dates in the server's own style, which may not be ISO.
ALL_TRADES = f"""
    SELECT id, to_char(day, 'YYYY-MM-DD'), {", ".join(TRADE_COLUMNS[1:])}
    FROM trades WHERE portfolio_id = {{:d}} ORDER BY day, seq, id
"""
ALL_BALANCES = """
    SELECT id, account, to_char(day, 'YYYY-MM-DD'), amount
    FROM balances WHERE portfolio_id = {:d} ORDER BY account, day
"""
ALL_LISTINGS = "SELECT isin, source, symbol, code, name FROM listings ORDER BY seen_on, isin"

NEWEST_IDS = """
    SELECT (SELECT coalesce(max(id), 0) FROM trades),
        (SELECT coalesce(max(id), 0) FROM balances WHERE portfolio_id = $1)
"""
# The portfolio is locked, so its rows above the newest ids are those just copied.
RECORD_IMPORT = """
    INSERT INTO imports
        (portfolio_id, added, duplicates, left_out, first_day, last_day, trade_ids, balance_ids)
    VALUES ($1, $2, $3, $4, $5, $6,
        $7::text::bigint[] || ARRAY(SELECT id FROM trades WHERE portfolio_id = $1 AND id > $9),
        $8::text::bigint[] || ARRAY(SELECT id FROM balances WHERE portfolio_id = $1 AND id > $10))
    RETURNING id
"""
IMPORTS = """
    SELECT id, imported_at, added, duplicates, left_out, first_day AS first_date, last_day AS last_date
    FROM imports WHERE portfolio_id = $1 AND ($3::bigint IS NULL OR id < $3) ORDER BY id DESC LIMIT $2
"""
# IS TRUE keeps the ids a hashed set. As a join or an array, stale statistics can make this quadratic.
UNDO = """
    DELETE FROM {table} WHERE portfolio_id = $1 AND NOT by_hand AND (id IN (
        SELECT unnest({ids}) FROM imports WHERE portfolio_id = $1 AND id = $2
        EXCEPT SELECT unnest({ids}) FROM imports WHERE portfolio_id = $1 AND id <> $2)) IS TRUE
"""
UNDO_TRADES = UNDO.format(table="trades", ids="trade_ids")
UNDO_BALANCES = UNDO.format(table="balances", ids="balance_ids")
DELETE_IMPORT = "DELETE FROM imports WHERE portfolio_id = $1 AND id = $2"

_SHOWN = """id, day AS date, kind, instrument, symbol, name, side, quantity, amount, charges, folio, karat,
    coin_id, opening, by_hand"""
TRADES = f"""
    SELECT {_SHOWN} FROM trades WHERE portfolio_id = $1 AND day <= $3 AND (day, id) < ($3, $4)
    ORDER BY day DESC, id DESC LIMIT $2
"""
ADD_TRADE = f"""
    INSERT INTO trades (portfolio_id, day, kind, instrument, side, quantity, amount, charges, symbol, name,
        folio, karat, coin_id, opening, by_hand)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, true) RETURNING {_SHOWN}
"""
DELETE_TRADE = "DELETE FROM trades WHERE portfolio_id = $1 AND id = $2"

BALANCES = """
    SELECT account, day AS date, amount FROM balances
    WHERE portfolio_id = $1 AND (account, day) > ($3, $4) ORDER BY account, day LIMIT $2
"""
SET_BALANCE = """
    INSERT INTO balances (portfolio_id, account, day, amount, by_hand) VALUES ($1, $2, $3, $4, true)
    ON CONFLICT (portfolio_id, account, day) DO UPDATE SET amount = excluded.amount, by_hand = true
"""
DELETE_BALANCE = "DELETE FROM balances WHERE portfolio_id = $1 AND account = $2 AND day = $3"

_WITHOUT_ISIN = "kind IN ('share', 'fund', 'bond') AND instrument !~ '^[A-Z]{2}[A-Z0-9]{9}[0-9]$'"
UNMATCHED = f"""
    SELECT kind, instrument, max(name) FROM trades
    WHERE portfolio_id = $1 AND {_WITHOUT_ISIN} AND EXISTS (SELECT FROM listings)
        AND NOT EXISTS (SELECT FROM matches m WHERE (m.kind, m.instrument) = (trades.kind, trades.instrument))
    GROUP BY kind, instrument ORDER BY instrument LIMIT 50
"""
# The old wording stays in `symbol` or `name`, by which the same file is known again.
MATCH = f"""
    UPDATE trades SET instrument = $3,
        name = CASE WHEN symbol IS NULL THEN coalesce(name, instrument) ELSE name END
    WHERE portfolio_id = $1 AND instrument = $2 AND {_WITHOUT_ISIN}
"""


def count(status: str) -> int:
    return int(status.rpartition(" ")[2])


async def _copied(db: Connection, query: str) -> bytes:
    chunks: list[bytes] = []

    async def keep(chunk: bytes) -> None:
        chunks.append(chunk)

    await db.copy_from_query(query, output=keep, format="csv")
    return b"".join(chunks)


async def load(database: Database, portfolio_id: int) -> Stored | None:
    async with database.connection() as db, db.transaction(isolation="repeatable_read", readonly=True):
        row = await db.fetchrow(VERSION, portfolio_id)
        if row is None:
            return None
        trades = await _copied(db, ALL_TRADES.format(portfolio_id))
        return Stored(
            portfolio_id, row[0], row[1], trades, await _copied(db, ALL_BALANCES.format(portfolio_id))
        )


async def listings(database: Database) -> bytes:
    async with database.connection() as db:
        return await _copied(db, ALL_LISTINGS)


async def save(db: Connection, portfolio_id: int, prepared: Prepared) -> int:
    (newest,) = await db.fetch(NEWEST_IDS, portfolio_id)
    for table, columns, rows in (
        ("trades", TRADE_COLUMNS, prepared.trades),
        ("balances", ("account", "day", "amount"), prepared.balances),
    ):
        if rows:
            await db.copy_to_table(
                table, source=io.BytesIO(rows), columns=["portfolio_id", *columns], format="csv"
            )
    summary = (
        prepared.result[key] for key in ("added", "duplicates", "left_out_count", "first_date", "last_date")
    )
    shared = (prepared.shared_trades, prepared.shared_balances)
    import_id: int = await db.fetchval(RECORD_IMPORT, portfolio_id, *summary, *shared, *newest)
    return import_id
