"""The list of commands, and how a failure reaches the user."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from ebenezer.cli import books, chains, database, runs, schedules, timeline
from ebenezer.cli.output import Failure, print_json, warn
from ebenezer.local import faketime
from ebenezer.local.errors import LocalError
from ebenezer.runtime.faults import CannotStart

app = typer.Typer(
    help="An Indian investor's daily bookkeeping, unattended. Start with `ebenezer up`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("ebenezer-schedules"))
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def up(
    demo: Annotated[
        bool, typer.Option("--demo", help="Use simulated sources and a sample portfolio, kept apart.")
    ] = False,
) -> None:
    """Run everything in one process, and print the sign-in link.

    Unless EBENEZER_DATABASE_URL and EBENEZER_BROKER_URL are set, it starts a PostgreSQL and a RabbitMQ of
    its own, with their data in EBENEZER_HOME, and installs them first if they are missing.
    """
    if not demo:  # Its simulated sources read this process's clock.
        faketime.leave_to_the_database()
    from ebenezer.cli.up import up as start

    start(demo)


def serve(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME",
            help="clock, coordinator, prices, news, notes, reports, health, webhooks, or one of your own.",
        ),
    ],
) -> None:
    """Run the named services, on the servers at EBENEZER_DATABASE_URL and EBENEZER_BROKER_URL."""
    faketime.leave_to_the_database()
    import uvloop

    from ebenezer.runtime import service
    from ebenezer.runtime.settings import load_settings

    uvloop.run(service.serve(list(dict.fromkeys(names)), load_settings()))


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """What the user can put right is a sentence and exit status 1, never a traceback."""

    @wraps(command)
    def guarded(**options: Any) -> None:
        try:
            command(**options)
            sys.stdout.flush()
        except BrokenPipeError:  # As after `| head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(1) from None
        except (Failure, LocalError, CannotStart, OSError) as error:
            failure = error if isinstance(error, Failure) else Failure(str(error))
            if options.get("as_json"):
                print_json(failure.problem)
            warn(failure, "red")
            raise typer.Exit(1) from None

    return guarded


COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Running Ebenezer": {"up": up, "serve": serve, "backup": database.backup, "restore": database.restore},
    "Portfolios": {
        "import": books.import_file,
        "holdings": books.holdings,
        "portfolios": books.portfolios,
        "export": books.export,
    },
    "Runs": {
        "status": schedules.status,
        "run": runs.run,
        "stop": runs.stop,
        "resume": runs.resume,
        "runs": runs.runs,
        "trace": timeline.trace,
    },
    "Schedules": {"schedule": schedules.schedule, "settings": schedules.settings},
}
for panel, commands in COMMANDS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=panel)(reporting(command))
app.command(rich_help_panel="Schedules", context_settings={"ignore_unknown_options": True})(
    reporting(database.psql)
)

chain = typer.Typer(help="Your own chains of jobs, and their schedules.", no_args_is_help=True)
chain.command("set")(reporting(chains.set_chain))
chain.command("list")(reporting(chains.list_chains))
chain.command("delete")(reporting(chains.delete_chain))
chain.command("jobs")(reporting(chains.list_jobs))
app.add_typer(chain, name="chain", rich_help_panel="Schedules")
