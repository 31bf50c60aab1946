"""Commands for portfolios: import, export, holdings."""

import re
import sys
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from ebenezer.cli import output
from ebenezer.cli.client import Api, Token, Url, connect
from ebenezer.cli.output import AsJson, Failure, Json, say, warn
from ebenezer.local.home import private_draft
from ebenezer.words import counted

FIRST_NAME = "My portfolio"
NO_PORTFOLIO = "There is no portfolio yet. Make one with `ebenezer import FILE`."

Portfolio = Annotated[
    str | None,
    typer.Option("--portfolio", "-p", help="A portfolio's name or id. Not needed while there is only one."),
]


def find_portfolio(api: Api, wanted: str | None) -> Json | None:
    if wanted is None:
        found = api.first(11, "/portfolios")
    elif wanted.isdecimal():
        return api.get(f"/portfolios/{int(wanted)}")
    else:
        name = wanted.strip()
        found = api.first(11, "/portfolios", name=name) or [
            one for one in api.each("/portfolios", search=name) if one["name"].lower() == name.lower()
        ]
    if len(found) > 1:
        choices = ", ".join(f"{one['id']} ({one['name']})" for one in found[:10])
        raise Failure(f"Say which portfolio, with --portfolio: {choices}{'...' if found[10:] else ''}")
    return found[0] if found else None


def existing_portfolio(api: Api, wanted: str | None) -> Json:
    if portfolio := find_portfolio(api, wanted):
        return portfolio
    if wanted is None:
        raise Failure(NO_PORTFOLIO)
    raise Failure(f"There is no portfolio named {wanted!r}. `ebenezer portfolios` lists them.")


def pairs(given: list[str] | None, example: str) -> dict[str, str]:
    for pair in given or []:
        if "=" not in pair:
            raise Failure(f"{pair!r} is not NAME=VALUE, such as {example}.")
    return {name: value for name, _, value in (pair.partition("=") for pair in given or [])}


def ask(question: Json) -> str:
    choices = {str(number): choice for number, choice in enumerate(question["choices"], 1)}
    say(question["text"], "bold")
    for number, choice in choices.items():
        say(f"  {number}. {choice['label']}")
    while True:
        reply = str(typer.prompt("A number, or an ISIN" if question["free_text"] else "A number")).strip()
        if reply in choices:
            return str(choices[reply]["value"])
        if question["free_text"]:
            return reply


def explain(refusal: Failure) -> Failure:
    """The same refusal, with each row and question that it names spelled out."""
    lines = [str(refusal)]
    problems = refusal.problem.get("problems", [])
    lines += [f"  {one['where']}: {one['reason']}" for one in problems if one["reason"] not in lines[0]]
    for question in refusal.problem.get("questions", []):
        if not lines[-1].endswith(question["text"]):
            lines.append(question["text"])
        lines += [
            f'  --answer "{question["field"]}={choice["value"]}"  ({choice["label"]})'
            for choice in question["choices"]
        ]
    if "Nothing was imported" not in lines[0]:
        lines.append("Nothing was imported.")
    return Failure("\n".join(lines), refusal.problem)


def upload(api: Api, path: str, file: Path, answers: dict[str, str], *, may_ask: bool) -> Json:
    while True:
        try:
            with file.open("rb") as content:
                # The name stays here: brokers put the client id in it.
                return api.call("POST", path, files={"file": ("upload", content)}, data=answers)
        except Failure as refusal:
            questions = refusal.problem.get("questions")
            if questions and may_ask:
                answers = answers | {question["field"]: ask(question) for question in questions}
            elif refusal.problem.get("status") == 422:
                raise explain(refusal) from None
            else:
                raise


def report_import(result: Json, name: str, *, preview: bool) -> None:
    if preview and result["changes"]:
        from ebenezer.figures.formats import quantity

        rows = (
            (one["name"] or one["instrument"], *(quantity(Decimal(one[side])) for side in ("bought", "sold")))
            for one in result["changes"]
        )
        output.show(output.table(("Holding", "Bought", "Sold"), rows, right=("Bought", "Sold")))
    added = counted(result["added"], "trade")
    if result["balances"]:
        added += f" and {counted(result['balances'], 'balance')}"
    already = f"; {result['duplicates']:,} already there" if result["duplicates"] else ""
    say(f"{'Would add' if preview else 'Added'} {added} to {name}{already}.")
    for note in result["notes"]:
        say(note)
    if result["left_out_count"]:
        say(f"Left out {counted(result['left_out_count'], 'row')}:", "yellow")
        for row in result["left_out"]:
            say(f"  {row['where']}: {row['reason']}")
    if result["added"] and not preview:
        say("Its prices are being fetched. `ebenezer holdings` shows what it is worth.", "dim")


def import_file(
    file: Annotated[
        Path,
        typer.Argument(exists=True, dir_okay=False, help="A broker's file as downloaded, or an export."),
    ],
    portfolio: Portfolio = None,
    answer: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=VALUE", help="Answer a question about the file, without being asked."),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show what would be added; add nothing.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Add a file's trades to a portfolio, which is created if it does not exist.

    Importing a file again adds nothing twice. A file with a bad row changes nothing.
    """
    answers = pairs(answer, "date_order=dmy")
    api = connect(url, token)
    found = find_portfolio(api, portfolio)
    target = found or api.call("POST", "/portfolios", json={"name": portfolio or FIRST_NAME})
    path = f"/portfolios/{target['id']}/imports{'/preview' if preview else ''}"
    try:
        result = upload(api, path, file, answers, may_ask=sys.stdin.isatty() and not as_json)
    except (Failure, typer.Abort) as error:
        # After a lost connection the trades may be in there after all, so only a refusal undoes it.
        if not found and (isinstance(error, typer.Abort) or error.problem.get("status", 500) < 500):
            api.request("DELETE", f"/portfolios/{target['id']}")
        raise
    if preview and not found:
        api.request("DELETE", f"/portfolios/{target['id']}")
    if as_json:
        output.print_json({**result, "portfolio": target["id"] if found or not preview else None})
    else:
        report_import(result, target["name"], preview=preview)


def export(
    file: Annotated[
        Path | None,
        typer.Argument(dir_okay=False, help="Where to write. Default: named after the portfolio."),
    ] = None,
    portfolio: Portfolio = None,
    as_json: AsJson = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Save a portfolio's trades and balances as a zip that `ebenezer import` reads again."""
    api = connect(url, token)
    chosen = existing_portfolio(api, portfolio)
    content = api.request("GET", f"/portfolios/{chosen['id']}/export").content
    if file is None:
        file = Path("-".join(["ebenezer", *re.findall(r"\w+", chosen["name"].lower()[:60])]) + ".zip")
        if file.exists():
            raise Failure(f"{file} already exists. Name the file to write: ebenezer export FILE")
    with private_draft(file) as draft:
        draft.write(content)
    saved = {"portfolio": chosen["id"], "file": str(file), "bytes": len(content)}
    output.answer(saved, f"Saved {chosen['name']} to {file}.", as_json)


def portfolios(as_json: AsJson = False, url: Url = None, token: Token = None) -> None:
    """List the portfolios."""
    items = list(connect(url, token).each("/portfolios"))
    if as_json:
        output.print_json({"items": items})
    elif items:
        output.show(output.table(("Id", "Name"), ((one["id"], one["name"]) for one in items), right=("Id",)))
    else:
        warn(NO_PORTFOLIO)


def holdings(
    portfolio: Portfolio = None, as_json: AsJson = False, url: Url = None, token: Token = None
) -> None:
    """Show what a portfolio holds, and what that is worth."""
    api = connect(url, token)
    chosen = existing_portfolio(api, portfolio)
    items = list(api.each(f"/portfolios/{chosen['id']}/holdings"))
    if as_json:
        output.print_json({"items": items})
        return
    from ebenezer.figures.formats import price, quantity, rupees

    rows = (
        (
            one["symbol"] or one["name"],
            quantity(Decimal(one["quantity"])),
            price(Decimal(one["price"])) if one["price"] else "no price",
            one["price_date"],
            rupees(Decimal(one["cost"])) if one["cost"] else "",
            rupees(Decimal(one["value"])),
        )
        for one in items
    )
    headings = ("Holding", "Quantity", "Price", "As of", "Cost", "Value")
    output.show(output.table(headings, rows, right=headings[1:]))
    total = sum((Decimal(one["value"]) for one in items), Decimal(0))
    say(f"\n{chosen['name']}: {counted(len(items), 'holding')}, worth {rupees(total)}", "bold")
    for one in items:
        for flag in one.get("flags", []):
            say(f"{one['symbol'] or one['name']}: {flag['detail']}", "yellow")
