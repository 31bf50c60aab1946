"""The instance's times."""

from fastapi import APIRouter, Depends
from pydantic import BaseModel

from ebenezer.runtime.cursors import stored_zone
from services.coordinator import schedules
from services.coordinator.api.deps import Db, only_owner
from services.coordinator.api.fields import Body, Text, TimeOfDay
from services.coordinator.problems import Problem

router = APIRouter(prefix="/api/settings", tags=["settings"], dependencies=[Depends(only_owner)])

_SCHEDULES = {"prices_at": ("prices", "crypto"), "late_prices_at": ("late-prices",), "health_at": ("health",)}


class InstanceSettings(BaseModel):
    prices_at: TimeOfDay
    late_prices_at: TimeOfDay | None
    health_at: TimeOfDay
    time_zone: str


class SettingsPatch(Body):
    prices_at: TimeOfDay | None = None
    late_prices_at: TimeOfDay | None = None  # Null switches it off.
    health_at: TimeOfDay | None = None
    time_zone: Text | None = None


@router.get("")
async def get_settings(db: Db) -> InstanceSettings:
    timings = await schedules.timings(db, *(ids[0] for ids in _SCHEDULES.values()))
    times = {
        field: timings[ids[0]].timetable.times[0] if timings[ids[0]].enabled else None
        for field, ids in _SCHEDULES.items()
    }
    return InstanceSettings(**times, time_zone=(await stored_zone(db)).key)


@router.patch("")
async def change_settings(patch: SettingsPatch, db: Db) -> InstanceSettings:
    async with db.transaction() as connection:
        if patch.time_zone not in (None, (await stored_zone(connection)).key):
            raise Problem(422, f"time_zone: {patch.time_zone!r:.80} cannot be set here; set TZ and restart")
        for field in (field for field in _SCHEDULES if field in patch.model_fields_set):
            at = getattr(patch, field)
            if at is None and field != "late_prices_at":
                raise Problem(422, f"{field}: null is not a time of day; use HH:MM, from 00:00 to 23:59")
            for schedule_id in _SCHEDULES[field]:
                await schedules.edit(connection, schedule_id, enabled=at is not None, times=at and [at])
    return await get_settings(db)
