"""The verdicts, and what a portfolio is judged by until its owner says otherwise."""

from typing import Literal

Verdict = Literal["signal", "humbug", "stale", "unclear", "offtopic", "routine"]

VERDICTS: dict[Verdict, tuple[str, str]] = {
    "signal": ("Signal", "a new fact that matters to an owner of the company"),
    "unclear": ("Unclear", "it might matter, but the headline does not say enough"),
    "humbug": ("Humbug", "tips, targets, hype or guesswork"),
    "stale": ("Stale", "old news told again"),
    "offtopic": ("Off topic", "not about this company's business"),
    "routine": ("Routine", "paperwork on the skip list"),
}

DEFAULT_RULES = """\
I hold shares for years and do not trade on headlines.
Tell me of results, dividends, buy-backs, splits and bonus issues, large orders, mergers, fund raising, \
changes of chief executive, finance chief or auditor, promoters selling or pledging shares, rating changes, \
defaults, fraud, and action by a regulator or a court.
Price targets, stock tips, chart readings, lists of stocks to watch, and stories that only say the price \
moved are humbug."""

DEFAULT_SKIP = (
    "trading window",
    "newspaper publication",
    "newspaper advertisement",
    "loss of certificate",
    "loss of share certificate",
    "duplicate certificate",
    "duplicate share certificate",
    "certificate under reg. 74",
    "compliance certificate",
    "investor complaints",
    "analyst / investor meet",
    "allotment of ESOP",
)
