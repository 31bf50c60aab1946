"""How the templates write dates, spans and statuses. Pure."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from ebenezer.timetable.times import DAYS
from ebenezer.words import day_in_words
from services.coordinator.api.run_views import Progress, Run

# Each status has a mark of its own, so that none is told by colour alone.
STATUSES = {
    "running": ("Running", "busy", ""),
    "queued": ("Queued", "quiet", "…"),
    "waiting": ("Waiting", "quiet", "…"),
    "succeeded": ("Succeeded", "good", "✓"),
    "skipped": ("Skipped", "quiet", "–"),
    "partial": ("Partly failed", "warn", "!"),
    "failed": ("Failed", "bad", "✕"),
    "stopped": ("Stopped", "warn", "■"),
    "interrupted": ("Stopped by a restart", "warn", "■"),
}
TRIGGERS = {
    "schedule": "On schedule",
    "catch_up": "Catch-up",
    "manual": "Run by hand",
    "step": "One step, by hand",
    "resume": "Resumed",
    "import": "After an import",
}
_NEARBY = {-1: "yesterday", 0: "today", 1: "tomorrow"}


def day(on: date) -> str:
    return day_in_words(on)


def moment(at: datetime, now: datetime) -> str:
    """In the zone of `now`: "today 18:45", "Fri 8 Jan 18:45", or with the year if it is another."""
    at = at.astimezone(now.tzinfo)
    dated = f"{at:%a} {at.day} {at:%b}" if at.year == now.year else day(at)
    return f"{_NEARBY.get((at.date() - now.date()).days, dated)} {at:%H:%M}"


def span(length: timedelta) -> str:
    seconds = max(length.total_seconds(), 0)
    if seconds < 1:
        return f"{int(seconds * 1000)} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def weekdays(days: Sequence[str]) -> str:
    places = sorted(place for place, name in enumerate(DAYS) if name in days)
    names = [DAYS[place].title() for place in places]
    if len(names) == len(DAYS):
        return "Daily"
    if len(names) > 2 and places[-1] - places[0] == len(places) - 1:
        return f"{names[0]} to {names[-1]}"
    return ", ".join(names)


def state_in(steps: Progress, run: Run) -> str:
    """One status for all the steps at a position. Those that never came to run are "skipped"."""
    going = run.status == "running"
    if steps.running or (going and steps.started_at and not steps.finished_at and steps.done):
        return "running"
    if steps.failed:
        return "partial" if steps.done else "failed"
    if run.status == "stopped" and steps.started_at and steps.done < steps.total:
        return "stopped"
    if steps.done:
        return "succeeded"
    return "waiting" if going else "skipped"
