"""The fault run's load with no faults, watched for anything that grows."""

import asyncio
from collections import defaultdict
from statistics import median
from time import monotonic

import psutil

from tests.chaos import workload
from tests.chaos.stage import Stage

_SAMPLE_SECONDS = 5
_MB = 2**20
# Flat: the last quarter's median is within a tenth, plus this much, of the second quarter's.
# The first quarter fills the caches and the pools.
_SLACK = {"MB": 2, "open files": 4, "connections": 4, "messages": 10}


def _sample(stage):
    figures = defaultdict(float)
    for member in stage.members.values():
        process = psutil.Process(member.process.popen.pid)
        figures[f"{member.service}, both copies", "MB"] += process.memory_info().rss / _MB
        figures["all services", "open files"] += process.num_fds()
        figures["PostgreSQL", "connections"] += member.database.connections
        figures["RabbitMQ", "connections"] += member.broker.connections
    with stage.servers.rabbit.management() as api:
        queues = api.get("/queues", params={"disable_stats": "true", "enable_queue_totals": "true"}).json()
    # The trace queue is always full: it keeps the latest messages, up to its cap.
    figures["work queues", "messages"] = sum(q.get("messages", 0) for q in queues if "trace" not in q["name"])
    figures["RabbitMQ", "MB"] = sum(p.memory_info().rss for p in stage.servers.rabbit.processes()) / _MB
    return figures


async def measure(options, folder):
    async with Stage.set(folder) as stage:
        await workload.add_books(stage.db)
        await stage.launch()
        await workload.start_schedules(stage)
        samples, end = [], monotonic() + options.minutes * 60
        while monotonic() < end:
            await asyncio.sleep(_SAMPLE_SECONDS)
            samples.append(await asyncio.to_thread(_sample, stage))
        steps = dict(await stage.db.fetch("SELECT status, count(*) FROM steps GROUP BY status"))
        runs = dict(await stage.db.fetch("SELECT status, count(*) FROM runs GROUP BY status"))
        resends = sum(m.process.log.read_text().count("sweep.resent") for m in stage.members.values())
    print(f"{options.minutes:g} minutes. Runs: {runs}. Steps: {steps}. Re-sends: {resends}.")
    print(f"{'Median of each quarter':42}{'1':>7}{'2':>7}{'3':>7}{'4':>7}   peak")
    size, flat = len(samples) // 4, True
    for (name, unit), series in ((key, [sample[key] for sample in samples]) for key in sorted(samples[0])):
        quarters = [median(series[n * size : (n + 1) * size]) for n in range(4)]
        grew = quarters[3] > quarters[1] * 1.1 + _SLACK[unit]
        flat &= not grew
        cells = "".join(f"{figure:7.0f}" for figure in (*quarters, max(series)))
        print(f"{f'{name}: {unit}':42}{cells}{'  GREW' if grew else ''}")
    return flat and not runs.keys() - {"succeeded", "skipped", "running"}
