"""Commands that show schedules and change when they run."""

from datetime import tzinfo
from typing import Annotated, Any

import typer

from ebenezer.cli import output
from ebenezer.cli.books import existing_portfolio, pairs
from ebenezer.cli.client import Token, Url, connect, segment
from ebenezer.cli.output import AsJson, Failure, Json, say, status_text, warn, when
from ebenezer.cli.runs import Limit, ScheduleId, outcome

WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAY_WORDS = {"daily": WEEK, "weekdays": WEEK[:5], "weekends": WEEK[5:]}
UNREMARKABLE = ("Running", "Every step is done")
NULLABLE = ("late_prices_at", "news.skip")
LISTS = ("news.times", "news.skip", "report.days", "report.to")


def listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def days_in(text: str) -> list[str]:
    return [day for word in listed(text.lower()) for day in DAY_WORDS.get(word, [word])]


def timing(schedule: Json) -> str:
    if schedule.get("state"):
        return f"SQL: {schedule['state']}"
    if schedule["cron"]:
        return str(schedule["cron"])
    if not schedule["times"]:
        return "by hand"
    days = next((word for word, days in DAY_WORDS.items() if days == schedule["days"]), None)
    return f"{days or ','.join(schedule['days'])} {', '.join(schedule['times'])}"


def next_time(schedule: Json, zone: tzinfo | None) -> str:
    if schedule.get("state") not in (None, "notRunning", "running"):
        return "halted"
    return when(schedule["next_due_at"], zone) if schedule["enabled"] else "off"


def status(limit: Limit = 50, as_json: AsJson = False, url: Url = None, token: Token = None) -> None:
    """Show each schedule, its last run and its next time. Exits 1 if Ebenezer is not ready."""
    api = connect(url, token)
    readiness = api.send("GET", "/readyz")
    reason = None if readiness.is_success else api.read(readiness).get("detail", "no reason given")
    found = api.first(limit + 1, "/schedules")
    items, more = found[:limit], len(found) > limit
    clock = api.send("GET", "/api/clock")  # A member is not told.
    ticking = api.read(clock)["running"] if clock.is_success else None
    if as_json:
        state = {"url": api.url, "ready": not reason, "reason": reason, "clock_running": ticking}
        output.print_json(state | {"items": items, "more": more})
    else:
        say(f"Ebenezer at {api.url}, times in {api.zone or 'local time'}\n", "bold")
        rows = (
            (
                one["id"],
                timing(one),
                next_time(one, api.zone),
                status_text(one["last_run"]["status"]) if one["last_run"] else "never run",
                when((one["last_run"] or {}).get("started_at"), api.zone),
            )
            for one in items
        )
        headings = ("Schedule", "When", "Next", "Last run", "Started")
        output.show(output.table(headings, rows, whole=("Next", "Last run", "Started")))
        for one in items:
            # A run that succeeded has something to say too, when a step warned of a failing source.
            if one["last_run"] and one["last_run"]["summary"] not in (*UNREMARKABLE, one["catch_up"]):
                say(f"{one['id']}: {one['last_run']['summary']}", "yellow")
            elif one["catch_up"]:
                say(f"{one['id']}: {one['catch_up']}")
        if ticking is False:
            say("No clock is running, so nothing starts by itself.", "yellow")
        if more:
            say(f"Only the first {limit:,} schedules are shown. --limit shows more.", "dim")
    if reason:
        warn(f"Not ready: {reason}", "red")
        raise typer.Exit(1)


def schedule(
    schedule: ScheduleId,
    reset: Annotated[bool, typer.Option("--reset", help="Set a halted scheduleControl row going.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Show one schedule's steps and its next five times. `settings` and `chain set` change them."""
    api = connect(url, token)
    path = f"/schedules/{segment(schedule)}"
    found = api.call("POST", f"{path}/reset") if reset else api.get(path)
    if as_json:
        output.print_json(found)
        return
    last = found["last_run"]
    say(found["label"] + (f" for {found['portfolio_name']}" if found["portfolio_name"] else ""), "bold")
    say(f"Steps  {' → '.join(found['steps'])}")
    say(f"When   {timing(found)}{' (off)' if next_time(found, None) == 'off' else ''}")
    say("Next   " + ("\n       ".join(when(at, api.zone) for at in found["next_times"]) or "nothing is due"))
    say(f"Last   {outcome(last)}" if last else "Last   never run")
    if found["catch_up"] and found["catch_up"] not in last["summary"]:
        say(f"       {found['catch_up']}")


def flatten(settings: Json) -> Json:
    flat: Json = {}
    for name, value in settings.items():
        flat |= {f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def as_typed(name: str, value: object) -> object:
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None:
        return "off" if name == "late_prices_at" else "default"
    return ",".join(value) if isinstance(value, list) else value


def patch_of(changes: dict[str, str], current: Json) -> Json:
    """The API reads `on`, `off` and numbers from text by itself, and says what it does not allow."""
    patch: Json = {}
    for name, text in changes.items():
        if name not in current:
            raise Failure(f"There is no setting {name!r} here. There are: {', '.join(current)}.")
        value: Any = days_in(text) if name == "report.days" else listed(text) if name in LISTS else text
        if name in NULLABLE and text.lower() == as_typed(name, None):
            value = None
        group, _, field = name.rpartition(".")
        (patch.setdefault(group, {}) if group else patch)[field] = value
    return patch


def settings(
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="NAME=VALUE", help="Lists take commas.")
    ] = None,
    portfolio: Annotated[
        str | None, typer.Option("--portfolio", "-p", help="A portfolio's settings, by its name or id.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Show or change the instance's times, or a portfolio's news and report.

    `ebenezer settings prices_at=19:00 late_prices_at=off`

    `ebenezer settings report.enabled=on report.days=weekdays report.time=08:00 report.to=me@example.com`
    """
    wanted = pairs(changes, "prices_at=19:00")
    api = connect(url, token)
    path = "/settings"
    if portfolio or any(name.startswith(("news.", "report.", "benchmark")) for name in wanted):
        path = f"/portfolios/{existing_portfolio(api, portfolio)['id']}/settings"
    found = api.get(path)
    if wanted:
        found = api.call("PATCH", path, json=patch_of(wanted, flatten(found)))
    if as_json:
        output.print_json(found)
    else:
        rows = ((name, as_typed(name, value)) for name, value in flatten(found).items())
        output.show(output.table(("Setting", "Value"), rows, whole=("Setting",)))
