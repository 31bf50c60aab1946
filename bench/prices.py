"""The real Prices chain, on the simulator's market, with 30 holdings and 200 trades a portfolio."""

import asyncio
from datetime import datetime, timedelta
from pathlib import Path

from bench import books
from bench.rig import seconds_of


def _peak_megabytes(process):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


async def measure(rig, portfolios):
    await books.fill(rig, portfolios)
    async with books.simulated(rig, "coordinator", "prices", "notes", "bench", model=False) as (
        market,
        processes,
    ):
        small = await rig.chain("small", "first")
        first = await rig.system.run_now("prices")
        waits = []
        while (await rig.system.get(f"/api/runs/{first['id']}"))["status"] == "running":
            asked_at = await rig.system.now()
            [step] = await rig.system.steps(await rig.system.run(small))
            waits.append((datetime.fromisoformat(step["started_at"]) - asked_at).total_seconds())
            await asyncio.sleep(0.5)
        figures = {"First run, with a month of history (s)": await seconds_of(rig, first)}

        market.today = books.TODAY + timedelta(days=1)
        await rig.system.pass_time(days=1)
        return figures | {
            "The next day's run (s)": await seconds_of(rig, await rig.system.run_now("prices")),
            "Largest process (MB)": max(map(_peak_megabytes, processes.values())),
            "Run now on a small schedule meanwhile, slowest start (s)": max(waits),
        }
