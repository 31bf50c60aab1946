"""Numbers and dates as people write them. What one cell leaves open, its table's other cells settle."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import NamedTuple
from unicodedata import normalize

from ebenezer.ledger.importing.outcome import Answers, BadValue, Question, answer, choices, quoted

INDIA = timezone(timedelta(hours=5, minutes=30))
EARLIEST = date(1950, 1, 1)
LARGEST = Decimal(10) ** 15
BLANKS = frozenset({"", "-", "--", "–", "—", "NA", "N/A", "N.A.", "na", "n/a", "null", "NULL", "None", "nil"})

_PLAIN = re.compile(r"[0-9]{1,15}(\.[0-9]{1,18})?")
_DRESSING = re.compile(r"₹|\b(rs\.?|inr)|(inr|/-|grams?|gms?|g|shares?|units?|nos\.?)$|^@", re.I)
_SPELLING = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{2,3})*[, ']\d{3})(\.\d*)?(e[-+]?\d\d?)?", re.I | re.A),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{2,3})*[. ']\d{3})(,\d*)?(e[-+]?\d\d?)?", re.I | re.A),
}


def _undressed(cell: str) -> tuple[str, bool]:
    text = _DRESSING.sub("", " ".join(normalize("NFKC", cell[:60]).split()))
    text = text.replace("−", "-").replace("’", "'").strip()
    if text[:1] == "(" and text[-1:] == ")":
        return text[1:-1].strip(), True
    if text[-1:] == "-":
        return text[:-1].strip(), True
    return (text[1:].strip() if text[:1] in ("-", "+") else text), text[:1] == "-"


def number(cell: str, mark: str, what: str) -> Decimal | None:
    """None for a blank. `mark` is the table's decimal mark."""
    if mark == "." and _PLAIN.fullmatch(cell):
        return Decimal(cell)
    if cell in BLANKS:
        return None
    text, negative = _undressed(cell)
    if len(cell) > 60 or not _SPELLING[mark].fullmatch(text) or not re.match(r"[.,]?\d", text):
        raise BadValue(f"the {what} {quoted(cell)} is not a number")
    value = Decimal(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
    if value >= LARGEST or (value and value.adjusted() < -18):
        raise BadValue(f"the {what} {quoted(cell)} is out of range")
    return -value if negative else value


def decimal_mark(cells: Iterable[str], *, doubtful: bool, answers: Answers) -> str:
    """`doubtful`: the file may come from a place that writes a thousand as 1.000."""
    votes, example = {".": 0, ",": 0}, ""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if not doubtful and not any("," in cell for cell in marked):
        return "."
    for cell in set(marked):
        text = _undressed(cell)[0]
        fits = [mark for mark, spelling in _SPELLING.items() if spelling.fullmatch(text)]
        if len(fits) == 1:
            votes[fits[0]] += 1
        elif fits and ("," in text or "." in text):
            example = max(example, cell)
    # A lone "1,5" among "1,500"s is as likely a slip as a decimal comma.
    if example and (votes[","] if not doubtful else True) and votes[","] < 2 and not votes["."]:
        text = f"Numbers such as {quoted(example)} can be read two ways. Which mark is the decimal point?"
        marks = choices(point="A point: 1,234.50", comma="A comma: 1.234,50")
        return "," if answer(answers, Question("decimal_mark", text, marks)) == "comma" else "."
    return "," if votes[","] > votes["."] else "."


class Moment(NamedTuple):
    day: date
    second: int = 0


_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_CLOCK = re.compile(
    r"(?:^|[T ,]+(?:at )?)(\d\d?)(?::|(?<=\d\d \d\d)\.(?=\d\d\.))(\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?"
    r" ?([ap]m)? ?(z|utc|gmt|ist)? ?(?:([-+]\d\d):?(\d\d)?)?$",
    re.I | re.A,
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", re.I)
_FIGURES = re.compile(  # 18/06/2025, or 18062025: no month is 19 or 20, so that is never year first.
    r"(\d\d?)(?:[-/. ]+|(?=\d\d(?:19|20)\d\d$))(\d\d?)(?:[-/. ]+|(?=\d{4}$))(\d{4}|\d\d)(?![\d/-])", re.A
)
DATE_IN_TEXT = r"\d{4}-\d\d-\d\d|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/., ]+\d{4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
_PERIOD = re.compile(rf"({DATE_IN_TEXT}) *(?:to|till|-|–)[ a-z:]{{0,8}}?({DATE_IN_TEXT})", re.I)
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_ORDERS = ("dmy", "mdy")
LIKE_A_DATE = re.compile(r"\d{1,4}[-/. ]+(\d|[A-Za-z]{3,9}[-/., ]+\d)|\d{5}")


def _day(text: str, order: str, today: date) -> date:
    if re.fullmatch(r"\d{5}(\.\d+)?", text):  # A spreadsheet's count of days.
        return date(1899, 12, 30) + timedelta(days=int(text[:5]))
    if text.isdigit() and (joined := _FIGURES.match(text)):
        text = " ".join(joined.groups())
    if re.fullmatch(r"(19|20)\d{6}", text):
        return date.fromisoformat(text)
    first, second, third = re.findall(r"[a-z]+|\d+", _WEEKDAY.sub("", text.lower()))
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and order == "mdy"):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if month.isalpha():
        (month,) = (str(n) for n, name in enumerate(_MONTHS, 1) if len(month) > 2 and name.startswith(month))
    if len(year) == 2:
        year = ("20" if int(year) <= today.year % 100 + 10 else "19") + year
    return date(int(year), int(month), int(day))


def _clock(found: re.Match[str]) -> time:
    hour = int(found[1])
    if found[4] and hour <= 12:
        hour = hour % 12 + (12 if found[4].lower() == "pm" else 0)
    zone = UTC if (found[5] or "ist").lower() != "ist" else None
    if found[6]:
        minutes = int(found[6][0] + (found[7] or "0"))
        zone = timezone(timedelta(hours=int(found[6]), minutes=minutes))
    return time(hour, int(found[2]), int(found[3] or 0), tzinfo=zone)


def moment(cell: str, order: str, today: date, *, utc: bool = False, swap: bool = False) -> Moment:
    """India's day and second. `order` is "dmy" or "mdy", for dates written all in figures."""
    if cell in BLANKS:
        raise BadValue("the date is missing")
    text = " ".join(cell[:80].split())
    found = _CLOCK.search(text)
    try:
        day = _day(text[: found.start()] if found else text, order, today)
        if swap and _ISO.match(text):
            day = date(day.year, day.day, day.month)
        at = datetime.combine(day, _clock(found) if found else time())
        if at.tzinfo or (utc and found):
            at = at.replace(tzinfo=at.tzinfo or UTC).astimezone(INDIA)
    except (ValueError, OverflowError):
        raise BadValue(f"{quoted(cell)} is not a date") from None
    return Moment(checked_day(at.date(), today), at.hour * 3600 + at.minute * 60 + at.second)


def checked_day(day: date, today: date) -> date:
    if not EARLIEST <= day <= today:
        raise BadValue(f"the date {day} is {'in the future' if day > today else f'before {EARLIEST.year}'}")
    return day


def second_of_day(cell: str) -> int:
    """Only orders a day's trades, so a time that cannot be read is no fault."""
    found = re.search(r"(\d\d?):(\d\d)(?::(\d\d))?(?: ?([aApP])[mM])?", cell[:80])
    if not found:
        return 0
    hour = int(found[1]) % 12 + 12 * (found[4] in "pP") if found[4] else int(found[1])
    return min(hour * 3600 + int(found[2]) * 60 + int(found[3] or 0), 86_399)


def _days(cells: Iterable[str], order: str, today: date) -> list[date]:
    found = []
    for cell in cells:
        with suppress(BadValue):
            found.append(moment(cell, order, today).day)
    return found


def shown_orders(cells: Iterable[str]) -> Counter[str]:
    """How many dates can only be "dmy", and how many only "mdy"."""
    pairs = ((int(found[1]), int(found[2])) for cell in set(cells) if (found := _FIGURES.match(cell)))
    return Counter("dmy" if a > b else "mdy" for a, b in pairs if min(a, b) <= 12 < max(a, b) <= 31)


def date_order(
    cells: list[str], times: list[str], title: str, today: date, *, day_first: bool, answers: Answers
) -> str:
    """Whether 04/03/2025 has its day first: by the other dates, the layout, or else the user."""
    given = answers.get("date_order", "").strip().lower()
    if given in _ORDERS:
        return given
    figures = [found for cell in dict.fromkeys(cells) if (found := _FIGURES.match(cell))]
    if shown := shown_orders(cells):  # Where both occur, the fewer are then named as bad rows.
        return max(_ORDERS, key=lambda order: shown[order])
    written = list(dict.fromkeys(found[0] for found in figures))
    read = {order: _days(written, order, today) for order in _ORDERS}
    if read["dmy"] == read["mdy"]:
        return "dmy"
    # A spreadsheet rewrites dates but not the title or a timestamp, so these only say what is possible.
    stamps = set(_days({cell[:10] for cell in times if _ISO.match(cell)}, "dmy", today))
    period = _PERIOD.search(title)
    spans = [
        ends for order in _ORDERS if period and len(ends := _days(period.groups(), order, date.max)) == 2
    ]
    possible = [
        order
        for order, found in read.items()
        if len(found) == len(written)
        and (not stamps or stamps >= set(found))
        and (not spans or any(first <= min(found) and max(found) <= last for first, last in spans))
    ]
    if possible == ["dmy"] or (possible == ["mdy"] and (stamps or spans)):
        return possible[0]
    in_turn = [order for order, found in read.items() if sorted(found) in (found, found[::-1])]
    if day_first and "dmy" in possible and (in_turn != ["mdy"] or len(written) < 5):
        return "dmy"
    example = next(found for found in figures if int(found[1]) != int(found[2]))
    one, other = int(example[1]), int(example[2])
    text = f"Dates such as {quoted(example[0])} can be read two ways. Which comes first?"
    orders = choices(
        dmy=f"The day: it is {one} {_MONTHS[(other - 1) % 12].title()}",
        mdy=f"The month: it is {other} {_MONTHS[(one - 1) % 12].title()}",
    )
    return answer(answers, Question("date_order", text, orders))


def half_converted(cells: list[str], answers: Answers) -> bool:
    """A spreadsheet set to another country turns 04/03 into 3 April, and leaves 20/03 as text."""
    texts = [found for cell in cells if (found := _FIGURES.match(cell))]
    if not texts or any(max(int(found[1]), int(found[2])) <= 12 for found in texts):
        return False
    dates = [cell for cell in cells if _ISO.match(cell)]
    if any(cell[8:10] > "12" for cell in dates) or all(cell[5:7] == cell[8:10] for cell in dates):
        return False
    text = (
        f"Some dates are text, such as {quoted(texts[0][0])}, and the rest look converted by a spreadsheet. "
        f"Is {dates[0][:10]} (year, month, day) right?"
    )
    options = choices(right="Yes", swapped="No: its day and month were swapped")
    return answer(answers, Question("date_cells", text, options)) == "swapped"
