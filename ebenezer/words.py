"""Small pieces of English that several messages need."""

from collections.abc import Sequence
from datetime import date


def day_in_words(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")
