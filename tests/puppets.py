"""Stand-in jobs that a test steers. Everything around them is real: runner, broker and database."""

import asyncio
from collections import defaultdict

from contracts.catalogue import JOBS
from ebenezer.runtime.jobs import job


class Puppets:
    def __init__(self):
        self.started, self.ended, self.cancelled = [], [], []
        self.steps = []
        self.overlapped = []  # Started while the same job was running for the same portfolio.
        self._running = set()
        self._gates = {}
        self._outcomes = defaultdict(list)

    def jobs(self, *names, **options):
        """Every built-in job but `http`, unless some are named."""
        return [job(name, **options)(self._play(name)) for name in names or JOBS.keys() - {"http"}]

    def hold(self, name, portfolio=0):
        """That step runs until the event is set."""
        return self._gates.setdefault((name, portfolio), asyncio.Event())

    def plan(self, name, portfolio, *outcomes):
        """What that step returns or raises, attempt by attempt. After these it succeeds."""
        self._outcomes[name, portfolio] += outcomes

    def _play(self, name):
        async def play(step):
            key = (name, step.portfolio_id)
            if key in self._running:
                self.overlapped.append(key)
            self._running.add(key)
            self.started.append(key)
            self.steps.append(step)
            try:
                if key in self._gates:
                    await self._gates[key].wait()
            except asyncio.CancelledError:
                self.cancelled.append(key)
                raise
            finally:
                self._running.discard(key)
            self.ended.append(key)
            outcome = self._outcomes[key].pop(0) if self._outcomes[key] else None
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        return play
