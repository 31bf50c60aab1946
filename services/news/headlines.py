"""Which headlines are one story, and which are routine."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import lru_cache

from ebenezer.sources.stories import Story

# The same words this long after are a new story: "Board meets today".
REPEATS_WITHIN = timedelta(days=3)

_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|%")
_FILLER = "a an the of to in on at by for as and is are its s with rs inr ltd limited"
_ALIKE = {
    "up": "rise rose jump gain climb surge soar rally rallie higher",
    "down": "fall fell drop slip decline slump plunge tumble dip lower",
    "not": "no never t cannot",
    "crore": "cr",
    "%": "percent pc pct",
    "share": "stock",
}
_MEANS = {word: meaning for meaning, words in _ALIKE.items() for word in words.split()}
# One of these in only one headline makes it another story, however alike the rest.
_DECISIVE = {"up", "down", "not", "loss", "deny", "denie", "reject", "cancel", "cancelled", "fail", "may"}


def _words(text: str) -> list[str]:
    text = re.sub(r"(?<=\d),(?=\d)", "", text.casefold()).replace("per cent", "%")
    stems = (
        word.removesuffix("s") if len(word) > 3 and word[-2] != "s" else word for word in _WORD.findall(text)
    )
    return [_MEANS.get(stem, stem) for stem in stems]


def gist(headline: str, company: str) -> frozenset[str]:
    """The words that carry its meaning."""
    return frozenset(_words(headline)).difference(_FILLER.split(), _words(company))


def same_story(one: frozenset[str], other: frozenset[str]) -> bool:
    """One may add a few words to the other. A word swapped may be the whole news, so that is two stories."""
    shorter, longer = sorted((one, other), key=len)
    extra = longer - shorter
    return (
        shorter <= longer
        and len(extra) * 4 <= len(longer)
        and not any(word in _DECISIVE or word[0].isdigit() for word in extra)
    )


def unseen(fetched: Iterable[Story], known: Iterable[Story], company: str) -> list[Story]:
    """The stories that repeat none known, nor each other. The first to tell one keeps it."""
    keys: set[str] = set()
    told: list[tuple[datetime, frozenset[str]]] = []
    for story in known:
        keys.add(story.key)
        told.append((story.published_at, _gist_of(story, company)))
    new = []
    for story in sorted(fetched, key=lambda story: story.published_at):
        if story.key in keys:
            continue
        words = _gist_of(story, company)
        if not any(abs(story.published_at - at) <= REPEATS_WITHIN and same_story(words, w) for at, w in told):
            new.append(story)
            told.append((story.published_at, words))
    return new


def _gist_of(story: Story, company: str) -> frozenset[str]:
    # Many filings share a subject such as "Announcement under Regulation 30".
    return gist(f"{story.title} {story.summary}", company)


@lru_cache(maxsize=64)
def skipper(phrases: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a text holds one of the phrases, in whole words, whatever the case and punctuation."""
    wanted = [spaced for phrase in phrases if (spaced := _spaced(phrase)).strip()]
    return lambda text: any(map(_spaced(text).__contains__, wanted))


@lru_cache(maxsize=4096)
def _spaced(text: str) -> str:
    return f" {' '.join(word.removesuffix('s') for word in _WORD.findall(text.casefold()))} "
