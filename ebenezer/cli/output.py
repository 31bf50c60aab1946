"""What commands print. Text from users and sources stays text: no markup, and no terminal codes."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Json = dict[str, Any]

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)
nowhere = Console(quiet=True)

STATUS_STYLES = {
    "succeeded": "green",
    "running": "cyan",
    "partial": "yellow",
    "stopped": "yellow",
    "interrupted": "yellow",
    "failed": "red",
    "skipped": "dim",
}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


class Failure(Exception):
    """The command cannot do what was asked. `problem` is what `--json` prints."""

    def __init__(self, message: str, problem: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.problem = {**(problem or {}), "detail": message}


def plain(value: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(" ", "" if value is None else str(value)), style)


def say(value: object = "", style: str = "") -> None:
    out.print(plain(value, style), soft_wrap=True)


def warn(value: object, style: str = "yellow") -> None:
    err.print(plain(value, style), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def answer(value: object, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        say(sentence)


def status_text(status: str) -> Text:
    return plain(status, STATUS_STYLES.get(status, ""))


def table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    right: Sequence[str] = (),
    whole: Sequence[str] = (),
) -> Table:
    """Columns in `right` hold figures. They and those in `whole` are the last to be wrapped."""
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        made.add_column(
            heading,
            justify="right" if heading in right else "left",
            no_wrap=heading in (*right, *whole),
            overflow="fold",
        )
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return made


def show(made: Table) -> None:
    """Into a pipe a row stays on one line, for grep."""
    if out.is_terminal:
        out.print(made)
        return
    wide = Console(width=10_000)
    with wide.capture() as captured:
        wide.print(made)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def when(instant: str | None, zone: tzinfo | None) -> str:
    return f"{datetime.fromisoformat(instant).astimezone(zone):%a %d %b %H:%M}" if instant else ""


def seconds_between(start: str | None, end: str | None) -> str:
    if not (start and end):
        return ""
    return f"{(datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds():,.2f} s"
