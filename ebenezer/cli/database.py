"""Commands that go straight to the database: `backup`, `restore` and `psql`."""

import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from ebenezer.cli.output import AsJson, Failure, answer
from ebenezer.local import backups, home, install, instance

STANDARD_STREAM = Path("-")


@contextmanager
def reached(*, may_create: bool) -> Iterator[str]:
    """The database that is named, else that of a running `up`, else the private one, started for now."""
    from ebenezer.local.postgres import Postgres
    from ebenezer.runtime.settings import load_settings

    settings = load_settings()
    private = Postgres(settings.home)
    if settings.database_url:
        yield settings.database_url.get_secret_value()
    # The demo never stands in for real data that is merely not running.
    elif running := (instance.running_in if private.data.exists() else instance.find)(settings.home):
        yield running.database_url
    elif private.data.exists() or may_create:
        install.ensure(["postgres"])
        with home.hold(settings.home), private:
            yield private.url
    else:
        raise Failure(f"There is no database in {settings.home}. Is EBENEZER_HOME set as it is for `up`?")


def backup(
    file: Annotated[
        Path | None,
        typer.Argument(
            dir_okay=False, help="Where to write, or - for standard output. Default: a dated name."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Save the whole database to a file, whether Ebenezer is running or not.

    The file is pg_dump's custom format, readable by you alone. It is not encrypted.
    """
    file = file or Path(f"ebenezer-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.dump")
    with reached(may_create=False) as url:
        if file == STANDARD_STREAM:
            backups.dump(url, sys.stdout.buffer)
            return
        with home.private_draft(file) as draft:
            backups.dump(url, draft)
    size = file.stat().st_size
    answer({"file": str(file), "bytes": size}, f"Saved {file} ({size / 1e6:,.1f} MB).", as_json)


def restore(
    file: Annotated[
        Path,
        typer.Argument(
            exists=True, dir_okay=False, allow_dash=True, help="A backup, or - for standard input."
        ),
    ],
    as_json: AsJson = False,
) -> None:
    """Load a backup into an instance that has no portfolios or chains, whether it is running or not.

    Reports and your own chains go on from their next due time, so nothing is sent twice.
    """
    with reached(may_create=True) as url, tempfile.NamedTemporaryFile() as piped:
        if file == STANDARD_STREAM:
            shutil.copyfileobj(sys.stdin.buffer, piped)
            piped.flush()
        backups.restore(url, Path(piped.name) if file == STANDARD_STREAM else file)
    sentence = "Restored. Prices and news catch up; reports and your own chains wait for their next time."
    answer({"restored": str(file)}, sentence, as_json)


def psql(
    arguments: Annotated[list[str] | None, typer.Argument(help="Passed on to psql, such as -c SQL.")] = None,
) -> None:
    """Open psql on Ebenezer's database, as for the `scheduleControl` table."""
    with reached(may_create=False) as url:
        command, environment = backups.client("psql", url)
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is psql's, to cancel a query with.
        done = subprocess.run([*command, *(arguments or ())], env=environment, check=False)
    raise typer.Exit(done.returncode)
