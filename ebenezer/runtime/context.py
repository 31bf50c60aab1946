"""What a service is, and what its process lends it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from ebenezer.runtime.bus import Bus
from ebenezer.runtime.database import Database
from ebenezer.runtime.jobs import Job
from ebenezer.runtime.settings import Settings


@dataclass(frozen=True)
class Context:
    settings: Settings
    db: Database
    # Leases, claims and results have connections of their own, so that no job or page can starve them.
    control: Database
    bus: Bus

    async def not_ready(self) -> str | None:
        """Why this process cannot do its work just now, if it cannot."""
        try:
            async with asyncio.timeout(2):
                await self.control.fetchval("SELECT 1")
        except Exception:
            return "the database is away"
        return self.bus.not_ready()


@dataclass(frozen=True)
class Service:
    jobs: Sequence[Job] = ()
    # Entered at the start and left after the last step has ended. Its value is each step's `resources`.
    lifespan: Callable[[Context], AbstractAsyncContextManager[Any]] | None = None
    # Raises `CannotStart` for settings that this service cannot work with.
    check: Callable[[Settings], None] | None = None
