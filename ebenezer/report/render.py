"""A report as a subject, HTML and plain text."""

import re
from datetime import date
from decimal import Decimal
from functools import cache, partial
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from ebenezer.figures.formats import percent, rupees
from ebenezer.ledger.results import Figures
from ebenezer.report.load import Report
from ebenezer.timetable.zones import market_day
from ebenezer.words import counted, day_in_words

# Mail programs clip a long message, so lists end with "and 4 more".
MOST_STORIES = 8
MOST_FLAGGED = 5
# Longer than a weekend with a holiday on each side.
OLD_AFTER_DAYS = 4

_whole = partial(rupees, paise=False)


class Mail(NamedTuple):
    subject: str
    html: str
    text: str


def render(report: Report) -> Mail:
    figures = report.figures
    flagged = [holding for holding in figures.holdings if holding.flags]
    priced_on = _priced_on(figures)
    age = (figures.day - priced_on).days if priced_on else 0
    values = {
        "report": report,
        "name": " ".join(report.name.split()),
        "figures": figures,
        "headline": _headline(figures),
        "empty": not (figures.holdings or figures.balances),
        "priced_on": priced_on,
        "age": "today" if age <= 0 else f"{counted(age, 'day')} old",
        "old": age > OLD_AFTER_DAYS,
        "stories": report.signals[:MOST_STORIES],
        "more_stories": len(report.signals[MOST_STORIES:]),
        "flagged": flagged[:MOST_FLAGGED],
        "more_flagged": len(flagged[MOST_FLAGGED:]),
    }
    html, text = (_templates().get_template(f"report.{kind}").render(values) for kind in ("html", "txt"))
    return Mail(f"{values['name']}, {day_in_words(figures.day)}: {values['headline']}", html, text)


def _priced_on(figures: Figures) -> date | None:
    """The day that most of the value was priced on or after. One fresh coin must not hide stale shares."""
    priced = sorted(((h.price_date, h.value) for h in figures.holdings if h.price_date), reverse=True)
    left = sum((value for _, value in priced), Decimal()) / 2
    for day, value in priced:
        if (left := left - value) <= 0:
            return day
    return None


def _unbroken(text: str) -> Markup:
    """A line may break between a sign and ₹, which can make a loss read as a gain."""
    return Markup(re.sub(r"[-+]₹[\d,]+", r'<span style="white-space:nowrap">\g<0></span>', str(escape(text))))


def _headline(figures: Figures) -> str:
    worth = rupees(figures.net_worth, short=True)
    if figures.change is None:
        return worth
    return f"{worth}, {_moved(figures.change.amount)}"


def _moved(amount: Decimal) -> str:
    if abs(amount) < Decimal("0.5"):
        return "unchanged"
    return f"{'up' if amount > 0 else 'down'} {_whole(abs(amount))}"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("ebenezer.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        rupees=_whole, percent=percent, day=day_in_words, market_day=market_day, unbroken=_unbroken
    )
    return environment
