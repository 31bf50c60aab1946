"""Commands that start, stop and list runs."""

import select
from typing import Annotated

import typer
from rich.live import Live

from ebenezer.cli import output
from ebenezer.cli.client import Api, Token, Url, connect, segment
from ebenezer.cli.output import AsJson, Failure, Json, say, status_text, warn, when

PATIENCE = 120  # Unanswered looks at a run, half a second apart, before giving up on it.
MOST_STEPS = 10
UNSUCCESSFUL = ["partial", "failed", "stopped", "interrupted", "skipped"]

ScheduleId = Annotated[
    str, typer.Argument(metavar="SCHEDULE", help="An id from `ebenezer status`, such as prices or report:1.")
]
RunOrSchedule = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's number, or a schedule's id for its last run.")
]
Wait = Annotated[bool, typer.Option("--wait/--no-wait", help="Follow the run to its end.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, help="The most rows to show.")]


def find_run(api: Api, wanted: str) -> Json:
    if wanted.isdecimal():
        return api.get(f"/runs/{int(wanted)}")
    if last := api.get(f"/schedules/{segment(wanted)}")["last_run"]:
        return api.get(f"/runs/{last['id']}")
    raise Failure(f"{wanted} has never run. Start it with `ebenezer run {wanted}`.")


def outcome(run: Json) -> str:
    took = output.seconds_between(run["started_at"], run["finished_at"])
    ending = f" in {took}. {run['summary']}" if took else ""
    return f"Run {run['id']} of {run['schedule']}: {run['status']}{ending}"


def step_name(step: Json) -> str:
    return f"{step['label']} ({step['portfolio_name']})" if step["portfolio_name"] else str(step["label"])


def follow(api: Api, run: Json, *, quietly: bool) -> Json:
    from ebenezer.cli.progress import progress_table

    unanswered, pause = 0, 0.03
    with Live(progress_table(run), console=output.out if not quietly else output.nowhere) as live:
        while run["status"] == "running":
            select.select([], [], [], pause)  # time.sleep fails under faketime.
            pause = min(pause * 1.3, 0.5)
            try:
                run, unanswered = api.get(f"/runs/{run['id']}"), 0
            except Failure as failure:
                # A restart of the coordinator or the database cuts no step, so it does not end the wait.
                unanswered += 1
                if failure.problem.get("status", 0) < 500 or unanswered > PATIENCE:
                    raise
            live.update(progress_table(run))
    if not (quietly or output.out.is_terminal):
        say()
    return run


def see_through(api: Api, run: Json, *, wait: bool, as_json: bool) -> None:
    if not wait:
        output.answer(run, f"Started run {run['id']}. See it with `ebenezer trace {run['id']}`.", as_json)
        return
    try:
        run = follow(api, run, quietly=as_json)
    except KeyboardInterrupt:
        warn(f"Run {run['id']} goes on. To halt it: ebenezer stop {run['schedule']}")
        raise typer.Exit(130) from None
    if as_json:
        output.print_json(run)
    else:
        for step in api.first(MOST_STEPS, f"/runs/{run['id']}/steps"):
            if step["message"] and step["message"] not in run["summary"]:
                skipped = step["status"] == "skipped"
                name = step_name(step) + (" was skipped" if skipped else "")
                say(f"{name}: {step['message']}", "yellow" if skipped else "dim")
        say(outcome(run), output.STATUS_STYLES[run["status"]])
    if run["status"] != "succeeded":
        raise typer.Exit(1)


def run(
    schedule: ScheduleId,
    step: Annotated[str | None, typer.Option(metavar="JOB", help="Run this one step alone.")] = None,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Run a schedule's chain now, and show its progress. Exits 1 unless the run succeeds."""
    api = connect(url, token)
    path = f"/schedules/{segment(schedule)}" + (f"/steps/{segment(step)}" if step else "")
    see_through(api, api.call("POST", f"{path}/run"), wait=wait, as_json=as_json)


def resume(
    run: RunOrSchedule, wait: Wait = True, as_json: AsJson = False, url: Url = None, token: Token = None
) -> None:
    """Go on from the steps that a schedule's latest run did not finish."""
    api = connect(url, token)
    see_through(api, api.call("POST", f"/runs/{find_run(api, run)['id']}/resume"), wait=wait, as_json=as_json)


def stop(schedule: ScheduleId, as_json: AsJson = False, url: Url = None, token: Token = None) -> None:
    """Halt a schedule's active run. What it has saved stays."""
    api = connect(url, token)
    if schedule.isdecimal():
        named = find_run(api, schedule)
        if named["status"] != "running":
            raise Failure(f"Run {named['id']} has already ended: {named['status']}.")
        schedule = named["schedule"]
    stopped = api.call("POST", f"/schedules/{segment(schedule)}/stop")
    output.answer(stopped, f"Stopped run {stopped['id']}. To go on: ebenezer resume {stopped['id']}", as_json)


def runs(
    schedule: Annotated[str | None, typer.Argument(help="Only this schedule's runs.")] = None,
    failed: Annotated[
        bool, typer.Option("--failed", help="Only runs that ended and did not succeed.")
    ] = False,
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """List runs, newest first."""
    api = connect(url, token)
    items = api.first(limit, "/runs", schedule=schedule, status=UNSUCCESSFUL if failed else None)
    if schedule and not items:
        api.get(f"/schedules/{segment(schedule)}")  # A mistyped id is an error, not an empty history.
    if as_json:
        output.print_json({"items": items})
        return
    if not items:
        say("No run has gone wrong." if failed else "Nothing has run yet.")
        return
    rows = (
        (
            one["id"],
            one["schedule"],
            one["trigger"],
            status_text(one["status"]),
            when(one["started_at"], api.zone),
            output.seconds_between(one["started_at"], one["finished_at"]),
            one["summary"],
        )
        for one in items
    )
    headings = ("Run", "Schedule", "Trigger", "Status", "Started", "Took", "Summary")
    output.show(output.table(headings, rows, right=("Run", "Took"), whole=("Trigger", "Status", "Started")))
