"""What the model is told about a portfolio: finished figures, and nothing that names its owner."""

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from ebenezer.desk.notes import NotePage
from ebenezer.desk.stories import Story
from ebenezer.desk.vetting import defused
from ebenezer.figures.formats import percent, rupees
from ebenezer.ledger.results import Figures
from ebenezer.ledger.summary import percent_of
from ebenezer.words import day_in_words

LISTED = 5


def facts_for(figures: Figures, signals: Sequence[Story]) -> dict[NotePage, str]:
    """JSON for each page. It holds no clock reading, so it changes only when a fact does."""
    pages: dict[NotePage, dict[str, Any]] = {
        "today": _today(figures, signals),
        "portfolio": _portfolio(figures),
    }
    return {
        page: json.dumps(_filled({"page": page} | facts), ensure_ascii=False, indent=1)
        for page, facts in pages.items()
    }


def _today(figures: Figures, signals: Sequence[Story]) -> dict[str, Any]:
    change = figures.change
    return {
        "net_worth": _rupees(figures.net_worth),
        "market_day": change and day_in_words(change.day),
        "change": change and _rupees(change.amount, signed=True),
        "change_percent": change and _percent(change.percent, signed=True),
        "movers": [
            {
                "name": mover.name,
                "change": _rupees(mover.change, signed=True),
                "change_percent": _percent(mover.change_percent, signed=True),
            }
            for mover in figures.movers
        ],
        "news": [{"company": story.company, "headline": defused(story.title)} for story in signals[:LISTED]],
    }


def _portfolio(figures: Figures) -> dict[str, Any]:
    index = figures.index
    owned = sum((kind.value for kind in figures.kinds if kind.value > 0), Decimal())
    return {
        "net_worth": _rupees(figures.net_worth),
        "holdings_value": _rupees(figures.value),
        "cost": _rupees(figures.cost),
        "gain": figures.priced_on and _rupees(figures.gain, signed=True),
        "gain_percent": figures.priced_on and _percent(figures.gain_percent, signed=True),
        "yearly_return": _percent(figures.xirr, signed=True),
        "index": index
        and {
            "name": index.name,
            "same_money_value": _rupees(index.value),
            "ahead_by" if index.ahead >= 0 else "behind_by": _rupees(abs(index.ahead)),
        },
        "kinds": [
            {"name": kind.label, "value": _rupees(kind.value), "share": _percent(kind.percent)}
            for kind in figures.kinds
        ],
        "largest": [
            {
                "name": holding.name,
                "value": _rupees(holding.value),
                "share": _percent(percent_of(holding.value, owned)),
                "gain_percent": _percent(holding.gain_percent, signed=True),
            }
            for holding in figures.holdings[:LISTED]
        ],
        "flagged": [{"name": h.name, "flag": h.flags[0].label} for h in figures.holdings if h.flags][:LISTED],
    }


def _rupees(amount: Decimal | None, *, signed: bool = False) -> str | None:
    return None if amount is None else rupees(amount, signed=signed, paise=False)


def _percent(number: Decimal | None, *, signed: bool = False) -> str | None:
    return None if number is None else percent(number, signed=signed)


def _filled(value: Any) -> Any:
    """Without the keys that have nothing to say."""
    if isinstance(value, dict):
        return {key: _filled(part) for key, part in value.items() if part}
    return [_filled(part) for part in value] if isinstance(value, list) else value
