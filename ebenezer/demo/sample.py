"""The sample portfolio: a year of trades at the simulator's prices, put in through the public API."""

import asyncio
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import httpx

from ebenezer.demo import market

NAME = "Sample portfolio"
REPORT_TO = "you@example.com"


def trades(today: date) -> str:
    """As a file in our own format."""
    days = _last_year(today)
    rows = []

    def trade(day: date, kind: str, isin: str, symbol: str, quantity: Decimal | int, price: Decimal) -> None:
        side = "buy" if quantity > 0 else "sell"
        rows.append(f"{day},{kind},{isin},{symbol},{side},{abs(quantity)},{price}")

    def share(day: date, held: market.Share, rupees: int) -> None:
        price = market.close(held, day)
        trade(day, "share", held.isin_on(day), held.symbol, round(rupees / price), price)

    for number, held in enumerate(market.SHARES[:6]):
        share(days[0], held, 260_000 - number * 30_000)
    for acting in (market.SPLITS, market.BONUSES):
        for held in acting:
            if held.doubles_on and days[0] < held.doubles_on <= today:
                share(days[0], held, 150_000)
    share(days[0], market.ETFS[0], 200_000)
    share(days[110], market.SHARES[1], 60_000)
    share(days[170], market.SHARES[3], -50_000)
    for fund in market.FUNDS[:3]:
        for day in days[::21]:
            nav = market.nav(fund, day)
            trade(day, "fund", fund.isin, "", round((150_000 if day == days[0] else 10_000) / nav, 3), nav)
    bitcoin = market.COINS[0]
    trade(days[0], "coin", "", bitcoin.symbol, Decimal("0.012"), market.coin_price(bitcoin, days[0]))
    trade(days[0], "gold", "", "", 20, market.per_gram("gold", days[0]))
    return "\n".join(["date,kind,isin,symbol,side,quantity,price", *sorted(rows), ""])


def balances(today: date) -> list[dict[str, str]]:
    year_ago = _last_year(today)[0]
    held = {
        "Savings account": (240_000, 9_000),
        "Provident fund": (610_000, 31_000),
        "Car loan": (-380_000, 36_000),
    }
    return [
        {
            "account": account,
            "date": str(year_ago + timedelta(90 * quarter)),
            "amount": str(start + quarter * step),
        }
        for account, (start, step) in held.items()
        for quarter in range(4)
    ]


async def seed(api_url: str, owner_token: str, today: date) -> None:
    headers = {"Authorization": f"Bearer {owner_token}"}
    # The API is this process's own, so no proxy applies.
    async with httpx.AsyncClient(base_url=api_url, headers=headers, timeout=60, trust_env=False) as api:
        portfolio = await _portfolio(api, today)
        await _succeed_once(api, "prices")
        await asyncio.gather(*(_succeed_once(api, name) for name in (f"news:{portfolio}", "health")))
        for name in (f"report:{portfolio}", "crypto", "late-prices", "test-alerts"):
            await _succeed_once(api, name)


def _last_year(today: date) -> list[date]:
    return market.trading_days(today - timedelta(364), today - timedelta(1))


async def _portfolio(api: httpx.AsyncClient, today: date) -> int:
    existing = (await _call(api, "GET", "/api/portfolios?limit=1000"))["items"]
    portfolio = next((item for item in existing if item["name"] == NAME), None)
    portfolio = portfolio or await _call(api, "POST", "/api/portfolios", json={"name": NAME})
    path = f"/api/portfolios/{portfolio['id']}"
    # Trades before balances: the first change to the books fetches a year of files, and keeps what is held.
    if not (await _call(api, "GET", f"{path}/balances?limit=1"))["items"]:
        await _call(api, "PATCH", f"{path}/settings", json={"report": {"enabled": True, "to": [REPORT_TO]}})
        await _call(api, "POST", f"{path}/imports", files={"file": ("trades.csv", trades(today).encode())})
        for balance in balances(today):
            await _call(api, "POST", f"{path}/balances", json=balance)
    return int(portfolio["id"])


async def _succeed_once(api: httpx.AsyncClient, schedule: str) -> None:
    if await _last_status(api, schedule) != "succeeded":
        started = await api.post(f"/api/schedules/{schedule}/run")
        if started.status_code != 409:  # The clock or the import got there first.
            started.raise_for_status()
        await _last_status(api, schedule)


async def _last_status(api: httpx.AsyncClient, schedule: str) -> str | None:
    """How the schedule's last run ended, once it has."""
    while True:
        run = (await _call(api, "GET", f"/api/schedules/{schedule}"))["last_run"]
        if run is None or run["status"] != "running":
            return str(run["status"]) if run else None
        await asyncio.sleep(0.1)


async def _call(api: httpx.AsyncClient, method: str, path: str, **content: Any) -> Any:
    return (await api.request(method, path, **content)).raise_for_status().json()
