"""Where the Past chart's lines and labels go, in percent of its width and height. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import groupby
from math import ceil, floor

from ebenezer.figures.formats import CRORE, LAKH, quantity, rupees
from ebenezer.ledger.results import Point
from services.coordinator.pages import words

MOST_POINTS = 400
_DATE_LABELS = 3


@dataclass(frozen=True)
class Chart:
    points: Sequence[Point]
    worth: str  # SVG paths.
    index: str
    levels: list[tuple[float, str]]
    dates: list[tuple[float, str]]
    readings: list[tuple[float, str, str, str]]  # What the pointer shows: place, day, net worth, index.


def round_levels(low: Decimal, high: Decimal) -> list[Decimal]:
    """A few round amounts that span `low` to `high`."""
    rough = max(high - low, abs(high) / 100, Decimal(6)) / 6
    step = next(step for n in (1, 2, 5, 10) if (step := Decimal(n).scaleb(rough.adjusted())) >= rough)
    first = floor(low / step)
    return [step * n for n in range(first, max(ceil(high / step), first + 1) + 1)]


def _level_label(level: Decimal, largest: Decimal) -> str:
    if largest < LAKH or not level:
        return rupees(level, paise=False)
    unit, word = (CRORE, "crore") if largest >= CRORE else (LAKH, "lakh")
    return f"{'-' if level < 0 else ''}₹{quantity(abs(level) / unit)} {word}"


def chart_of(past: Sequence[Point]) -> Chart | None:
    if len(past) < 2:
        return None
    # Counted back from the end, so that the latest day is always drawn.
    points = [past[0], *past[: 0 : -ceil(len(past) / MOST_POINTS)][::-1]]
    amounts = [
        amount for point in points for amount in (point.net_worth, point.in_index) if amount is not None
    ]
    levels = round_levels(min(amounts), max(amounts))
    first, length = points[0].day, points[-1].day - points[0].day

    def across(on: date) -> float:
        return round((on - first) / length * 100, 2)

    def down(amount: Decimal) -> float:
        return round(float((levels[-1] - amount) / (levels[-1] - levels[0])) * 100, 2)

    def path(line: list[tuple[date, Decimal | None]]) -> str:
        """A day with no figure breaks the line."""
        return "".join(
            "M" + " ".join(f"{across(on)},{down(amount)}" for on, amount in run if amount is not None)
            for known, run in groupby(line, lambda pair: pair[1] is not None)
            if known
        )

    labelled = sorted({points[(len(points) - 1) * n // (_DATE_LABELS - 1)].day for n in range(_DATE_LABELS)})
    return Chart(
        points=points,
        worth=path([(point.day, point.net_worth) for point in points]),
        index=path([(point.day, point.in_index) for point in points]),
        levels=[(down(level), _level_label(level, max(map(abs, levels)))) for level in levels],
        dates=[(across(on), words.day(on)) for on in labelled],
        readings=[
            (
                across(point.day),
                words.day(point.day),
                rupees(point.net_worth, paise=False),
                "no figure" if point.in_index is None else rupees(point.in_index, paise=False),
            )
            for point in points
        ],
    )
