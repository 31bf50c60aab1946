"""How long a killed clock goes unreplaced, and a killed worker's step unnoticed, by the database's clock."""

import asyncio
import random
from statistics import median

from tests.chaos.stage import Stage, patiently
from tests.chaos.workload import hook_steps

LIMITS = {"Clock takeover": 6, "A cut step noticed": 15}

_LAST = (
    "SELECT * FROM audit WHERE what = $1 AND ($2::text IS NULL OR became = $2) AND at > $3 ORDER BY seq DESC"
)


async def _audited(stage, what, became, since):
    async def the_change():
        return await stage.db.fetchrow(_LAST, what, became, since)

    return await patiently(the_change, 60)


async def _kill_and_time(stage, name, what, became):
    await asyncio.sleep(random.uniform(0, 1))  # At any point between two heartbeats.
    member, killed_at = stage.members[name], await stage.system.now()
    member.process.kill()
    change = await _audited(stage, what, became, killed_at)
    await member.launch()
    await patiently(member.process.is_ready, 60)
    return (change["at"] - killed_at).total_seconds()


async def _takeover(stage, since):
    holder = await _audited(stage, "lease", None, since)
    return await _kill_and_time(stage, holder["who"], "lease", None)


async def _cut_step(stage, _):
    since = await stage.system.now()
    await stage.system.run_now("chain:endless")
    claim = await _audited(stage, "step", "running", since)
    return await _kill_and_time(stage, claim["who"], "step", "interrupted")


async def measure(options, folder):
    async with Stage.set(folder, ("clock", "coordinator", "webhooks")) as stage:
        since = await stage.system.now()
        await stage.launch()
        steps = hook_steps(stage.hooks, "endless", [600])
        await stage.system.call("PUT", "/api/chains/endless", json={"steps": steps})

        async def repeated(kill):
            return [await kill(stage, since) for _ in range(options.kills)]

        timings = dict(
            zip(LIMITS, await asyncio.gather(repeated(_takeover), repeated(_cut_step)), strict=True)
        )
    for name, seconds in timings.items():
        figures = f"median {median(seconds):.1f} s, worst {max(seconds):.1f} s"
        print(f"{name}, over {len(seconds)} kills: {figures} (limit {LIMITS[name]} s).")
    return all(max(seconds) <= LIMITS[name] for name, seconds in timings.items())
