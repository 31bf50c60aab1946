"""Which ISINs, tickers and codes are one and the same security."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from ebenezer.ledger.trades import Kind

ISIN = re.compile(r"IN[A-Z0-9]{9}\d")
# An ISIN's eighth and ninth characters: equity shares, InvIT units, REIT units.
EQUITY_TYPES = ("01", "23", "25")
# The `code` of an NSE listing on the board for small companies.
SME = "SME"
# Each has its own list of corporate actions: NSE's main board, its small companies, its ETFs, and BSE.
Board = Literal["equities", "sme", "mf", "bse"]


class Named(NamedTuple):
    """A security as a trade names it."""

    kind: Kind
    instrument: str
    coin_id: str | None = None
    karat: Decimal | None = None


class Listing(NamedTuple):
    isin: str
    source: str
    symbol: str | None
    code: str | None
    name: str


class Identity(NamedTuple):
    key: str
    instruments: tuple[str, ...] = ()  # What its closes are stored under.
    symbol: str | None = None
    listed_as: str | None = None  # Its name in the lists of corporate actions: NSE's symbol, or BSE's code.
    name: str | None = None
    bse_code: str | None = None
    purity: Decimal = Decimal(1)
    board: Board = "equities"


def family(isin: str) -> str:
    """A split gives a company's shares a new ISIN that differs only in its last three characters."""
    return isin[:9] if is_company(isin) else isin


def is_company(isin: str) -> bool:
    return isin.startswith("INE") and isin[7:9] == "01"


def is_equity(isin: str) -> bool:
    """A company's bonds trade under its symbol too, and take no part in its splits."""
    return isin.startswith(("INF", "IN9")) or (isin.startswith("INE") and isin[7:9] in EQUITY_TYPES)


def coin(coin_id: str) -> str:
    return f"coin:{coin_id}"


def unlisted(named: Named) -> Identity:
    """What can be said of a security without the exchanges' lists."""
    match named.kind:
        case "gold":
            karat = named.karat or Decimal(24)
            label = f"{karat.normalize():f}K"
            return Identity(f"GOLD-{label}", ("GOLD",), "GOLD", name=f"Gold {label}", purity=karat / 24)
        case "silver":
            return Identity("SILVER", ("SILVER",), "SILVER", name="Silver")
        case _:
            return Identity(named.instrument)


class Symbols:
    """NSE's changes of symbol."""

    def __init__(self, changes: Iterable[tuple[str, date, str]]) -> None:
        self._next: dict[str, list[tuple[date, str]]] = defaultdict(list)
        self._earlier: dict[str, set[str]] = defaultdict(set)
        for old, day, new in sorted(changes):
            self._next[old].append((day, new))
            self._earlier[new].add(old)

    def latest(self, symbol: str, day: date = date.min) -> str:
        """Today's symbol of whatever traded as `symbol` on `day`."""
        while change := next((c for c in self._next.get(symbol, ()) if c[0] > day), None):
            day, symbol = change
        return symbol

    def all_of(self, symbol: str) -> set[str]:
        """Every symbol that may have become `symbol`, and itself."""
        found, fresh = set[str](), {symbol}
        while fresh:
            found |= fresh
            fresh = {old for new in fresh for old in self._earlier.get(new, ())} - found
        return found


def identify(
    names: Mapping[Named, str | None], matches: Mapping[tuple[str, str], str], listings: Iterable[Listing]
) -> dict[Named, Identity]:
    """`names` gives the symbol that the books have for each; `listings` come oldest first."""
    listings = list(listings)
    # An ETF's new ISIN has nothing in common with its old one: only the symbol links them.
    etfs = {row.isin: row.symbol for row in listings if row.source == "nse" and row.isin.startswith("INF")}
    listed = {row.isin for row in listings if row.source in ("nse", "bse")}
    etf_symbols = set(etfs.values())
    # Shares with other voting rights can be numbered as if they had replaced the ordinary ones.
    voting = {row.isin for row in listings if "DVR" in (row.symbol or "")}

    def key_of(isin: str, symbol: str | None = None) -> str:
        if isin in etfs:
            return f"etf:{etfs[isin]}"
        if isin.startswith("INF") and isin not in listed and symbol in etf_symbols:
            return f"etf:{symbol}"
        return f"{family(isin)}:dvr" if isin in voting else family(isin)

    rows: dict[str, list[Listing]] = defaultdict(list)
    for row in listings:
        rows[key_of(row.isin)].append(row)

    found = {}
    for named, symbol in names.items():
        target = named.coin_id or matches.get((named.kind, named.instrument))
        if named.kind == "coin":
            key = coin(target or named.instrument)
            found[named] = Identity(key, (key,) if target else (), named.instrument)
        elif isin := (named.instrument if ISIN.fullmatch(named.instrument) else target):
            key = key_of(isin, symbol)
            found[named] = _listed(key, isin, symbol, rows[key])
        else:
            found[named] = unlisted(named)
    return found


def _listed(key: str, isin: str, symbol: str | None, rows: list[Listing]) -> Identity:
    if not rows:
        # No longer traded: the books' own symbol is all that can find the merger that explains it.
        return Identity(key, (isin,), listed_as=symbol if is_company(isin) else None)
    newest = {row.source: row for row in rows}
    nse, bse, company = newest.get("nse"), newest.get("bse"), newest.get("companies")
    on_nse = nse or company
    traded = on_nse or bse
    listed_as: str | None = None
    board: Board = "equities"
    if on_nse and is_equity(isin):
        listed_as = on_nse.symbol
        board = "sme" if on_nse.code == SME else "mf" if isin.startswith("INF") else "equities"
    elif bse and is_equity(isin):
        listed_as, board = None if isin.startswith("INF") else bse.code, "bse"
    return Identity(
        key,
        instruments=tuple(sorted({row.isin for row in rows})),
        symbol=traded.symbol if traded else None,
        listed_as=listed_as,
        name=next((row.name for row in (company, newest.get("amfi"), bse, nse) if row and row.name), None),
        bse_code=bse.code if bse else None,
        board=board,
    )
