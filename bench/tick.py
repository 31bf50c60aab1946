"""What the clock's idle tick costs, by the number of schedules."""

from statistics import median

from bench.rig import timed
from ebenezer.runtime.database import Database
from services.clock.store import look_ahead


async def measure(rig, schedules):
    await rig.portfolios(schedules // 2)
    await rig.db.execute(
        "UPDATE schedules SET next_due_at = app_now() + interval '1 hour' + seq * interval '1 s'"
    )
    db = await Database.open(rig.system.options["database_url"], by_index=True)
    try:
        return {"Idle tick (µs)": median([await timed(look_ahead(db)) for _ in range(2000)]) * 1e6}
    finally:
        await db.close()
