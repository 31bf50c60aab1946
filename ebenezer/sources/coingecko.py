"""Coin prices in rupees, from CoinGecko's public API."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Annotated, NamedTuple
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from ebenezer.sources.errors import SourceError, Unreadable, for_status
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import Array, line_of, price_of

NAME = "CoinGecko"
API = "https://api.coingecko.com/api/v3"
IDS_PER_REQUEST = 50
MAX_DAYS = 365

_KEY_FAULTS = {
    10002: "the key in EBENEZER_COINGECKO_KEY was not accepted, or one is needed",
    10010: "EBENEZER_COINGECKO_KEY holds a paid key; use a demo key",
    10011: "EBENEZER_COINGECKO_KEY holds the wrong kind of key; use a demo key",
}


class CoinPrice(NamedTuple):
    price: Decimal
    at: datetime | None


class Coin(NamedTuple):
    id: str
    symbol: str
    name: str


class _Price(BaseModel):
    inr: Decimal | None = None
    last_updated_at: Annotated[int, Field(ge=0, lt=2**33)] | None = None


class _Match(BaseModel):
    id: str
    symbol: str
    name: str
    market_cap_rank: int | None = None


class _Search(BaseModel):
    coins: Array[_Match]


class _Chart(BaseModel):
    prices: Array[tuple[Annotated[float, Field(ge=0, lt=2**43)], Decimal | None]]


class _Fault(BaseModel):
    code: int = Field(validation_alias=AliasPath("status", "error_code"))


_PRICES = TypeAdapter(dict[str, _Price | None])


async def prices(web: Fetcher, ids: Iterable[str], key: str | None = None) -> dict[str, CoinPrice]:
    """Ids that CoinGecko has no price for are left out."""
    wanted = sorted(set(ids))
    found: dict[str, CoinPrice] = {}
    for start in range(0, len(wanted), IDS_PER_REQUEST):
        batch = wanted[start : start + IDS_PER_REQUEST]
        params = {"ids": ",".join(batch), "vs_currencies": "inr", "include_last_updated_at": "true"}
        answered = await web.read(_party(key), f"{API}/simple/price", parse_prices, params=params)
        found |= {coin: answered[coin] for coin in batch if coin in answered}
    return found


async def find(web: Fetcher, ticker: str, key: str | None = None) -> Coin | None:
    """The largest coin that uses a ticker."""
    parse = partial(parse_search, ticker=ticker)
    return await web.read(_party(key), f"{API}/search", parse, params={"query": ticker})


async def history(web: Fetcher, coin: str, days: int, key: str | None = None) -> list[tuple[date, Decimal]]:
    """Closes of finished UTC days, oldest first, for a year at most."""
    return await web.read(
        _party(key),
        f"{API}/coins/{quote(coin, safe='')}/market_chart",
        parse_history,
        params={"vs_currency": "inr", "days": str(min(max(days, 1), MAX_DAYS)), "interval": "daily"},
        if_missing=f"no history of {coin!r}",
    )


async def probe(web: Fetcher, now: datetime, key: str | None = None) -> str:
    bitcoin = (await prices(web, ["bitcoin"], key)).get("bitcoin")
    if bitcoin is None:
        raise Unreadable(NAME, "no rupee price for Bitcoin")
    return f"Bitcoin at ₹{bitcoin.price / 100_000:.2f} lakh"


def parse_prices(body: bytes) -> dict[str, CoinPrice]:
    if code := _error_code(body):
        raise _explain(code if code < 600 else 401, body)
    found = {}
    for coin, entry in _PRICES.validate_json(body).items():
        if entry and entry.inr and (price := price_of(entry.inr)):
            at = datetime.fromtimestamp(entry.last_updated_at, UTC) if entry.last_updated_at else None
            found[coin] = CoinPrice(price, at)
    return found


def parse_search(body: bytes, ticker: str) -> Coin | None:
    matches = [c for c in _Search.model_validate_json(body).coins if c.symbol.upper() == ticker.upper()]
    if not matches:
        return None
    largest = min(matches, key=lambda coin: coin.market_cap_rank or float("inf"))
    return Coin(line_of(largest.id), line_of(largest.symbol).upper(), line_of(largest.name))


def parse_history(body: bytes) -> list[tuple[date, Decimal]]:
    closes: dict[date, Decimal] = {}
    # A point at midnight closes the day before it. The last point is the live price, and no close.
    for milliseconds, quoted in _Chart.model_validate_json(body).prices[:-1]:
        if quoted and (price := price_of(quoted)):
            closes.setdefault(datetime.fromtimestamp(milliseconds / 1000, UTC).date() - timedelta(1), price)
    return sorted(closes.items())


def _party(key: str | None) -> Party:
    if key:
        return Party(NAME, {"x-cg-demo-api-key": key}, pace=(30, 60), max_bytes=MB // 2, explain=_explain)
    # The limit without a key is not published, so stay well under the one with.
    return Party(NAME, pace=(8, 60), max_bytes=MB // 2, explain=_explain)


def _explain(status: int, body: bytes) -> SourceError:
    return for_status(NAME, status, _KEY_FAULTS.get(_error_code(body), ""))


def _error_code(body: bytes) -> int:
    try:
        return _Fault.model_validate_json(body).code
    except ValidationError:
        return 0
