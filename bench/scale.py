"""Each page, endpoint and command on a small instance and a large one, showing the same amount."""

import re
from statistics import median

from fastapi.routing import iter_route_contexts

from bench import books
from bench.rig import seconds_of, timed
from services.coordinator.app import routes

_REPEATS = 21
_SHOWN = 10

# Copies of the real run, to fill the history.
_HISTORY = """
    WITH copies AS (
        INSERT INTO runs (id, schedule_id, trigger, status, started_at, finished_at, unattended, plan,
                          portfolios, open_steps)
        SELECT 1000 + n, schedule_id, trigger, status, started_at, finished_at, unattended, plan,
            portfolios, 0
        FROM runs, generate_series(1, $2) n WHERE id = $1 RETURNING id
    )
    INSERT INTO steps (run_id, portfolio_id, position, attempts, queued_at, started_at, finished_at, phase,
                       status, job, exclusion_key, message)
    SELECT c.id, portfolio_id, position, attempts, queued_at, started_at, finished_at, phase, status, job,
        exclusion_key, message
    FROM copies c, steps WHERE run_id = $1
"""


def _paths(names):
    """Every route that can be read, with its parameters filled in."""
    for path in sorted(_readable(routes())):
        wanted = re.findall(r"\{(\w+)", path)
        if all(name in names for name in wanted) and not path.startswith(("/static", "/sign-in")):
            yield path, re.sub(r"\{(\w+)[^}]*\}", lambda found: str(names[found[1]]), path)


def _readable(app):
    return {route.path for route in iter_route_contexts(app.routes) if "GET" in (route.methods or ())}


async def measure(rig, portfolios):
    """Milliseconds. Both sizes have 50 runs of Prices, which at 10,000 portfolios is a million steps."""
    await books.fill(rig, portfolios)
    async with books.simulated(rig, "coordinator", "prices", "notes", model=False):
        run = await rig.system.run_now("prices")
        await seconds_of(rig, run)
        async with rig.db.connection() as db:
            await db.execute(_HISTORY, run["id"], 49, timeout=600)
            await db.execute("VACUUM ANALYZE", timeout=600)
        names = {"portfolio_id": 7, "run_id": run["id"], "schedule_id": "prices"}
        figures = {}

        async def read(path):
            response = await rig.system.api.get(path, params={"limit": _SHOWN}, follow_redirects=True)
            response.raise_for_status()

        for name, path in _paths(names):
            figures[f"GET {name}"] = median([await timed(read(path)) for _ in range(_REPEATS)])
        for command in (["status"], ["runs"], ["trace", run["id"]], ["export", "{}.zip", "--portfolio", 7]):
            times = [await timed(rig.command(*(str(word).format(n) for word in command))) for n in range(3)]
            figures[f"ebenezer {command[0]}"] = median(times)
        return {name: seconds * 1000 for name, seconds in figures.items()}
