"""When a check or a failed run is worth an alert, and what the alert says."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from ebenezer.timetable.zones import market_day
from ebenezer.words import counted, day_in_words, some_of

# A reminder waits for the next date, and for this long, so that checks either side of midnight send one.
LEAST_BETWEEN = timedelta(hours=12)
RUNS_NAMED = 5


class Alert(NamedTuple):
    title: str
    message: str
    good_news: bool = False


class Standing(NamedTuple):
    failures: int = 0
    failing_since: datetime | None = None
    alerted_at: datetime | None = None


class Change(NamedTuple):
    source: str
    detail: str
    standing: Standing
    tell: Literal["failing", "mended"] | None


def after_check(source: str, before: Standing, ok: bool, detail: str, now: datetime) -> Change:
    if ok:
        return Change(source, detail, Standing(), "mended" if before.alerted_at else None)
    last = before.alerted_at
    due = before.failures >= 1 and (
        last is None or (market_day(now) != market_day(last) and abs(now - last) >= LEAST_BETWEEN)
    )
    standing = Standing(before.failures + 1, before.failing_since or now, now if due else last)
    return Change(source, detail, standing, "failing" if due else None)


def source_alerts(changes: Sequence[Change]) -> list[Alert]:
    """At most one for those failing and one for those mended: a lost network fails them all."""
    alerts = []
    if failing := [change for change in changes if change.tell == "failing"]:
        lines = (
            f"{change.source}, since {day_in_words(market_day(since))}: {change.detail}"
            for change in failing
            if (since := change.standing.failing_since)
        )
        alerts.append(Alert(f"{_subject(failing)} failing", "\n".join(lines)))
    if mended := [change for change in changes if change.tell == "mended"]:
        lines = (f"{change.source}: {change.detail}" for change in mended)
        alerts.append(Alert(f"{_subject(mended)} working again", "\n".join(lines), good_news=True))
    return alerts


def _subject(changes: Sequence[Change]) -> str:
    return f"{some_of([change.source for change in changes])} {'is' if len(changes) == 1 else 'are'}"


def runs_alert(failed: Sequence[tuple[str, str]]) -> Alert:
    """One alert for any number of failed runs, each given as its schedule's label and what went wrong."""
    if len(failed) == 1:
        return Alert(f"{failed[0][0]} did not succeed", failed[0][1])
    by_text = defaultdict(list)
    for label, text in failed:
        by_text[text].append(label)
    causes = sorted(by_text.items(), key=lambda cause: -len(cause[1]))
    lines = [
        some_of(list(dict.fromkeys(labels)))
        + f" ({len(labels):,} runs)" * (len(labels) > 1)
        + f": {text[:400]}"
        for text, labels in causes[:RUNS_NAMED]
    ]
    if rest := sum(len(labels) for _, labels in causes[RUNS_NAMED:]):
        lines.append(f"And {counted(rest, 'other run')}.")
    return Alert(f"{len(failed):,} scheduled runs did not succeed", "\n".join(lines))
