"""A run's steps, drawn while it goes."""

from rich.console import RenderableType
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from ebenezer.cli.output import Json, plain, seconds_between


def tally(step: Json) -> str:
    failed = f", {step['failed']:,} failed" if step["failed"] else ""
    return f"{step['done']:,} of {step['total']:,}{failed}"


def _mark(step: Json, run: Json) -> RenderableType:
    if step["failed"]:
        return plain("✗", "red")
    if step["done"] == step["total"]:
        return plain("✓", "green")
    if step["started_at"] and run["status"] == "running":
        return Spinner("dots", style="cyan")
    return plain("·", "dim")


def progress_table(run: Json) -> Table:
    table = Table.grid(padding=(0, 2))
    for step in run["progress"]:
        table.add_row(
            _mark(step, run),
            plain(step["label"]),
            ProgressBar(max(step["total"], 1), step["done"] + step["failed"], width=20),
            plain(tally(step)),
            plain(seconds_between(step["started_at"], step["finished_at"]), "dim"),
        )
    return table
