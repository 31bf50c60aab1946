"""Reading the numbers in a sentence, however they are written."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, NamedTuple

_SCALES = {
    **dict.fromkeys(("hundred",), 10**2),
    **dict.fromkeys(("k", "thousand", "grand"), 10**3),
    **dict.fromkeys(("l", "lac", "lakh"), 10**5),
    **dict.fromkeys(("m", "mn", "million"), 10**6),
    **dict.fromkeys(("cr", "crore"), 10**7),
    **dict.fromkeys(("b", "bn", "billion", "arab"), 10**9),
    **dict.fromkeys(("tn", "trillion"), 10**12),
}
_SCALE = "|".join(sorted(_SCALES, key=len, reverse=True))
_NUMBER = re.compile(
    rf"""
    (?P<sign>(?<![\w%])[+-])?
    (?: (?P<rupee>₹|\b(?:rs\.?|inr|rupees))\ ? | (?P<foreign>[$€£¥]|\b(?:usd|eur|gbp))\ ? )?
    (?P<inner_sign>(?<![\w%])[+-])?
    (?P<digits>\d+(?:,\d+)*(?:\.\d+)?|(?<![\w.])\.\d+)
    (?P<scales>(?:[ -]?(?:{_SCALE})s?\b){{0,3}})
    [ -]?
    (?: (?P<percent>%|٪|per[ -]?cent(?:age)?\b|pct?\b)
      | (?P<rupees>(?:rupees?|inr)\b(?!\ ?\d)|/-)
      | (?P<other>(?:x|times|fold|dollars?|usd|euros?|pounds?|paise|bps|basis\ points?)\b) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
# A figure that is spelled out cannot be checked, and a multiple or a fraction is a sum.
_IN_WORDS = re.compile(
    rf"""
    \b(?:hundred|thousand|lakh|lac|crore|million|billion|trillion)s?\b | %|₹ | \bper[ -]?cent\b
    | \b(?:{_SMALL}|half|a)[ -](?:rupees?|paise|dollars?|times|percentage\ points?|basis\ points?|grand)\b
    | \b(?:rs\.?|inr|rupees)\ (?:{_SMALL})\b | \b(?:{_SMALL})-?fold\b
    | \b(?:doubl|tripl|trebl|quadrupl|halv)(?:e|ed|es|ing)\b | \btwice\b
    | \b(?:by|nearly|almost|about|over|under|than|roughly|is|are|up)\ half\b | \bhalf\ (?:of|the|your)\b
    | \b(?:a|one|two|three|four|nine)[ -](?:third|quarter|fourth|fifth|sixth|eighth|tenth)s?\b
    | \d\ ?/\ ?\d
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A rounded figure stands for the exact one only while it is this close.
_TOLERANCE = Decimal("0.01")


class Number(NamedTuple):
    unit: Literal["rupees", "percent", "other", "plain"]
    size: Decimal  # Never negative.
    step: Decimal  # The place of its last digit: 1,000 for "12.35 lakh".
    sign: int  # 0 where none is written.
    written: str
    start: int

    def stands_for(self, exact: "Number") -> bool:
        if self.unit not in (exact.unit, "plain") or self.sign * exact.sign < 0:
            return False
        if exact.unit == "plain":
            return self.size == exact.size
        off = abs(self.size - exact.size)
        return off <= self.step / 2 and off <= exact.size * _TOLERANCE


def numbers_in(text: str) -> list[Number]:
    return [_read(found) for found in _NUMBER.finditer(text)]


def without_numbers(text: str, mark: str) -> str:
    """With each figure, in digits or in words, replaced by `mark`."""
    blanked = _NUMBER.sub(lambda found: mark + " " * found[0].endswith(" "), text)
    return _IN_WORDS.sub(mark, blanked)


def figure_in_words(text: str) -> str | None:
    found = _IN_WORDS.search(_NUMBER.sub(lambda found: " " if _read(found).unit != "plain" else "0 ", text))
    return found[0] if found else None


def not_among(numbers: Iterable[Number], known: Iterable[Number]) -> Number | None:
    known = list(known)
    return next((n for n in numbers if not any(n.stands_for(exact) for exact in known)), None)


def _read(found: re.Match[str]) -> Number:
    digits = found["digits"].replace(",", "")
    scale = 1
    for word in re.findall(_SCALE, found["scales"].lower()):
        scale *= _SCALES[word]
    unit: Literal["rupees", "percent", "other", "plain"] = "plain"
    if found["foreign"] or found["other"]:
        unit = "other"
    elif found["percent"]:
        unit = "percent"
    elif found["rupee"] or found["rupees"] or scale > 1:
        unit = "rupees"
    sign = {"+": 1, "-": -1, None: 0}[found["sign"] or found["inner_sign"]]
    step = Decimal(scale).scaleb(-len(digits.partition(".")[2]))
    return Number(unit, Decimal(digits) * scale, step, sign, found[0].strip(" -"), found.start())
