"""SIGTERM to each real service in turn, while it holds steps of a run over 1,000 portfolios."""

import asyncio

import pytest

from services.coordinator import portfolios
from tests.chaos import workload
from tests.chaos.outside import MailServer, Sources
from tests.chaos.stage import SERVICES, START, TODAY
from tests.harness import until


class Gates:
    """Holds back the outside world's answers to each service, until that service is draining."""

    def __init__(self):
        self.asked = {service: asyncio.Event() for service in SERVICES}
        self.open = {service: asyncio.Event() for service in SERVICES}

    def before(self, answer, service_of):
        async def gated(*args):
            service = service_of(*args)
            self.asked[service].set()
            await self.open[service].wait()
            return await answer(*args)

        return gated

    def asker(self, request, _):
        if self.open["webhooks"].is_set():
            return "health"
        if request.path.startswith("/model"):
            return "notes"
        return "news" if request.path.startswith(("/news.google", "/api.bseindia")) else "prices"


@pytest.mark.timeout(400)
async def test_restarting_each_service_in_turn_cuts_no_step(system, hooks):
    await system.set_time(START)
    await workload.add_books(system.db, 5)
    async with system.db.transaction() as db:
        for number in range(995):
            await portfolios.create(db, f"Empty {number}")
        await db.execute("UPDATE portfolios SET news_judge = false")
    gates = Gates()
    async with Sources(TODAY) as sources, MailServer() as post:
        sources._answer = gates.before(sources._answer, gates.asker)
        hooks._answer = gates.before(hooks._answer, lambda *_: "webhooks")
        post.handle_DATA = gates.before(post.handle_DATA, lambda *_: "reports")
        system.options |= sources.options | post.options | {"grace_seconds": 120}
        processes = dict(zip(SERVICES, await asyncio.gather(*map(system.spawn, SERVICES)), strict=True))

        async def restart(service):
            process = processes[service]
            process.popen.terminate()
            await until(lambda: "service.stopping" in process.log.read_text())
            gates.open[service].set()
            assert await asyncio.to_thread(process.popen.wait, 150) == 0
            if service != "health":  # Its step is the last.
                await system.spawn(service, wait=service == "coordinator")

        steps = [{"job": job} for job in ("prices", "snapshot", "news", "notes", "report")]
        steps += [*workload.hook_steps(hooks, "all", [0]), {"job": "health"}]
        steps[-2]["with"]["timeout_seconds"] = 300
        await system.call("PUT", "/api/chains/all", json={"steps": steps})
        run = await system.run_now("chain:all")
        for service in ("prices", "clock", "news", "coordinator", "notes", "reports", "webhooks", "health"):
            if service not in ("clock", "coordinator"):
                await asyncio.wait_for(gates.asked[service].wait(), 150)
            await restart(service)
        run = await system.finished(run)

    assert run["status"] == "succeeded", run["summary"]
    assert tuple(await system.db.fetchrow("SELECT count(*), max(attempts) FROM steps")) == (4003, 1)
    assert sorted(mail.address for mail in post.mails) == [workload.address_of(n) for n in range(1, 6)]
    assert len(hooks.calls) == 1
