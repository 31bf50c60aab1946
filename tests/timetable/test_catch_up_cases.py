from datetime import UTC, datetime, timedelta

import pytest

from ebenezer.timetable import catch_up
from ebenezer.timetable.catch_up import ActiveRun, Drop, Due, Hold, Skip, Start, take_up
from ebenezer.timetable.zones import INDIA

DUE = datetime(2026, 10, 11, 13, 15, tzinfo=UTC)
DAY = 86_400


def at(seconds):
    return DUE + timedelta(seconds=seconds)


ONE, YESTERDAYS = Due(DUE, DUE), Due(at(-DAY), at(-DAY))
LEFTOVER, LIVE = ActiveRun(at(-2 * DAY), False), ActiveRun(at(-2 * DAY), True)
BACK_LATE = {"now": at(3600), "available_since": at(3600)}

CASES = {
    "on time": ([ONE], {}, Start("schedule")),
    "back after 60 s": ([ONE], {"now": at(60), "available_since": at(60)}, Start("schedule")),
    "back after 61 s": ([ONE], {"now": at(61), "available_since": at(61)}, Start("catch_up")),
    "a backlog is no miss": ([ONE], {"now": at(3600)}, Start("schedule")),
    "the clock slept": ([ONE._replace(missed=True)], {"now": at(3600)}, Start("catch_up")),
    "its message was lost": ([ONE._replace(resent=True)], {"now": at(61)}, Start("catch_up")),
    "lost, and soon sent again": ([ONE._replace(resent=True)], {"now": at(5)}, Start("schedule")),
    "never run, on time": ([ONE], {"last_whole_run_at": None}, Start("schedule")),
    "never run, missed": ([ONE], BACK_LATE | {"last_whole_run_at": None}, Drop(catch_up.NEVER_RUN)),
    "run just before": ([ONE], BACK_LATE | {"last_whole_run_at": at(-1)}, Start("catch_up")),
    "run just after": ([ONE], BACK_LATE | {"last_whole_run_at": at(1)}, Drop(catch_up.SETTLED)),
    "a later one is on its way": ([ONE], BACK_LATE | {"clock_owes_more": True}, Drop(catch_up.OVERTAKEN)),
    "busy": ([ONE], {"active": LIVE}, Skip()),
    "busy between two steps": ([ONE], {"active": LEFTOVER}, Skip()),
    "a leftover": ([ONE], BACK_LATE | {"active": LEFTOVER}, Start("catch_up", end_leftover=True)),
    "a live leftover": ([ONE], BACK_LATE | {"active": LIVE}, Hold()),
    "a step begun since": ([ONE], BACK_LATE | {"active": ActiveRun(at(3599), False)}, Hold()),
    "held, so no leftover": ([ONE._replace(held=True)], BACK_LATE | {"active": LEFTOVER}, Hold()),
    "on time after a miss": ([YESTERDAYS, ONE], {"available_since": at(0)}, Start("schedule")),
    "on time after a miss, busy": ([YESTERDAYS, ONE], {"available_since": at(0), "active": LIVE}, Hold()),
    "on time after sleep, a leftover": ([Due(DUE, at(-DAY))], {"active": LEFTOVER}, Start("schedule", True)),
}


@pytest.mark.parametrize(("dues", "changes", "expected"), CASES.values(), ids=CASES)
def test_what_becomes_of_a_due_time(dues, changes, expected):
    usual = {"now": at(1), "available_since": at(-9 * DAY), "last_whole_run_at": at(-2 * DAY), "active": None}
    decision = take_up(dues, **usual | changes)
    assert (type(decision), decision) == (type(expected), expected)


def test_the_label_reads_in_local_time():
    caught = datetime(2026, 10, 12, 9, 2, 59, tzinfo=INDIA)
    assert catch_up.catch_up_label(DUE, caught, INDIA) == "Missed 18:45 on 11 Oct; caught up at 09:02"
