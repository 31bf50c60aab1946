"""Our side of the benchmarks: ordinary jobs from a user's package."""

from bench import loading
from bench.work import INSERT_NUMBERED, mark
from ebenezer.runtime.context import Service
from ebenezer.runtime.jobs import group_job, job

QUICK = {"per_portfolio": True, "group": 500, "concurrency": 2000}


def _jobs(number):
    @job(f"saved{number}", **QUICK)
    async def saved(step):
        step.save(INSERT_NUMBERED, step.portfolio_id, number)

    @job(f"alone{number}", **QUICK)
    async def alone(step):
        await step.db.execute(INSERT_NUMBERED, step.portfolio_id, number)

    @group_job(f"grouped{number}", **QUICK)
    async def grouped(group):
        async with group.transaction() as db:
            statement = "INSERT INTO bench (portfolio, step) SELECT unnest($1::bigint[]), $2"
            await db.execute(statement, group.portfolio_ids, number)

    return saved, alone, grouped


def _marking(name):
    @job(name)
    async def marking(_):
        mark(name)

    return marking


service = Service(
    jobs=[*_jobs(1), *_jobs(2), *map(_marking, ("due", "first", "second")), loading.load, loading.load_bare]
)
