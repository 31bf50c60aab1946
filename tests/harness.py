"""A whole instance for a test: any services, in this process or their own, on the real servers."""

import asyncio
import inspect
import os
import signal
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime, timedelta
from time import monotonic

import httpx

from ebenezer.local.server import free_port
from ebenezer.runtime.context import Service
from ebenezer.runtime.database import Database, read_now
from ebenezer.runtime.jobs import Job
from ebenezer.runtime.migrate import migrate
from ebenezer.runtime.service import find_services, running
from ebenezer.runtime.settings import Settings

TOKEN = "the-owner-token-of-a-test"


async def until(condition, seconds=40):
    """Wait for a function, plain or async, to return something true, and return that."""
    deadline = monotonic() + seconds
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert monotonic() < deadline, f"after {seconds} s, still not: {inspect.getsource(condition).strip()}"
        await asyncio.sleep(0.02)


class Copy:
    """Services running in the test's own process."""

    def __init__(self, stack, context):
        self._stack, self.context = stack, context

    async def stop(self):
        await self._stack.aclose()


class Process:
    """Services running in a process of their own, which can be killed and frozen."""

    def __init__(self, popen, ops_url, log):
        self.popen, self.ops_url, self.log = popen, ops_url, log

    async def is_ready(self):
        assert self.popen.poll() is None, self.log.read_text()
        try:
            async with httpx.AsyncClient(verify=False) as client:
                return (await client.get(f"{self.ops_url}/readyz")).status_code == 200
        except httpx.TransportError:
            return False

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def freeze(self):
        self.popen.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.popen.send_signal(signal.SIGCONT)

    async def stop(self):
        self.popen.terminate()
        return await asyncio.to_thread(self.popen.wait, 40)


class System:
    def __init__(self, db, database_url, broker_url, folder, stack):
        self.db, self.folder, self._stack = db, folder, stack
        self.options = {
            "database_url": database_url,
            "broker_url": broker_url,
            "home": folder / "home",
            "addr": f"127.0.0.1:{free_port()}",
            "owner_token": TOKEN,
            "sources_url": "http://127.0.0.1:9",
            "tz": "Asia/Kolkata",
            "retry_seconds": 0,
            "grace_seconds": 0,
        }
        self.url = f"http://{self.options['addr']}"
        self.api = httpx.AsyncClient(
            base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, verify=False
        )

    @classmethod
    @asynccontextmanager
    async def on(cls, database_url, broker_url, folder):
        async with AsyncExitStack() as stack:
            db = await Database.open(database_url)
            stack.push_async_callback(db.close)
            await migrate(db)
            system = cls(db, database_url, broker_url, folder, stack)
            await stack.enter_async_context(system.api)
            yield system

    def settings(self, **options):
        return Settings(_env_file=None, **self.options | options)

    async def start(self, *services, **options):
        """Start services, given by name or as jobs, with `options` over the usual settings."""
        found = find_services([service for service in services if isinstance(service, str)])
        found |= {job.spec.name: Service(jobs=[job]) for job in services if isinstance(job, Job)}
        stack = await self._stack.enter_async_context(AsyncExitStack())
        context = await stack.enter_async_context(running(found, self.settings(**options)))
        await asyncio.wait_for(context.bus.ready(), 60)
        return Copy(stack, context)

    def environment(self, **options):
        named = {k.upper(): str(v) for k, v in (self.options | options).items() if v is not None}
        return os.environ | {(k if k == "TZ" else f"EBENEZER_{k}"): v for k, v in named.items()}

    async def spawn(self, *names, env=None, wait=True, **options):
        """As `start`, with `ebenezer serve` in a process of its own."""
        ops = f"127.0.0.1:{free_port()}"
        log = self.folder / f"{'+'.join(names)}-{ops.rpartition(':')[2]}.log"
        command = [os.path.join(os.path.dirname(sys.executable), "ebenezer"), "serve", *names]  # noqa: PTH118, PTH120
        with log.open("w") as output:
            popen = subprocess.Popen(  # noqa: ASYNC220
                command,
                env=self.environment(ops_addr=ops, **options) | (env or {}),
                cwd=self.folder,
                stdout=output,
                stderr=output,
            )
        process = Process(popen, f"http://{ops}", log)
        self._stack.callback(process.kill)
        if wait:
            await until(process.is_ready, 60)
        return process

    async def now(self):
        return await read_now(self.db)

    async def set_time(self, instant):
        """Move the database's clock, which is everyone's. It runs on from there."""
        instant = datetime.fromisoformat(instant) if isinstance(instant, str) else instant
        shift = (instant - await self.db.fetchval("SELECT statement_timestamp()")).total_seconds()
        await self.db.execute(
            "CREATE OR REPLACE FUNCTION app_now() RETURNS timestamptz LANGUAGE sql STABLE "
            f"AS $$SELECT statement_timestamp() + make_interval(secs => {shift:f})$$"
        )

    async def pass_time(self, **span):
        await self.set_time(await self.now() + timedelta(**span))

    async def call(self, method, path, expect=None, **request):
        response = await self.api.request(method, path, **request)
        assert response.status_code == expect if expect else response.is_success, response.text
        return response.json() if response.content else None

    async def get(self, path, **params):
        return await self.call("GET", path, params=params)

    async def portfolio(self, name="Mine"):
        return (await self.call("POST", "/api/portfolios", json={"name": name}))["id"]

    async def runs(self, schedule):
        """Oldest first."""
        return (await self.get("/api/runs", schedule=schedule, limit=1000))["items"][::-1]

    async def steps(self, run):
        return (await self.get(f"/api/runs/{run['id']}/steps", limit=1000))["items"]

    async def finished(self, run, seconds=60):
        async def ended():
            latest = await self.get(f"/api/runs/{run['id']}")
            return latest["status"] != "running" and latest

        return await until(ended, seconds)

    async def run_now(self, schedule, job=None):
        path = f"/api/schedules/{schedule}" + (f"/steps/{job}" if job else "")
        return await self.call("POST", f"{path}/run", 202)

    async def run(self, schedule, job=None):
        """Run now, the whole chain or one step, and return the run once it has ended."""
        return await self.finished(await self.run_now(schedule, job))

    async def quiet(self, seconds=60):
        """Wait until no run is active or owed, such as the one that follows an import."""
        busy = """
            SELECT EXISTS (SELECT FROM runs WHERE status = 'running') OR EXISTS (SELECT FROM refreshes_owed)
                OR EXISTS (SELECT FROM dues WHERE outcome IS NULL)
        """

        async def nothing_is_running():
            return not await self.db.fetchval(busy)

        await until(nothing_is_running, seconds)
