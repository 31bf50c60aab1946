"""A fresh database and virtual host for each measurement, and the processes that work on them."""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from time import perf_counter

import asyncpg

from bench import work
from ebenezer.timetable.times import DAYS
from tests.harness import System

ROOT = Path(__file__).resolve().parents[1]
COMMAND = Path(sys.executable).with_name("ebenezer")

# What `POST /api/portfolios` stores, in bulk.
_PORTFOLIOS = """
    WITH added AS (
        INSERT INTO portfolios (name) SELECT 'Portfolio ' || n FROM generate_series(1, $1) n RETURNING id
    )
    INSERT INTO schedules (id, kind, chain, portfolio_id, enabled, days, times)
    SELECT chain || ':' || id, 'builtin', chain, id, false, $2, '{08:00}'
    FROM added, unnest(array['news', 'report']) chain ORDER BY id
"""

_HISTORY = """
    WITH copies AS (
        INSERT INTO runs (id, schedule_id, trigger, status, started_at, finished_at, unattended, plan,
                          portfolios, open_steps)
        SELECT 100000 + n, schedule_id, trigger, status, started_at, finished_at, unattended, plan,
            portfolios, 0
        FROM runs, generate_series(1, $2) n WHERE id = $1 RETURNING id
    )
    INSERT INTO steps (run_id, portfolio_id, position, attempts, queued_at, started_at, finished_at, phase,
                       status, job, exclusion_key, message)
    SELECT c.id, portfolio_id, position, attempts, queued_at, started_at, finished_at, phase, status, job,
        exclusion_key, message
    FROM copies c, steps WHERE run_id = $1
"""


async def patiently(condition, every=0.25):
    """Wait without taking the processor from what is being measured."""
    async with asyncio.timeout(1800):
        while not (value := await condition()):  # noqa: ASYNC110
            await asyncio.sleep(every)
    return value


class Rig:
    def __init__(self, system, stack):
        self.system, self.db, self._stack = system, system.db, stack
        self._marks = system.folder / "marks"
        self._marks.touch()
        # Our jobs are found as any user's are: through an entry point.
        package = system.folder / "bench_jobs-0.dist-info"
        package.mkdir()
        (package / "METADATA").write_text("Name: bench-jobs\nVersion: 0\n")
        (package / "entry_points.txt").write_text("[ebenezer.services]\nbench = bench.jobs:service\n")
        self.env = {
            "PYTHONPATH": f"{ROOT}{os.pathsep}{system.folder}",
            "BENCH_DATABASE": system.options["database_url"],
            "BENCH_BROKER": system.options["broker_url"],
            "BENCH_MARKS": str(self._marks),
        }

    @classmethod
    @asynccontextmanager
    async def on(cls, servers):
        name = f"bench_{secrets.token_hex(4)}"
        async with AsyncExitStack() as stack:
            admin = await asyncpg.connect(servers.postgres.url)
            stack.push_async_callback(admin.close)
            await admin.execute(f"CREATE DATABASE {name}")
            stack.push_async_callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
            broker_url = servers.make_vhost(name)
            stack.callback(servers.drop_vhost, name)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ebenezer-bench-")))
            system = await stack.enter_async_context(
                System.on(servers.postgres.url_of(name), broker_url, folder)
            )
            await system.db.execute(work.TABLE)
            yield cls(system, stack)

    async def ours(self, *names, **options):
        """Each service in a process of its own, as shipped."""
        return await asyncio.gather(*(self.system.spawn(name, env=self.env, **options) for name in names))

    async def portfolios(self, count):
        await self.db.execute(_PORTFOLIOS, count, DAYS)

    async def repeat_in_history(self, run, copies):
        async with self.db.connection() as db:
            await db.execute(_HISTORY, run["id"], copies, timeout=600)
            await db.execute("VACUUM ANALYZE", timeout=600)

    async def chain(self, name, *jobs, **timing):
        await self.system.call(
            "PUT", f"/api/chains/{name}", json={"steps": [{"job": j} for j in jobs], **timing}
        )
        return f"chain:{name}"

    async def command(self, *arguments):
        process = await asyncio.create_subprocess_exec(
            *(COMMAND, *map(str, arguments)),
            env=self.system.environment(),
            cwd=self.system.folder,
            stdout=subprocess.DEVNULL,
        )
        assert await process.wait() == 0, arguments

    def peer(self, module, *arguments, **env):
        process = subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            env=os.environ | self.env | env | {"C_FORCE_ROOT": "1"},
            cwd=self.system.folder,
            stdout=subprocess.DEVNULL,
            stderr=None if os.environ.get("BENCH_VERBOSE") else subprocess.DEVNULL,
            start_new_session=True,
        )
        self._stack.callback(_end_group, process)
        return process

    async def peer_does(self, module, *arguments, **env):
        code = await asyncio.to_thread(self.peer(module, *arguments, **env).wait)
        assert code == 0, f"{module} failed; set BENCH_VERBOSE=1 to see why"

    async def marks(self, name, count):
        """The times of the first `count` marks of that name, once there are as many."""

        async def enough():
            lines = (line.split() for line in self._marks.read_text().splitlines())
            times = [float(at) for kind, at in lines if kind == name]
            return len(times) >= count and times[:count]

        return await patiently(enough)


def _end_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


async def seconds_of(rig, run):
    """How long a run took, once it has succeeded."""
    ended = (
        "SELECT status, summary, finished_at - started_at FROM runs WHERE id = $1 AND finished_at IS NOT NULL"
    )
    status, summary, took = await patiently(lambda: rig.db.fetchrow(ended, run["id"]))
    assert status == "succeeded", summary
    return took.total_seconds()


async def timed(work):
    began = perf_counter()
    await work
    return perf_counter() - began
