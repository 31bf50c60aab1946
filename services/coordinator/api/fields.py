"""Values that requests share, each refused with a message that says what is allowed."""

import re
from datetime import time
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    WithJsonSchema,
)

from contracts.bodies import Body as Body
from ebenezer.timetable.times import DAYS, Day

_TIME_OF_DAY = r"^([01]?[0-9]|2[0-3]):([0-5][0-9])$"


def storable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("text may not hold a NUL or half of a surrogate pair")
    return text


def _time_of_day(value: object) -> time:
    if isinstance(value, time):
        return value
    if isinstance(value, str) and (found := re.fullmatch(_TIME_OF_DAY, value.strip())):
        return time(int(found[1]), int(found[2]))
    raise ValueError(f"{value!r:.80} is not a time of day; use HH:MM, from 00:00 to 23:59")


Text = Annotated[str, AfterValidator(storable)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(storable)
]
TimeOfDay = Annotated[
    time,
    PlainValidator(_time_of_day),
    PlainSerializer(lambda at: f"{at:%H:%M}", when_used="json"),
    WithJsonSchema({"type": "string", "pattern": _TIME_OF_DAY}),
]
Times = Annotated[
    list[TimeOfDay], Field(min_length=1, max_length=24), AfterValidator(lambda ts: sorted(set(ts)))
]
Days = Annotated[
    list[Annotated[Day, BeforeValidator(lambda day: day.strip().lower() if isinstance(day, str) else day)]],
    Field(min_length=1, max_length=7),
    AfterValidator(lambda days: [day for day in DAYS if day in days]),
]
