"""Taking turns at a pool's connections.

asyncpg's pool starts tasks and timers for each loan, which is dear beside a short statement.
So while others wait, a connection that has just answered goes straight to the first of them.
"""

import asyncio
from collections import deque
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, TypeAlias

import asyncpg

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Connection = asyncpg.pool.PoolConnectionProxy

# Ends with a connection, or with None for a turn at the pool.
_Turn: TypeAlias = asyncio.Future[Connection | None]


def is_closed(connection: Connection) -> bool:
    try:
        return connection.is_closed()
    except asyncpg.InterfaceError:  # The pool has already taken a dead connection back.
        return True


class Lender:
    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]", timeout_seconds: float) -> None:
        self._pool, self._timeout_seconds = pool, timeout_seconds
        self._free_turns = pool.get_max_size()
        self._waiting: deque[tuple[float, _Turn]] = deque()
        self._timer: asyncio.TimerHandle | None = None

    async def borrow(self) -> Connection:
        if self._free_turns:
            self._free_turns -= 1
        elif (passed := await self._wait()) is not None:
            return passed
        try:
            return await self._pool.acquire(timeout=self._timeout_seconds)
        except BaseException:
            self._end_turn()
            raise

    async def give_back(self, connection: Connection, *, pass_on: bool = False) -> None:
        """`pass_on` only a connection that has just answered, and that the borrower cannot use again."""
        sound = pass_on and not is_closed(connection) and not connection.is_in_transaction()
        if sound and self._wake(connection):
            return
        try:
            await self._pool.release(connection)
        finally:
            self._end_turn()

    async def _wait(self) -> Connection | None:
        turn: _Turn = asyncio.get_running_loop().create_future()
        self._waiting.append((monotonic() + self._timeout_seconds, turn))
        if self._timer is None:
            self._time_out()
        try:
            return await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and not turn.exception():  # Its turn came in the same instant.
                if (passed := turn.result()) is None:
                    self._end_turn()
                else:
                    with suppress(Exception):  # A broken link must not hide the cancellation.
                        await self.give_back(passed)
            raise

    def _time_out(self) -> None:
        """All may wait equally long, so one timer, set for the first, serves them all."""
        self._timer = None
        while self._waiting:
            deadline, turn = self._waiting[0]
            if (seconds_left := deadline - monotonic()) > 0:
                self._timer = turn.get_loop().call_later(seconds_left, self._time_out)
                return
            self._waiting.popleft()
            if not turn.cancelled():
                turn.set_exception(TimeoutError())

    def _end_turn(self) -> None:
        if not self._wake(None):
            self._free_turns += 1

    def _wake(self, connection: Connection | None) -> bool:
        while self._waiting:
            _, turn = self._waiting.popleft()
            if not turn.cancelled():
                turn.set_result(connection)
                return True
        return False
