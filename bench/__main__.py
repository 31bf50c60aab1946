"""Run the benchmarks, and print the median of each figure.

Everyone shares one PostgreSQL and one RabbitMQ, with durability on. Run it on an otherwise idle machine.
"""

import argparse
import asyncio
import os
import platform
from statistics import median, quantiles

from rich.console import Console
from rich.table import Table

from bench import features, idle, latency, loading, prices, scale, throughput, tick
from bench.rig import Rig
from tests.servers import private_servers


class Bench:
    def __init__(self, pair, options):
        self._servers, self.runs, self.portfolios = pair, options.runs, options.portfolios

    async def once(self, measure, *arguments):
        async with Rig.on(self._servers) as rig:
            return await measure(rig, *arguments)

    async def each_run(self, measure, *arguments):
        return [await self.once(measure, *arguments) for _ in range(self.runs)]

    async def medians(self, measure, *arguments):
        runs = await self.each_run(measure, *arguments)
        return {name: median(run[name] for run in runs) for name in runs[0]}


def show(title, header, rows):
    table = Table(*header, title=title, title_justify="left")
    for name, *figures in rows:
        table.add_row(name, *(f"{f:,.0f}" if f >= 100 else f"{f:.3g}" for f in figures))
    Console(width=130).print(table)


def show_by_size(title, by_size):
    *_, smaller, largest = by_size.values()
    rows = [(n, *(figures[n] for figures in by_size.values()), largest[n] / smaller[n]) for n in largest]
    show(title, ("", *(f"{size:,}" for size in by_size), "last ÷ the one before"), rows)


def _tuned(peer, tuning):
    return lambda rig, portfolios: peer(*tuning, rig, portfolios)


async def steps_a_second(bench):
    contenders = throughput.OURS | {name: _tuned(*peer) for name, peer in throughput.PEERS.items()}
    rates = {name: await bench.each_run(measure, bench.portfolios) for name, measure in contenders.items()}
    fastest = max(median(rates[name]) for name in throughput.PEERS)
    rows = [
        (name, median(runs), min(runs), max(runs), median(runs) / fastest) for name, runs in rates.items()
    ]
    show(
        f"Two steps for each of {bench.portfolios:,}",
        ("", "steps/s", "least", "most", "÷ fastest peer"),
        rows,
    )


async def tune(bench):
    rows = [
        (
            name,
            *[await bench.once(_tuned(peer, tuning), bench.portfolios // 5) for tuning in throughput.TUNINGS],
        )
        for name, (peer, _) in throughput.PEERS.items()
    ]
    show("Steps a second, by (processes, concurrency)", ("", *map(str, throughput.TUNINGS)), rows)


async def latencies(bench):
    for title, contenders, samples in (
        ("Idle, due time to the first step running (ms)", latency.LATENESS, 34),
        ("Idle, one step's end to the next one's start (ms)", latency.GAPS, 50),
    ):
        rows = []
        for name, measure in contenders.items():
            pooled = [sample for run in await bench.each_run(measure, samples) for sample in run]
            rows.append((name, len(pooled), median(pooled), quantiles(pooled, n=100, method="inclusive")[98]))
        show(title, ("", "samples", "median", "p99"), rows)


async def day_of_files(bench):
    if not loading.SOURCES.is_dir():
        print("Skipped loading: the recorded files are not beside this checkout, in ../shared")
        return
    show("A day's NSE, BSE and AMFI files", ("", ""), (await bench.medians(loading.measure)).items())


async def at_rest(bench):
    show("ebenezer up, idle", ("", ""), (await bench.medians(idle.measure)).items())


def by_size(title, measure, sizes):
    async def run(bench):
        show_by_size(title, {size: await bench.medians(measure, size) for size in sizes(bench.portfolios)})

    return run


BENCHMARKS = {
    "throughput": steps_a_second,
    "latency": latencies,
    "loading": day_of_files,
    "prices": by_size("The Prices chain, by portfolios", prices.measure, lambda n: (1, n // 10, n)),
    "scale": by_size("Pages, endpoints and commands (ms), by portfolios", scale.measure, lambda n: (10, n)),
    "tick": by_size("The clock, by schedules", tick.measure, lambda n: (10, n * 10)),
    "idle": at_rest,
    "features": by_size("Features (s), by multiple of the usual size", features.measure, lambda _: (1, 10)),
}


async def main(options):
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with private_servers() as pair:
        for name in options.names or BENCHMARKS:
            await (BENCHMARKS | {"tune": tune})[name](Bench(pair, options))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"any of {', '.join(BENCHMARKS)} (the default is all), or tune"
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--portfolios", type=int, default=10_000)
    chosen = parser.parse_args()
    if unknown := set(chosen.names) - {*BENCHMARKS, "tune"}:
        parser.error(f"there is no benchmark called {min(unknown)!r}")
    asyncio.run(main(chosen))
