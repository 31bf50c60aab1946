"""What a row is about, from whatever it gives: an ISIN, a ticker, a code, a name, a pair or a metal."""

import re
from decimal import Decimal
from typing import NamedTuple, cast

from ebenezer.ledger.identity import is_company
from ebenezer.ledger.importing import vocabulary as words
from ebenezer.ledger.importing.outcome import BadValue, quoted, tidy
from ebenezer.ledger.importing.values import BLANKS
from ebenezer.ledger.trades import Kind

TICKER = re.compile(r"[A-Z0-9][A-Z0-9&*._-]{0,24}")
_DECORATION = re.compile(r"^(NSE|BSE|BOM)(_EQ)?[:|] ?|(\.(NS|BO|NSE|BSE)|[- ]EQ|-(BE|BZ|SM|ST|E))$")
_BSE_GROUP = re.compile(r"(?<=^BSE:)(.+)-(A|B|T|X|XT|Z|M|MT)$")
# 916, 91.6% and 0.916 are one fineness.
_FINENESS = {"999": "24", "9999": "24", "995": "24", "916": "22", "9167": "22", "75": "18", "585": "14"}
_CURRENCIES = {"USD", "EUR", "GBP", "JPY"}


class LeftOut(Exception):
    """A sound row that the books do not take. Its argument says why."""


class Naming(NamedTuple):
    """The cells that name an instrument; "" where a table has no such column."""

    isin: str = ""
    symbol: str = ""
    name: str = ""
    scheme: str = ""
    code: str = ""
    coin: str = ""
    metal: str = ""
    plain_name: str = ""
    kind: str = ""
    karat: str = ""
    coin_id: str = ""
    currency: str = ""
    market: str = ""
    expiry: str = ""


class Instrument(NamedTuple):
    kind: Kind
    instrument: str
    symbol: str | None = None
    name: str | None = None
    karat: Decimal | None = None
    coin_id: str | None = None


def folio_of(cell: str) -> str | None:
    """Registrars write one folio as "123 / 0", "123/0" and "123"."""
    return None if cell in BLANKS else tidy(cell, 60).replace(" ", "").removesuffix("/0") or None


def identify(cells: Naming) -> Instrument:
    cells = Naming(*map(tidy, cells))
    isin = cells.isin.upper()
    symbol = _DECORATION.sub("", _BSE_GROUP.sub(r"\1", cells.symbol.upper().rstrip(".")))
    _check_market(cells, isin)
    kind = words.KINDS.get(cells.kind.lower())
    if cells.kind and not kind:
        raise BadValue(f"the kind {quoted(cells.kind)} is not share, fund, bond, coin, gold or silver")
    called = symbol or (cells.name or cells.plain_name).upper()
    kind = kind or (None if isin or cells.code or cells.scheme else _evident_kind(cells, called))
    if kind in ("gold", "silver") and re.search(r"ETF|BEES|^SGB", called):  # Units, not grams.
        kind = "bond" if called.startswith("SGB") else "share"
    if not isin and (cells.metal or kind in ("gold", "silver")):
        return _bullion(cells, cells.metal or f"{kind} {called}")
    pair = words.COIN_PAIR.fullmatch(cells.coin.upper().rstrip(".") or symbol)
    if kind == "coin" or (
        not kind and not isin and (cells.coin or pair or words.COIN_MARKET.search(cells.market))
    ):
        return _coin(cells, pair)
    if isin and not words.ISIN.fullmatch(isin):
        raise BadValue(f"{quoted(cells.isin)} is not an ISIN, which has 12 letters and digits")
    if isin and not isin.startswith("IN") and not cells.currency and not kind:
        raise LeftOut("listed abroad, and not priced in rupees")
    ticker = symbol if TICKER.fullmatch(symbol) else ""
    name = cells.scheme or cells.name or ("" if ticker else cells.symbol)
    # NSE's own numbers share these columns with BSE's and AMFI's, which alone have six digits.
    code = cells.code if re.fullmatch(r"[0-9]{6}", cells.code) else ""
    if not (isin or ticker or name or code):
        name = cells.plain_name or cells.code
    if not (isin or ticker or name or code):
        raise BadValue("there is no ISIN, symbol or name")
    kind = kind or _kind(cells, isin, ticker, name)
    return Instrument(cast(Kind, kind), isin or code or ticker or name.upper(), ticker or None, name or None)


def _evident_kind(cells: Naming, called: str) -> str | None:
    """A coin or a metal, in a file with no column for the kind."""
    if re.search(r"\b[NB]SE\b", cells.market.upper()) or re.search(r"ETF|BEES|FUND|BOND|SGB", called):
        return None
    if called in words.COINS:
        return "coin"
    # SILVER by itself is an ETF's ticker.
    metal = re.search(r"\b(GOLD|SILVER)\b", called)
    if metal and (cells.karat or words.BULLION.fullmatch(called)):
        return metal[1].lower()
    return next((part for part in cells.market.lower().split("|") if part in ("gold", "silver")), None)


def _is_derivative(cells: Naming, isin: str) -> bool:
    if cells.kind or cells.scheme or isin.startswith("INF"):  # A scheme has a "growth option".
        return bool(words.DERIVATIVE_MARKET.search(cells.kind))
    if any(words.DERIVATIVE_MARKET.search(part) for part in cells.market.replace("_", " ").split("|")):
        return True
    # A bond has an expiry too. Some reports give a share the expiry 1 January 1970.
    expires = any(
        re.search("[1-9]", part) and not re.search("1970-|[-/ ]1970", part)
        for part in cells.expiry.split("|")
    )
    if expires and (not isin or is_company(isin)):
        return True
    names = (cells.symbol, cells.name, cells.plain_name, cells.coin, *cells.market.split("|"))
    dated = (name.upper() for name in names if not isin or re.search(r"\d", name))
    return any(map(words.DERIVATIVE_NAME.search, dated))


def _check_market(cells: Naming, isin: str) -> None:
    if _is_derivative(cells, isin):
        raise LeftOut("a future or an option")
    currency = cells.currency.upper().rstrip(".")
    if currency not in words.RUPEES:
        if not re.fullmatch(r"[A-Z]{3,5}|[$€£]", currency):
            raise BadValue(f"{quoted(cells.currency)} is not a currency, such as INR")
        raise LeftOut(f"priced in {currency}")
    if words.FOREIGN_MARKET.search(cells.market) and not currency:
        raise LeftOut("listed abroad, and not priced in rupees")


def _kind(cells: Naming, isin: str, ticker: str, name: str) -> str:
    if cells.scheme or words.FUND_MARKET.search(cells.market):
        return "fund"
    if isin.startswith("INF"):  # An ETF has a fund's ISIN, but trades as a share.
        return "share" if ticker or re.search(r"ETF|BEES", name.upper()) else "fund"
    if re.match(r"IN\d|INE.{4}0[78]", isin):
        return "bond"
    return "fund" if not isin and re.search(r"\b(fund|growth|idcw)\b", name, re.I) and not ticker else "share"


def _coin(cells: Naming, pair: re.Match[str] | None) -> Instrument:
    called = cells.coin if cells.coin.isupper() else cells.symbol or cells.coin  # "Shiba Inu" is no ticker.
    ticker = (called or cells.name or cells.plain_name or cells.coin_id).upper().rstrip(".")
    if pair:
        ticker, paid_in = pair[1], pair[2] or pair[3]
        if ticker in _CURRENCIES:
            raise LeftOut("a currency trade")
        if paid_in != "INR":
            raise LeftOut(f"priced in {paid_in}")
    elif re.fullmatch(r"[A-Z]{3,}(BTC|ETH|WRX|BNB)", ticker) and not cells.currency and not cells.kind:
        raise LeftOut(f"priced in {ticker[-3:]}")
    if not TICKER.fullmatch(ticker):
        raise BadValue(f"{quoted(ticker)} is not a coin's ticker, such as BTC")
    coin_id = cells.coin_id or (ticker if "coingecko" in cells.market.lower() else "")
    if not coin_id and cells.kind and cells.symbol and cells.coin.islower() and cells.coin.upper() != ticker:
        coin_id = cells.coin.replace(" ", "-")
    ticker = words.COINS.get(ticker, ticker)
    return Instrument("coin", ticker, ticker, coin_id=coin_id.lower() or None)


def _bullion(cells: Naming, metal: str) -> Instrument:
    if metal.lower().startswith("silver") or ("silver" in metal.lower() and "gold" not in metal.lower()):
        return Instrument("silver", "SILVER")
    if "gold" not in metal.lower():
        raise LeftOut(f"{quoted(metal)} is neither gold nor silver")
    # In "Gold coin 10 g", the figure is no karat.
    written = cells.karat or next(iter(re.findall(r"\d[\d.]*+(?! ?g(?!old))", metal, re.I)), "24")
    found = re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]{1,4})?) ?(k|kt|ct|[kc]arats?|%)?", written, re.I)
    karat = Decimal(_FINENESS.get(found[1].replace(".", "").strip("0"), found[1])) if found else 0
    if not 1 <= karat <= 24:
        raise BadValue(f"the karat {quoted(written)} is not between 1 and 24")
    return Instrument("gold", "GOLD", karat=Decimal(karat))
