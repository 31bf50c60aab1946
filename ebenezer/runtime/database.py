"""PostgreSQL: bounded waits, one error for "it is away", and no state kept in a session.

Nothing here needs LISTEN or a session lock, so it works through a transaction-mode pooler.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from datetime import datetime
from time import monotonic
from typing import Any, TypeAlias, TypeVar

import asyncpg
from asyncpg import Record
from pydantic_core import from_json, to_json

from ebenezer.runtime.faults import DatabaseAway
from ebenezer.runtime.lending import Connection as Connection
from ebenezer.runtime.lending import Lender, is_closed

T = TypeVar("T")

_SERVER_AWAY = (
    asyncpg.PostgresConnectionError,
    asyncpg.AdminShutdownError,
    asyncpg.CrashShutdownError,
    asyncpg.CannotConnectNowError,
    asyncpg.TooManyConnectionsError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,  # A primary that has just become a standby.
)
_LINK_AWAY = (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError)

# The scheduler's tables go from empty to large in a second, long before statistics catch up,
# and each of its queries has one right plan: by index.
_BY_INDEX = """
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan
"""


async def _no_reset(_: object) -> None:
    """Sessions hold nothing to reset, which saves a round trip on every release."""


class Database:
    def __init__(self, pool: "asyncpg.Pool[Record]", timeout_seconds: float) -> None:
        self._pool, self._lender = pool, Lender(pool, timeout_seconds)
        self._lent_at: dict[Connection, float] = {}

    def lent_for(self, seconds: float) -> dict[int, Connection]:
        """The connections that have been in use for longer than this, by their server process."""
        long_ago = monotonic() - seconds
        return {
            c.get_server_pid(): c for c, at in self._lent_at.items() if at < long_ago and not is_closed(c)
        }

    async def replace_idle_connections(self) -> None:
        await self._pool.expire_connections()

    @classmethod
    async def open(
        cls, url: str, *, size: int = 6, timeout_seconds: float = 120, by_index: bool = False
    ) -> "Database":
        try:
            probe = await asyncpg.connect(url, statement_cache_size=0, timeout=5, command_timeout=5)
            try:
                # A pooler makes up the process id that it greets a client with.
                pooled = await probe.fetchval("SELECT pg_backend_pid()") != probe.get_server_pid()
            finally:
                await probe.close(timeout=5)
        except (OSError, *_SERVER_AWAY) as error:
            raise DatabaseAway(_reason(error)) from error

        async def prepare(connection: "asyncpg.Connection[Record]") -> None:
            await connection.set_type_codec(
                "jsonb",
                schema="pg_catalog",
                format="binary",
                encoder=lambda value: b"\x01" + to_json(value),
                decoder=lambda data: from_json(data[1:]),
            )
            if not pooled:
                await connection.execute("SET jit = off;" + (_BY_INDEX if by_index else ""))

        pool = await asyncpg.create_pool(
            url,
            min_size=0,
            max_size=size,
            init=prepare,
            reset=_no_reset,
            timeout=5,
            command_timeout=timeout_seconds,
            max_inactive_connection_lifetime=60,
            statement_cache_size=0 if pooled else 256,
            max_cached_statement_lifetime=0 if by_index else 60,
            server_settings={"application_name": "ebenezer"},
        )
        return cls(pool, timeout_seconds)

    async def close(self) -> None:
        with suppress(TimeoutError):  # On a time-out the pool drops its connections.
            await asyncio.wait_for(self._pool.close(), 2)

    def connection(self) -> AbstractAsyncContextManager[Connection]:
        return self._loan(one_statement=False)

    @asynccontextmanager
    async def _loan(self, *, one_statement: bool) -> AsyncIterator[Connection]:
        try:
            connection = await self._lender.borrow()
        except (*_LINK_AWAY, *_SERVER_AWAY) as error:
            raise DatabaseAway(_reason(error)) from error
        self._lent_at[connection] = monotonic()
        answered = False
        try:
            yield connection
            answered = True
        except (TimeoutError, asyncio.CancelledError) as error:
            # The link may be silent, and asking the server to cancel would wait on it too.
            if not is_closed(connection):
                connection.terminate()
            if isinstance(error, TimeoutError):
                raise DatabaseAway("the database did not answer in time") from error
            raise
        except (*_LINK_AWAY, *_SERVER_AWAY) as error:
            if isinstance(error, (ConnectionError, *_SERVER_AWAY)) or is_closed(connection):
                raise DatabaseAway(_reason(error)) from error
            raise
        finally:
            del self._lent_at[connection]
            with suppress(*_LINK_AWAY, *_SERVER_AWAY):
                await self._lender.give_back(connection, pass_on=one_statement and answered)

    @asynccontextmanager
    async def transaction(
        self, *, lock: int | None = None, idle_seconds: int = 10
    ) -> AsyncIterator[Connection]:
        """Commit on leaving. Transactions that name the same `lock` take turns."""
        # A frozen process must not keep its locks.
        begin = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = {idle_seconds * 1000:d}"
        if lock is not None:
            begin += f"; SELECT pg_advisory_xact_lock({lock:d})"
        async with self.connection() as connection:
            try:
                await connection.execute(begin)
                yield connection
            except Exception as error:
                if not isinstance(error, TimeoutError) and not is_closed(connection):
                    await connection.execute("ROLLBACK")
                raise
            if await connection.execute("COMMIT") != "COMMIT":
                raise asyncpg.InFailedSQLTransactionError("a statement failed, so nothing was saved")

    async def fetch(self, query: str, *args: object) -> list[Record]:
        async with self._loan(one_statement=True) as connection:
            return await connection.fetch(query, *args)

    async def fetchrow(self, query: str, *args: object) -> Record | None:
        async with self._loan(one_statement=True) as connection:
            return await connection.fetchrow(query, *args)

    async def fetchval(self, query: str, *args: object) -> Any:
        async with self._loan(one_statement=True) as connection:
            return await connection.fetchval(query, *args)

    async def execute(self, query: str, *args: object) -> str:
        async with self._loan(one_statement=True) as connection:
            return await connection.execute(query, *args)


Queries: TypeAlias = Database | Connection


async def read_now(db: Queries) -> datetime:
    now: datetime = await db.fetchval("SELECT app_now()")
    return now


async def insist(action: Callable[[], Awaitable[T]]) -> T:
    """Repeat until the database takes it. A commit in doubt is repeated too, so it must be safe to."""
    while True:
        try:
            return await action()
        except (DatabaseAway, asyncpg.DeadlockDetectedError):
            await asyncio.sleep(0.25)


def _reason(error: Exception) -> str:
    return f"the database is away: {str(error) or type(error).__name__}"
