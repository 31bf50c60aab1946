"""Every other feature, through the API and the command line. `size` multiplies the usual size."""

from datetime import timedelta

from bench import books
from bench.rig import seconds_of, timed
from services.coordinator.engine.prune import prune


async def measure(rig, size):
    """Seconds, for 10,000 rows, 100 portfolios, 4 days down and 50,000 old steps, each times `size`."""
    system, portfolios = rig.system, 100 * size
    await books.fill(rig, portfolios, among=200)
    await rig.db.execute("UPDATE portfolios SET report_to = array['p' || id || '@example.com']")
    figures = {}
    async with books.simulated(rig, "coordinator", "prices", "news", "notes", "reports") as (market, _):
        for job in ("prices", "benchmark", "snapshot", "news", "notes", "report"):
            run = await system.run_now(await rig.chain(job, job))
            figures[f"The {job} job"] = await seconds_of(rig, run)

        file = system.folder / "trades.csv"
        file.write_bytes(books.trades_file(0, 10_000 * size))
        path = f"/api/portfolios/{await system.portfolio('By API')}"
        for name, work in {
            "Import, API": lambda: system.call("POST", f"{path}/imports", files={"file": file.read_bytes()}),
            "The same file again, API": lambda: system.call(
                "POST", f"{path}/imports", files={"file": file.read_bytes()}
            ),
            "Holdings of that portfolio, API": lambda: system.get(f"{path}/holdings"),
            "Export, API": lambda: system.api.get(f"{path}/export"),
            "Import, command": lambda: rig.command("import", file, "--portfolio", "By command"),
            "Export, command": lambda: rig.command("export", "--portfolio", "By command"),
        }.items():
            figures[name] = await timed(work())
            await system.quiet(600)

        market.today += timedelta(days=4 * size)
        await system.pass_time(days=4 * size)
        figures["Backfill after downtime"] = await seconds_of(rig, await system.run_now("prices"))
    await rig.repeat_in_history(run, 500)
    await system.pass_time(days=100)
    await rig.db.execute("DELETE FROM schedules WHERE kind = 'chain'")
    return figures | {"Pruning": await timed(prune(rig.db, 90))}
