"""The model, as one service uses it: a bounded number of calls at a time, whatever the backlog."""

import asyncio
from typing import Self

from ebenezer.runtime.settings import Settings
from ebenezer.sources.fetcher import Fetcher
from ebenezer.sources.model import Model, Shape


class Clerk:
    def __init__(self, model: Model, calls: int) -> None:
        self.model, self._calls = model, asyncio.Semaphore(calls)

    @classmethod
    def named_in(cls, settings: Settings) -> Self | None:
        model = Model.named_in(settings)
        return cls(model, settings.ai_calls) if model else None

    async def ask(self, system: str, user: str, shape: type[Shape]) -> Shape:
        async with self._calls, Fetcher() as web:
            return await self.model.ask(web, system, user, shape)
