"""Steps run one portfolio each, so that a slow one holds up no other, but read their books together."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import date
from typing import Generic, TypeVar

from ebenezer.runtime.database import Database

T = TypeVar("T")


class Together(Generic[T]):
    """Whoever asks while a read is under way joins the next one. Nobody waits for a group to fill."""

    def __init__(
        self, db: Database, load: Callable[[Database, Sequence[int], date], Awaitable[Mapping[int, T]]]
    ) -> None:
        self._db, self._load = db, load
        self._reading = asyncio.Lock()
        self._next: dict[date, tuple[list[int], asyncio.Task[Mapping[int, T] | None]]] = {}

    async def get(self, portfolio_id: int, today: date) -> T | None:
        if today not in self._next:
            self._next[today] = [], asyncio.create_task(self._read(today))
        portfolio_ids, read = self._next[today]
        portfolio_ids.append(portfolio_id)
        # Shielded, so that stopping one step does not cut the others' read.
        found = await asyncio.shield(read)
        if found is None:  # Alone, so that one portfolio's error stays its own.
            found = await self._load(self._db, [portfolio_id], today)
        return found.get(portfolio_id)

    async def _read(self, today: date) -> Mapping[int, T] | None:
        async with self._reading:
            portfolio_ids, _ = self._next.pop(today)
            try:
                return await self._load(self._db, list(set(portfolio_ids)), today)
            except Exception:
                return None
