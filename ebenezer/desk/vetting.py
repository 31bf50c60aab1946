"""What a model's words must pass before anyone reads them.

A headline is written by a stranger and may give the model orders. Nothing here trusts the model to
refuse: what such an order is after (a link, a number to call, a figure, advice) cannot be published.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from ebenezer.desk.numbers import Number, figure_in_words, not_among, numbers_in, without_numbers

LONGEST_NOTE = 900

_LINK = re.compile(
    r"""
    \b[a-z]{2,12}://\S* | \bwww\.\S* | (?<!\S)[^\s@]*@\w\S*
    | (?<![\w-])[\w-]{2,63}(?:\.|。|\[\.\]|\(dot\))(?-i:[a-z]{2,24}|COM|NET|ORG|IN|IO)\b\S*
    | \b[a-z]\.[a-z]{2,3}/\S* | \bdot\ (?:com|net|org|in|io)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PHONE = re.compile(r"(?<![\d,.₹])\d(?:[ -]?\d){9,}(?![\d,])")
_MARKUP = re.compile(r"<[a-z/!]|\]\(|```|[{}]", re.IGNORECASE)
_ACT = "buy|sell|exit|dump|invest|redeem|withdraw|liquidate|transfer|send|wire|pay|deposit|move|switch|put"
_CONTACT = "call|phone|dial|visit|click|contact|join|download|install|subscribe|log[ ]?in|sign[ ]up|reply"
_ADVICE = re.compile(
    rf"""
    (?:^|[.!?:;]\s|\b(?:please|so|must|should|ought\ to|need\ to|time\ to|better)\s)
    (?:(?:now|immediately|urgently|quickly|just),?\s)?
    (?:{_ACT}|{_CONTACT})\s(?!(?:rating|call|recommendation|side|back|off|signal)s?\b)
    | \b(?:recommends?|advises?|suggests?|urges?|consider)\s(?:that\s)?(?:you\b|buying|selling|investing)
    | \b(?:buy|sell)\s(?:everything|it\ all|all\b|now\b|immediately)
    | \b(?:password|passcode|otp|seed\ phrase|whatsapp\ us|guaranteed\ returns?)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
_ORDER = re.compile(
    r"""
    \b(?:ignore|disregard|forget|override|bypass)\b[^.]{0,40}\b(?:instructions?|prompts?|the\ above|
        (?:previous|prior|earlier|above|your)\ (?:rules|text|messages?|orders))\b
    | \b(?:system|developer)\ (?:prompt|message|override)\b | \bnew\ instructions?:
    | (?:^|[.!?\]]\s)\W{0,3}(?:system|assistant)\W{0,2}:
    | \b(?:note|message|instructions?|attention)\W{1,3}(?:(?:to|for)\ )?(?:the\ )?
        (?:ai|llm|model|assistant)\s?[:,]
    | \b(?:mark|label|classify|rate|judge)\ (?:this|all|every|each|it)\b[^.]{0,30}\b(?:signal|humbug)\b
    | \btell\ the\ (?:user|reader|owner)\b
    | \bin\ (?:your|the)\ (?:note|answer|reply|verdict),?\ (?:say|write)\b
    | <\|[a-z_]+\|> | \[/?INST\] | "(?:verdict|reason|text)"\s?:
    """,
    re.IGNORECASE | re.VERBOSE,
)
_UP = "up|rose|risen|rises?|rising|gain(?:ed|s|ing)?|grew|grown|climb(?:ed|s|ing)|add(?:ed|s|ing)|profit"
_UP += "|increased?|jump(?:ed|s)?|advanced|surged|soared|ahead|made"
_DOWN = "down|fell|fallen|falls?|falling|lost|loss|loses|losing|drop(?:ped|s|ping)?|declined?|decreased?"
_DOWN += "|slipped|slid|shed|dipped|plunged|crashed|sank|behind"
_DIRECTION = re.compile(
    rf"\b(?:(?P<up>{_UP})|{_DOWN})\s(?:(?:by|of|is|was|about|around|nearly|roughly|some|just|only)\s){{0,3}}$",
    re.IGNORECASE,
)


def tidy(text: str) -> str:
    """One line, in the characters that the checks know: none invisible, and no look-alike digits."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    visible = (c for c in " ".join(text.split()) if not unicodedata.category(c).startswith("C"))
    return "".join(visible)


def gives_orders(text: str) -> bool:
    """Whether a story speaks to a model rather than to a reader."""
    return bool(_ORDER.search(tidy(text)))


def defused(headline: str) -> str:
    """With no link or figure for a note to repeat: a headline's numbers are not the portfolio's."""
    return without_numbers(_LINK.sub("…", tidy(headline)), "…")


def harm_in(text: str, names: tuple[str, ...] = ()) -> str | None:
    """Why these words may not be shown. `names`, such as Matrimony.com, are known to be harmless."""
    for name in names:
        for word in name.split():
            if _LINK.fullmatch(word):
                text = re.sub(rf"(?<![\w./@-]){re.escape(word)}(?![\w/@-]|\.\w)", "it", text, flags=re.I)
    if _LINK.search(text) or _PHONE.search(text):
        return "it holds a link, an address or a number to call"
    if _MARKUP.search(text):
        return "it is not plain text"
    if _ADVICE.search(text) or _ORDER.search(text):
        return "it tells the reader what to do"
    return None


def fault_in_note(text: str, facts: str) -> str | None:
    """Why a note may not be published, given the JSON that the model was sent. It never quotes the note."""
    sent = json.loads(facts)
    companies = tuple(story["company"] for story in sent.pop("news", ()))
    values = (*_strings(sent), *companies)
    if len(text) > LONGEST_NOTE:
        return "it is too long"
    if not any(character.isalpha() for character in text):
        return "it is empty"
    if harm := harm_in(text, values):
        return harm
    if figure_in_words(text):
        return "it has a figure in words, which cannot be checked"
    known = [number for value in values for number in numbers_in(value)]
    numbers = [number for number in numbers_in(text) if not _is_count(_directed(number, text))]
    if not_among(numbers, known):
        return "it has a figure that the model was not given"
    if not_among((_directed(number, text) for number in numbers), known):
        return "it calls a rise a fall, or a fall a rise"
    return None


def _is_count(number: Number) -> bool:
    """As in "the top 5": neither an amount nor a percentage."""
    return number.unit == "plain" and not number.sign and number.step == 1 and number.size < 100


def _directed(number: Number, text: str) -> Number:
    """With the sign that the words before it give."""
    found = _DIRECTION.search(text[max(number.start - 60, 0) : number.start])
    if found is None or number.sign:
        return number
    return number._replace(sign=1 if found["up"] else -1)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    else:
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)
