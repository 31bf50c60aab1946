"""What `ebenezer up --demo` adds around the real services."""

from contextlib import AsyncExitStack
from typing import Self

from ebenezer.demo import sample
from ebenezer.demo.inbox import Inbox
from ebenezer.demo.simulator import Simulator


class Demo:
    def __init__(self, simulator: Simulator | None = None) -> None:
        self.simulator = simulator or Simulator()
        self.inbox = Inbox(self.simulator.alerts)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            stack.enter_context(self.simulator)
            await stack.enter_async_context(self.inbox)
            self._running = stack.pop_all()
        self.inbox_url = self.inbox.url
        # Keys are replaced and not emptied: an empty variable would let the one in `.env` through.
        self.environment = {
            "EBENEZER_DEMO": "true",
            "EBENEZER_SOURCES_URL": self.simulator.url,
            "EBENEZER_BACKFILL_DAYS": "366",
            "EBENEZER_COINGECKO_KEY": "demo",
            "EBENEZER_AI_URL": self.simulator.ai_url,
            "EBENEZER_AI_MODEL": "simulated",
            "EBENEZER_AI_KEY": "demo",
            "EBENEZER_SMTP_URL": self.inbox.smtp_url,
            "EBENEZER_MAIL_FROM": "ebenezer@example.com",
            "EBENEZER_NTFY_URL": self.simulator.ntfy_url,
            "EBENEZER_NTFY_TOKEN": "demo",
        }
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._running.aclose()

    async def seed(self, api_url: str, owner_token: str) -> None:
        """Add the sample portfolio if it is not there, and run each schedule that has yet to succeed."""
        await sample.seed(api_url, owner_token, self.simulator.day)
