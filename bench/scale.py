"""Each page, endpoint and command on a small instance and a large one, showing the same amount."""

import re
from statistics import median

from fastapi.routing import iter_route_contexts

from bench import books
from bench.rig import seconds_of, timed
from services.coordinator.app import routes

_REPEATS = 21
_SHOWN = 10


def _paths(names):
    """Every route that can be read, with its parameters filled in."""
    for path in sorted(_readable(routes())):
        if not path.startswith(("/static", "/sign-in")):
            yield path, re.sub(r"\{(\w+)[^}]*\}", lambda found: str(names[found[1]]), path)


def _readable(app):
    return {route.path for route in iter_route_contexts(app.routes) if "GET" in (route.methods or ())}


async def measure(rig, portfolios):
    """Milliseconds. Both sizes have 50 runs of Prices, which at 10,000 portfolios is a million steps."""
    await books.fill(rig, portfolios)
    async with books.simulated(rig, "coordinator", "prices", "notes", model=False):
        run = await rig.system.run_now("prices")
        await seconds_of(rig, run)
        await rig.repeat_in_history(run, 49)
        await rig.chain("mine", "notes")
        member = await rig.system.call("POST", "/api/members", json={"name": "Asha", "portfolios": [7]})
        names = {"portfolio_id": 7, "run_id": run["id"], "schedule_id": "prices"}
        names |= {"name": "mine", "member_id": member["id"]}
        figures = {}

        async def read(path):
            asked = {"limit": _SHOWN, "name": "mine"}
            response = await rig.system.api.get(path, params=asked, follow_redirects=True)
            response.raise_for_status()

        for name, path in _paths(names):
            figures[f"GET {name}"] = median([await timed(read(path)) for _ in range(_REPEATS)])
        for command in (
            ["status"],
            ["runs"],
            ["trace", run["id"]],
            ["portfolios"],
            ["holdings", "--portfolio", 7],
            ["settings", "--portfolio", 7],
            ["schedule", "prices"],
            ["chain", "list"],
            ["export", "{}.zip", "--portfolio", 7],
        ):
            times = [await timed(rig.command(*(str(word).format(n) for word in command))) for n in range(3)]
            figures[f"ebenezer {command[0]}"] = median(times)
        return {name: seconds * 1000 for name, seconds in figures.items()}
