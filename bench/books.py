"""Seeded books over the simulator's market, and an instance that prices them."""

import random
from contextlib import asynccontextmanager
from datetime import date, timedelta
from functools import cache

from ebenezer.demo import market
from ebenezer.demo.main import Demo
from ebenezer.demo.simulator import Simulator

TODAY = date(2026, 8, 18)
HOLDINGS, TRADES = 30, 200

_price = cache(market.close)


def trades(seed, count=TRADES, among=1000):
    """(day, share, side, quantity, price), oldest first, over three years. One in five is a sale."""
    chance = random.Random(seed)
    shares, held = chance.sample(market.SHARES[:among], HOLDINGS), {}
    for number, day in enumerate(sorted(chance.choices(_days(), k=count))):
        share = shares[number % HOLDINGS]
        sells = held.get(share, 0) > 1 and chance.random() < 0.2
        quantity = chance.randint(1, held[share] // 2 if sells else 50)
        held[share] = held.get(share, 0) + (-quantity if sells else quantity)
        yield day, share, "sell" if sells else "buy", quantity, _price(share, day)


@cache
def _days():
    return market.trading_days(TODAY - timedelta(days=1095), TODAY - timedelta(days=1))


def trades_file(seed, count):
    rows = (
        f"{day},share,{s.isin},{s.symbol},{side},{n},{price}"
        for day, s, side, n, price in trades(seed, count)
    )
    return "\n".join(["date,kind,isin,symbol,side,quantity,price", *rows]).encode()


async def fill(rig, portfolios, among=1000):
    await rig.portfolios(portfolios)
    rows = (
        (portfolio, day, "share", share.isin, share.symbol, side, quantity, quantity * price)
        for portfolio in range(1, portfolios + 1)
        for day, share, side, quantity, price in trades(portfolio, among=among)
    )
    columns = ("portfolio_id", "day", "kind", "instrument", "symbol", "side", "quantity", "amount")
    async with rig.db.connection() as db:
        await db.copy_records_to_table("trades", records=rows, columns=columns, timeout=1800)
        await db.execute("VACUUM ANALYZE trades")


@asynccontextmanager
async def simulated(rig, *services, model=True):
    """Yields the simulator and each service's process."""
    await rig.system.set_time(f"{TODAY}T20:00+05:30")
    simulator = Simulator(TODAY)
    async with Demo(simulator) as demo:
        rig.env |= (
            demo.environment | {"EBENEZER_BACKFILL_DAYS": "31"} | ({} if model else {"EBENEZER_AI_MODEL": ""})
        )
        yield simulator, dict(zip(services, await rig.ours(*services), strict=True))
