"""Turning a schedule's chain into a plan."""

from collections.abc import Iterable

from contracts.catalogue import CHAINS, JOBS, JobSpec
from contracts.plans import Plan, PlannedStep
from ebenezer.runtime.database import Queries

_BUILT_IN = {
    name: Plan(label=chain.label, steps=tuple(PlannedStep(job=JOBS[job]) for job in chain.jobs))
    for name, chain in CHAINS.items()
}


async def known_jobs(db: Queries) -> dict[str, JobSpec]:
    own = {row["name"]: JobSpec(**row["spec"]) for row in await db.fetch("SELECT * FROM jobs ORDER BY name")}
    return JOBS | own | JOBS


async def plans_for(db: Queries, wanted: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Plan]:
    """The plan for each (kind of schedule, chain). One with no steps means that there is no such chain."""
    wanted = set(wanted)
    own: dict[str, Plan] = {}
    if names := [name for kind, name in wanted if kind != "builtin"]:
        jobs = await known_jobs(db)
        for row in await db.fetch("SELECT name, steps FROM chains WHERE name = ANY($1)", names):
            steps = (PlannedStep(job=jobs[step["job"]], params=step["with"]) for step in row["steps"])
            own[row["name"]] = Plan(label=row["name"], steps=tuple(steps))
    return {
        (kind, name): (own.get(name) if kind != "builtin" else None)
        or _BUILT_IN.get(name)
        or Plan(label=name, steps=())
        for kind, name in wanted
    }
