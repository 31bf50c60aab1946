"""`ebenezer trace`: one run, as a timeline."""

from datetime import datetime

from rich.table import Table

from ebenezer.cli import output
from ebenezer.cli.client import Token, Url, connect
from ebenezer.cli.output import AsJson, Json, plain, say, seconds_between, status_text
from ebenezer.cli.runs import Limit, RunOrSchedule, find_run, outcome, step_name

BAR_WIDTH = 20
TROUBLES = ["failed", "interrupted"]


def bar(begins: float, ends: float, span: float) -> str:
    """Where a stretch of seconds lies within the run."""
    first = max(0, min(BAR_WIDTH - 1, int(begins / span * BAR_WIDTH)))
    length = max(1, min(BAR_WIDTH, round(ends / span * BAR_WIDTH)) - first)
    return ("·" * first + "█" * length).ljust(BAR_WIDTH, "·")


def overview(run: Json) -> Table:
    from ebenezer.cli.progress import tally

    def offset(instant: str) -> float:
        return (datetime.fromisoformat(instant) - datetime.fromisoformat(run["started_at"])).total_seconds()

    instants = [one[end] for one in (run, *run["progress"]) for end in ("started_at", "finished_at")]
    span = max(*map(offset, filter(None, instants)), 0.001)
    rows: list[tuple[object, ...]] = []
    for step in run["progress"]:
        if not step["started_at"]:
            rows.append((step["label"], "", "", plain("not started", "dim"), tally(step)))
            continue
        begins, ends = (
            offset(step["started_at"]),
            offset(step["finished_at"]) if step["finished_at"] else span,
        )
        drawn = plain(bar(begins, ends, span), "red" if step["failed"] else "cyan")
        took = seconds_between(step["started_at"], step["finished_at"])
        rows.append((step["label"], f"+{begins:,.2f} s", took, drawn, tally(step)))
    return output.table(
        ("Job", "Began", "Took", "Timeline", "Done"), rows, right=("Began", "Took"), whole=("Timeline",)
    )


def details(steps: list[Json]) -> Table:
    rows = (
        (
            step_name(step),
            status_text(step["status"]),
            step["attempts"],
            seconds_between(step["queued_at"], step["started_at"]),
            seconds_between(step["started_at"], step["finished_at"]),
            step["message"],
        )
        for step in steps
    )
    headings = ("Step", "Status", "Attempts", "Waited", "Took", "Message")
    return output.table(headings, rows, right=("Attempts", "Waited", "Took"), whole=("Status",))


def trace(
    run: RunOrSchedule, limit: Limit = 30, as_json: AsJson = False, url: Url = None, token: Token = None
) -> None:
    """Show a run as a timeline, then its steps with failures first. `--json` gives every step."""
    api = connect(url, token)
    found = find_run(api, run)
    path = f"/runs/{found['id']}/steps"
    if as_json:
        output.print_json({**found, "steps": list(api.each(path))})
        return
    say(outcome(found), "bold")
    due = f", due {output.when(found['due_at'], api.zone)}" if found["due_at"] else ""
    say(f"Started {output.when(found['started_at'], api.zone)}, trigger {found['trigger']}{due}\n")
    output.show(overview(found))
    troubled = any(step["failed"] for step in found["progress"])
    steps = api.first(limit + 1, path, status=TROUBLES) if troubled else []
    steps += [step for step in api.first(limit + 1, path) if step not in steps]
    if steps:
        say()
        output.show(details(steps[:limit]))
    if steps[limit:]:
        say(f"Only the first {limit:,} steps are shown. --limit shows more.", "dim")
