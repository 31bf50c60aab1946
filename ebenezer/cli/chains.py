"""`ebenezer chain ...`: the owner's own chains."""

import json
from typing import Annotated

import typer

from ebenezer.cli import output
from ebenezer.cli.client import Token, Url, connect, segment
from ebenezer.cli.output import AsJson, Failure, Json, say
from ebenezer.cli.schedules import days_in, listed, timing

Name = Annotated[str, typer.Argument(help="The chain's name. Its schedule's id is chain:NAME.")]


def step_of(text: str) -> Json:
    job, _, given = text.partition("=")
    if not given:
        return {"job": job}
    if job == "http" and not given.lstrip().startswith("{"):
        return {"job": job, "with": {"url": given}}
    try:
        return {"job": job, "with": json.loads(given)}
    except ValueError as error:
        raise Failure(f"What follows {job}= must be a JSON object: {error}.") from None


def set_chain(
    name: Name,
    steps: Annotated[
        list[str] | None,
        typer.Argument(metavar="STEP", help="JOB, http=URL or JOB=JSON. Default: the steps that it has."),
    ] = None,
    cron: Annotated[str | None, typer.Option(help='A cron expression, such as `"*/5 * * * *"`.')] = None,
    at: Annotated[str | None, typer.Option(help="Times of day, such as 09:00,17:30.")] = None,
    days: Annotated[str | None, typer.Option(help="Such as mon,thu or weekdays. Default: daily.")] = None,
    by_hand: Annotated[bool, typer.Option("--by-hand", help="Take its times away.")] = False,
    enabled: Annotated[bool | None, typer.Option("--on/--off", help="Switch its schedule.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Define a chain, or change one: what is not given stays as it was.

    `ebenezer chain set noon prices snapshot http=https://example.com/done --at 12:00 --days weekdays`
    """
    api, path = connect(url, token), f"/chains/{segment(name)}"
    try:
        chain = api.get(path)
    except Failure as failure:
        if failure.problem.get("status") != 404 or not steps:
            raise
        chain = {}
    if steps:
        chain["steps"] = [step_of(step) for step in steps]
    if cron is not None or by_hand:
        chain |= {"cron": cron, "days": None, "times": None}
    if at is not None:
        chain |= {"cron": cron, "times": listed(at)}
    if days is not None:
        chain["days"] = days_in(days)
    if enabled is not None:
        chain["enabled"] = enabled
    saved = api.call("PUT", path, json=chain)
    when = timing(saved) + ("" if saved["enabled"] else " (off)")
    output.answer(
        saved, f"Saved {name}: {when}. Run it now with `ebenezer run {saved['schedule']}`.", as_json
    )


def list_chains(as_json: AsJson = False, url: Url = None, token: Token = None) -> None:
    """List your chains."""
    items = list(connect(url, token).each("/chains"))
    if as_json:
        output.print_json({"items": items})
    elif items:
        rows = (
            (
                one["name"],
                " → ".join(s["job"] for s in one["steps"]),
                timing(one),
                "on" if one["enabled"] else "off",
            )
            for one in items
        )
        output.show(output.table(("Chain", "Steps", "When", "State"), rows))
    else:
        say("You have no chains. `ebenezer chain set --help` shows how to make one.")


def delete_chain(name: Name, as_json: AsJson = False, url: Url = None, token: Token = None) -> None:
    """Delete a chain and its schedule. Its runs stay in the history."""
    connect(url, token).request("DELETE", f"/chains/{segment(name)}")
    output.answer({"deleted": name}, f"Deleted {name}.", as_json)


def list_jobs(as_json: AsJson = False, url: Url = None, token: Token = None) -> None:
    """List the jobs that chains can be made of."""
    items = list(connect(url, token).each("/jobs"))
    if as_json:
        output.print_json({"items": items})
    else:
        rows = (
            (one["name"], one["label"], one["service"], "each portfolio" if one["per_portfolio"] else "once")
            for one in items
        )
        output.show(output.table(("Job", "Does", "Service", "Runs"), rows))
