"""Finds the ISIN of an instrument that a file names without one. Only a sure match is taken unasked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from ebenezer.ledger.identity import Listing, family, is_equity
from ebenezer.ledger.importing.outcome import (
    Answers,
    Choice,
    Question,
    Remark,
    asking,
    faulty,
    field_name,
    quoted,
)
from ebenezer.ledger.importing.vocabulary import ISIN
from ebenezer.ledger.trades import Trade

SECURITIES = ("share", "fund", "bond")
KEEP = "keep"
_MOST_QUESTIONS = 50
_COMPANY_NOISE = {"ltd", "limited", "lt", "l", "of", "the", "and", "co", "company", "eq", "equity"}
_FUND_NOISE = {"fund", "plan", "option", "opt", "scheme", "the", "and", "of", "non", "demat"}
_FUND_WORDS = {"dir": "direct", "reg": "regular", "gr": "growth", "g": "growth", "dividend": "idcw"}
_SPELT_OUT = re.compile(r"income distribution cum capital withdrawal")
_FORMER_NAME = re.compile(r"\((formerly|erstwhile)[^)]*\)")

Name = tuple[str, str, str | None, str | None]  # Kind, instrument, symbol, name.


def _company_words(name: str) -> tuple[str, ...]:
    words = [word for word in re.findall(r"[a-z0-9]+", name.lower()) if word not in _COMPANY_NOISE]
    return tuple(words)


def _scheme_key(name: str) -> tuple[str, str, str]:
    """The scheme, its plan and its option, which every party writes in another order."""
    text = _FORMER_NAME.sub("", _SPELT_OUT.sub("idcw", name.lower()))
    words = [
        _FUND_WORDS.get(word, word) for word in re.findall(r"[a-z0-9]+", text) if word not in _FUND_NOISE
    ]
    plan = "direct" if "direct" in words else "regular" if "regular" in words else ""
    option = "idcw" if "idcw" in words else "growth" if "growth" in words else ""
    return "".join(word for word in words if word not in (plan, option, "regular")), plan, option


class Directory:
    """The exchanges' and AMFI's lists. Give the listings oldest first."""

    def __init__(self, listings: Iterable[Listing]) -> None:
        self.listings = list(listings)

    @cached_property
    def _by_code(self) -> dict[tuple[bool, str | None], str]:
        # BSE's codes and AMFI's are both six digits. Of a scheme's two ISINs, either has its NAV.
        coded = (row for row in self.listings if row.source in ("bse", "amfi"))
        return {(row.source == "amfi", row.code): row.isin for row in coded}

    @cached_property
    def _by_symbol(self) -> dict[str | None, list[Listing]]:
        found = defaultdict(list)
        for row in self.listings:
            found[row.symbol].append(row)
        return found

    @cached_property
    def _companies(self) -> dict[str, list[tuple[tuple[str, ...], str]]]:
        found = defaultdict(list)
        for row in self.listings:
            if row.source != "amfi" and is_equity(row.isin) and (words := _company_words(row.name)):
                found[words[0]].append((words, row.isin))
        return found

    @cached_property
    def _schemes(self) -> dict[str, list[tuple[str, str, Listing]]]:
        found = defaultdict(list)
        for row in self.listings:
            if row.source == "amfi":
                scheme, plan, option = _scheme_key(row.name)
                found[scheme].append((plan, option, row))
        return found

    def find(self, kind: str, instrument: str) -> str | None:
        """The one ISIN that a ticker, a BSE or AMFI code, or a name can mean."""
        if re.fullmatch(r"[0-9]{6}", instrument):
            return self._by_code.get((kind == "fund", instrument))
        listed = [
            row for row in self._by_symbol.get(instrument, ()) if kind != "share" or is_equity(row.isin)
        ]
        if listed := [row for row in listed if row.source != "bse"] or listed:
            return listed[-1].isin if kind != "bond" or len({row.isin for row in listed}) == 1 else None
        return self._scheme(instrument) if kind == "fund" else self._company(instrument)

    def _scheme(self, name: str) -> str | None:
        scheme, plan, option = _scheme_key(name)
        # Older lists name the direct plan and leave the regular one unmarked.
        rows = [
            row
            for its_plan, its_option, row in self._schemes.get(scheme, ())
            if plan in ("", its_plan or "regular") and option in ("", its_option)
        ]
        return min(row.isin for row in rows) if len({row.code for row in rows}) == 1 else None

    def _company(self, name: str) -> str | None:
        words = _company_words(name)
        if not words:
            return None
        rows = self._companies.get(words[0], ())

        def shortened(full: tuple[str, ...]) -> bool:
            """STATE BANK is State Bank of India, but IDFC is not IDFC First Bank."""
            rest = full[len(words) :]
            return (
                len(full) >= len(words) > 1
                and rest in ((), ("india",))
                and all(map(str.startswith, full, words))
            )

        found = [isin for full, isin in rows if full == words] or [
            isin for full, isin in rows if shortened(full)
        ]
        return found[-1] if len({family(isin) for isin in found}) == 1 else None

    def question(self, field: str, kind: str, name: str) -> Question:
        """Offers the nearest names; none, if nothing comes near."""
        from rapidfuzz import fuzz, process, utils

        rows = [row for row in self.listings if (row.source == "amfi") == (kind == "fund")]
        near = process.extract(
            name,
            [row.name for row in rows],
            scorer=fuzz.token_set_ratio,
            processor=utils.default_process,
            score_cutoff=70,
            limit=200,
        )
        near.sort(key=lambda hit: -hit[1] - fuzz.token_sort_ratio(name.lower(), hit[0].lower()))
        labels = {rows[index].isin: f"{label} ({rows[index].isin})" for label, _, index in near}
        offered = tuple(Choice(isin, label) for isin, label in labels.items())[:8]
        return Question(field, f"Which is {quoted(name)}?", offered, free_text=True)


def name_of(trade: Trade) -> Name:
    return trade.kind, trade.instrument, trade.symbol, trade.name


def lacks_isin(trade: Trade) -> bool:
    return trade.kind in SECURITIES and not ISIN.fullmatch(trade.instrument)


class Matcher:
    def __init__(self, directory: Directory, trades: Iterable[Trade]) -> None:
        """`trades` are the books' and the file's: a name that has an ISIN in one row has it in all."""
        self.directory = directory
        self.known: defaultdict[str, set[str]] = defaultdict(set)
        for kind, instrument, symbol, name in {name_of(trade) for trade in trades}:
            if kind in SECURITIES and ISIN.fullmatch(instrument):
                for word in filter(None, (symbol, name)):
                    if kind != "share" or is_equity(instrument):
                        self.known[word.upper()].add(instrument)

    def find(self, named: Name) -> str | None:
        kind, *words = named
        for word in map(str.upper, filter(None, words)):
            if isin := self.directory.find(kind, word):
                return isin
            seen = self.known.get(word, set())
            if len({family(isin) for isin in seen}) == 1:
                return max(seen)
        return None

    def match(self, names: Sequence[Name], answers: Answers) -> dict[Name, str]:
        """A name with nothing near it in the lists is kept as written, and so is any that the user keeps."""
        found: dict[Name, str] = {}
        questions: dict[str, Question] = {}
        searches = 0
        for named in names:
            kind, instrument, symbol, name = named
            field = field_name("match", instrument)
            given = answers.get(field, "").strip().upper()
            if given == KEEP.upper():
                continue
            if given and not ISIN.fullmatch(given):
                raise faulty([Remark(field, f"{quoted(given)} is not an ISIN")])
            if isin := given or self.find(named):
                found[named] = isin
            # An unknown ticker or code may be an old one, which is followed when the holding is valued.
            elif (
                name
                and not symbol
                and self.directory.listings
                and (searches := searches + 1) <= _MOST_QUESTIONS
            ):
                asked = self.directory.question(field, kind, name)
                if asked.choices:
                    keep = Choice(KEEP, "None of these: keep it as written, at cost")
                    questions[field] = Question(field, asked.text, (*asked.choices, keep), free_text=True)
        if questions:
            raise asking(*questions.values())
        return found
