"""What the wording of a corporate action does to the number of shares held.

Only a plain bonus or change of face value gives a factor. Whatever else may touch a holding, and whatever is
not understood, is flagged for its owner.
"""

import re
from fractions import Fraction
from itertools import groupby
from typing import Literal, NamedTuple

Kind = Literal["split", "bonus", "flag"]


class Effect(NamedTuple):
    kind: Kind
    factor: Fraction  # Shares after, for each share before.


FLAG = Effect("flag", Fraction(1))

# Each of these words begins a clause, which runs to the next word of another kind.
_CLAUSE = re.compile(
    r"""(?P<bonus>\bbon(?:us|\b))
    |(?P<split>spli?t|sub\W*divi[sd]|\bf\.?v\W*spl)
    |(?P<consolidation>consolidat)
    |(?P<other>\bri?ghts?(?![a-z])|merg|amalgamat|arrangement|scheme|spin\W*off|reduc|resolution\ plan
        |redemption|conversion|delist|suspen|warrant|call\ money|\bin\ specie)
    |(?P<harmless>\bdiv|\bint(?:erest|\b)|distribution|meeting|\b[ae]\.?g\.?m\b|buy\W*back
        |book\ closure|voting)""",
    re.VERBOSE,
)
_NOT_ORDINARY = re.compile(r"ncrps|\b[a-z]{0,3}[cr]ps\b|\bncds?\b|\bdeb|\bpref|\bdvr|warrant|\bbonds?\b")
_CALLED_OFF = re.compile(r"cancel|withdraw|postpon|defer")
_NUMBER = r"(\d{1,6}(?:\.\d{1,4})?)"
_RATIO = re.compile(rf"\D*{_NUMBER} ?: ?{_NUMBER}\D*")
_FACE_VALUES = re.compile(rf"\D*{_NUMBER}\D*to\D*{_NUMBER}\D*")


def read(subject: str) -> list[Effect]:
    """Nothing for a dividend, a meeting or a buy-back, which leave the shares as they are."""
    text = re.sub(r"\(pursuant to [^)]*\)", "", " ".join(subject.lower().split()))
    starts = [next(words) for _, words in groupby(_CLAUSE.finditer(text), lambda word: word.lastgroup)]
    if not starts:
        return [FLAG]
    ends = [word.start() for word in starts[1:]] + [len(text)]
    effects = []
    for word, end in zip(starts, ends, strict=True):
        clause = text[word.start() : end]
        match word.lastgroup:
            case "harmless":
                continue
            case _ if _CALLED_OFF.search(text) or _NOT_ORDINARY.search(text):
                effects.append(FLAG)
            case "bonus":
                effects.append(_bonus(clause))
            case "split" | "consolidation":
                effects.append(_face_value(clause, rises=word.lastgroup == "consolidation"))
            case _:
                effects.append(FLAG)
    return list(dict.fromkeys(effects))


def _bonus(clause: str) -> Effect:
    new, held = _pair(_RATIO, clause)
    return Effect("bonus", (new + held) / held) if new and held else FLAG


def _face_value(clause: str, *, rises: bool) -> Effect:
    before, after = _pair(_FACE_VALUES, clause)
    if not before or not after or before == after or (after > before) != rises or "pais" in clause:
        return FLAG
    return Effect("split", before / after)


def _pair(pattern: re.Pattern[str], clause: str) -> tuple[Fraction, Fraction]:
    """The clause's two numbers, or zeros if it has any others."""
    found = pattern.fullmatch(clause)
    return (Fraction(found[1]), Fraction(found[2])) if found else (Fraction(0), Fraction(0))
