"""`ebenezer up` with nothing to do, after it has priced a portfolio."""

import asyncio
import subprocess
from time import perf_counter

import httpx
import psutil

from bench import books
from bench.rig import COMMAND, patiently


async def measure(rig, seconds=30):
    async def ready():
        try:
            return (await rig.system.api.get("/readyz")).is_success
        except httpx.TransportError:
            return False

    async with books.simulated(rig):
        began = perf_counter()
        up = await asyncio.create_subprocess_exec(
            *(COMMAND, "up"),
            env=rig.system.environment() | rig.env | {"PYTHONPATH": ""},
            cwd=rig.system.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            await patiently(ready, 0.05)
            figures = {"Start-up, servers already running (s)": perf_counter() - began}
            process = psutil.Process(up.pid)
            figures["Memory after the start (MB)"] = process.memory_info().rss / 2**20
            await books.fill(rig, 1)
            for schedule in ("prices", "news:1", "health"):
                await rig.system.run(schedule)
            await asyncio.sleep(5)
            before = sum(process.cpu_times()[:2])
            await asyncio.sleep(seconds)
            return figures | {
                "Memory after Prices, News and Health (MB)": process.memory_info().rss / 2**20,
                "Processor (% of a core)": (sum(process.cpu_times()[:2]) - before) / seconds * 100,
            }
        finally:
            up.terminate()
            await up.wait()
