"""Shorthand for the scheduling tests, all of which play in August 2026."""

from datetime import datetime

from prometheus_client import REGISTRY

from ebenezer.local.server import free_port
from tests.harness import until

_TAKEN_UP = """
    SELECT NOT EXISTS (SELECT FROM schedules WHERE wake_at <= app_now())
       AND NOT EXISTS (SELECT FROM dues WHERE outcome IS NULL AND NOT held)
"""


def august(text):
    """`18 18:45` is that day and time in India."""
    return datetime.fromisoformat(f"2026-08-{text}+05:30")


def instant(text):
    return text and datetime.fromisoformat(text)


def resends():
    return sum(s.value for m in REGISTRY.collect() for s in m.samples if s.name == "ebenezer_resends_total")


class Stage:
    """A `System`, and more."""

    def __init__(self, system, puppets):
        self._system, self._puppets = system, puppets

    def __getattr__(self, name):
        return getattr(self._system, name)

    async def open(self, services, *jobs, **options):
        """Start what is named, with a puppet for each built-in job among the names."""
        names = services.split()
        real = [name for name in names if name in ("clock", "coordinator", "webhooks")]
        played = [name for name in names if name not in real]
        return await self.start(*real, *(self._puppets.jobs(*played) if played else ()), *jobs, **options)

    async def another_coordinator(self, services="", **options):
        """Returns its URL."""
        address = f"127.0.0.1:{free_port()}"
        await self.open(f"coordinator {services}", addr=address, **options)
        return f"http://{address}"

    async def go_to(self, text):
        await self.set_time(august(text))

    async def true(self, query, *args):
        return await until(lambda: self.db.fetchval(query, *args))

    async def taken_up(self):
        """Wait until every time that has come is dealt with, so that "no run" means none will be made."""
        await self.true(_TAKEN_UP)

    async def reach(self, text):
        await self.go_to(text)
        await self.taken_up()

    async def started(self, job, portfolio=0, times=1):
        await until(lambda: self._puppets.started.count((job, portfolio)) >= times)

    async def portfolios(self, *names):
        return [await self.portfolio(name) for name in names]

    async def chain(self, name, *steps, **timing):
        steps = [{"job": step} if isinstance(step, str) else step for step in steps]
        return (await self.call("PUT", f"/api/chains/{name}", json={"steps": steps, **timing}))["schedule"]

    async def schedule(self, schedule):
        return await self.get(f"/api/schedules/{schedule}")

    async def next_due(self, schedule):
        return instant((await self.schedule(schedule))["next_due_at"])

    async def change(self, portfolio=None, **patch):
        path = f"/api/portfolios/{portfolio}/settings" if portfolio else "/api/settings"
        return await self.call("PATCH", path, json=patch)

    async def stop(self, schedule, expect=200):
        return await self.call("POST", f"/api/schedules/{schedule}/stop", expect)

    async def resume(self, run, expect=202):
        return await self.call("POST", f"/api/runs/{run['id']}/resume", expect)

    async def status(self, run):
        return (await self.get(f"/api/runs/{run['id']}"))["status"]

    async def statuses(self, run):
        return {(step["job"], step["portfolio"] or 0): step["status"] for step in await self.steps(run)}

    async def step_becomes(self, run, job, portfolio, status):
        async def it_is():
            return (await self.statuses(run)).get((job, portfolio)) == status

        await until(it_is)

    async def history(self, schedule, count=0):
        """Each run's (trigger, due time, status), once there are `count` and all have ended."""

        async def over():
            runs = await self.runs(schedule)
            return len(runs) >= count and all(run["status"] != "running" for run in runs) and [runs]

        [runs] = await until(over)
        return [(run["trigger"], instant(run["due_at"]), run["status"]) for run in runs]


def on_time(text, status="succeeded"):
    return ("schedule", august(text), status)


def caught_up(text):
    return ("catch_up", august(text), "succeeded")


def by_hand(status="succeeded", trigger="manual"):
    return (trigger, None, status)
