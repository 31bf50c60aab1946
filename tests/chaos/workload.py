"""What the deployment is given to do: books, fast schedules, and an owner who presses buttons."""

import asyncio
import random
from contextlib import suppress
from datetime import timedelta

import httpx

from ebenezer.demo import market
from ebenezer.runtime.database import insist
from ebenezer.runtime.faults import DatabaseAway
from services.coordinator import portfolios
from tests.chaos.stage import ROOT, START, TODAY, patiently
from tests.harness import System

PORTFOLIOS = 200
IMPORTERS = range(1, PORTFOLIOS, 25)

# By name: the seconds between due times, and how long each of its calls takes.
HOOK_CHAINS = {
    "brisk": (2, [0.05]),
    "pair": (3, [0.2, 0.2]),
    "triple": (5, [0.5, 0.1, 0.5]),
    "overrun": (2, [1.5, 1.5]),
    "slow": (6, [3, 0.1]),
}
CONTROL_CHAINS = {"row-a": [0.1, 0.3], "row-b": [1]}
BOOK_CHAINS = {
    "figures": (15, ["prices", "benchmark", "snapshot"]),
    "coins": (20, ["coins", "snapshot"]),
    "desk": (60, ["news", "notes"]),
    "mail": (30, ["report"]),
    "checks": (60, ["health"]),
}
PERIODS = {f"chain:{name}": period for name, (period, _) in (HOOK_CHAINS | BOOK_CHAINS).items()}
FREQUENT = [f"chain:{name}" for name in HOOK_CHAINS] + [f"control:{name}" for name in CONTROL_CHAINS]

_SHARES = [*market.SHARES[:10], market.SPLITS[2]]
_DAYS = market.trading_days(TODAY - timedelta(200), TODAY - timedelta(1))


def address_of(portfolio):
    return f"holder-{portfolio}@example.com"


def _trades(portfolio):
    dice = random.Random(portfolio)
    for share in dice.sample(_SHARES, 2):
        day = dice.choice(_DAYS)
        yield day, "share", share.isin_on(day), dice.randint(1, 90), market.close(share, day)
    fund, day = dice.choice(market.FUNDS[:5]), dice.choice(_DAYS)
    yield day, "fund", fund.isin, dice.randint(1, 900), market.nav(fund, day)
    if portfolio % 10 == 0:
        yield day, "coin", "ETH", 1, market.coin_price(market.COINS[1], day)


async def add_books(database, count=PORTFOLIOS):
    async with database.transaction() as db:
        for number in range(1, count + 1):
            portfolio = await portfolios.create(db, f"Holder {number}")
            await db.execute(
                "UPDATE portfolios SET report_to = $2 WHERE id = $1", portfolio, [address_of(portfolio)]
            )
            await db.executemany(
                "INSERT INTO trades (portfolio_id, side, day, kind, instrument, quantity, amount) "
                "VALUES ($1, 'buy', $2, $3, $4, $5, $6)",
                [(portfolio, *what, units, units * price) for *what, units, price in _trades(portfolio)],
            )


def late_file(portfolio):
    """A back-dated trade in a share that nobody else holds, so that history must be redone."""
    share, day = market.SHARES[100 + portfolio], _DAYS[-3]
    row = f"{day},share,{share.isin},{share.symbol},buy,7,{market.close(share, day)}"
    return {"file": ("trades.csv", f"date,kind,isin,symbol,side,quantity,price\n{row}\n".encode())}


def hook_steps(hooks, name, lengths):
    return [{"job": "http", "with": {"url": f"{hooks.url}/{name}?seconds={s}"}} for s in lengths]


def _cron(period):
    return f"*/{period} * * * * *" if period < 60 else "0 * * * * *"


async def start_schedules(stage):
    """Returns the time from which they are all due."""
    system = stage.system
    chains = {
        name: {"steps": hook_steps(stage.hooks, name, lengths), "cron": _cron(period)}
        for name, (period, lengths) in HOOK_CHAINS.items()
    }
    chains |= {name: {"steps": hook_steps(stage.hooks, name, s)} for name, s in CONTROL_CHAINS.items()}
    chains |= {
        name: {"steps": [{"job": job} for job in jobs], "cron": _cron(period)}
        for name, (period, jobs) in BOOK_CHAINS.items()
    }
    for name, definition in chains.items():
        await system.call("PUT", f"/api/chains/{name}", json=definition)
    for name in ("mail", "desk"):  # So that even a short run has them.
        await system.api.post(f"/api/schedules/chain:{name}/run")
    for name in CONTROL_CHAINS:
        await stage.db.execute(
            "INSERT INTO scheduleControl (graphName, nextRunTs, secondsToAddOn, incrementTsFromNow) "
            "VALUES ($1, app_now(), 2, 1)",
            name,
        )
    return await system.now()


async def stop_schedules(stage):
    for name in HOOK_CHAINS | BOOK_CHAINS:
        chain = await stage.system.get(f"/api/chains/{name}")
        await stage.system.call("PUT", f"/api/chains/{name}", json=chain | {"enabled": False})
    await stage.db.execute("UPDATE scheduleControl SET nextRunTs = DEFAULT")


async def free_halted_rows(stage):
    """A row halts after a run that did not succeed, until its owner sets it going again."""
    while True:
        with suppress(DatabaseAway):
            await stage.db.execute(
                "UPDATE scheduleControl SET currentState = 'notRunning' "
                "WHERE currentState NOT IN ('running', 'notRunning')"
            )
        await asyncio.sleep(0.5)


class Owner:
    """Asks either coordinator, and carries on if it does not answer."""

    def __init__(self, stage, seed):
        self._stage, self._dice = stage, random.Random(seed)
        self.errors = []

    async def _post(self, path, **request):
        member = self._dice.choice(self._stage.copies_of("coordinator"))
        try:
            response = await self._stage.system.api.post(f"http://{member.addr}{path}", timeout=10, **request)
        except httpx.TransportError:
            return None
        if response.is_server_error and response.status_code != 503:
            self.errors.append(f"POST {path} answered {response.status_code}: {response.text[:200]}")
        return response.json() if response.is_success else None

    async def press_buttons(self):
        hooks, books = ([f"chain:{name}" for name in chains] for chains in (HOOK_CHAINS, BOOK_CHAINS))
        while True:
            await asyncio.sleep(self._dice.uniform(0.5, 1.5))
            schedule = self._dice.choice([*hooks * 3, *books, "chain:mail"])
            button = self._dice.choice(["stop", "stop and resume", "resume", "run"])
            if "stop" in button:
                await self._post(f"/api/schedules/{schedule}/stop")
            if "resume" in button:
                await self._post(f"/api/runs/{await self._latest(schedule) or 0}/resume")
            if button == "run" and schedule in hooks:
                await self._post(f"/api/schedules/{schedule}/run")

    async def _latest(self, schedule):
        latest = "SELECT max(id) FROM runs WHERE schedule_id = $1 AND status <> 'skipped'"
        return await insist(lambda: self._stage.db.fetchval(latest, schedule))

    async def import_files(self, seconds):
        """An import that got no answer is sent again, as a person would."""
        for portfolio in IMPORTERS:
            await asyncio.sleep(seconds / len(IMPORTERS))
            while not await self._post(f"/api/portfolios/{portfolio}/imports", files=late_file(portfolio)):  # noqa: ASYNC110
                await asyncio.sleep(1)


async def net_worth(system):
    """Every point of every portfolio, after one more run of Prices."""

    async def no_run_is_active():
        return not await system.db.fetchval("SELECT count(*) FROM runs WHERE status = 'running'")

    await patiently(no_run_is_active, 180)
    steps = [{"job": job} for job in BOOK_CHAINS["figures"][1]]
    await system.call("PUT", "/api/chains/last", json={"steps": steps})
    run = await system.finished(await system.run_now("chain:last"), 180)
    assert run["status"] == "succeeded", run["summary"]
    return {
        row[:2]: row[2] for row in await system.db.fetch("SELECT portfolio_id, day, net_worth FROM snapshots")
    }


async def fault_free_net_worth(stage):
    """From the same books and sources, in a database and a virtual host of its own."""
    await stage.db.execute("CREATE DATABASE reference")
    broker_url = await asyncio.to_thread(stage.servers.make_vhost, "reference")
    async with System.on(stage.servers.postgres.url_of("reference"), broker_url, stage.folder) as system:
        await system.set_time(START)
        system.options |= stage.sources.options
        await add_books(system.db)
        await system.spawn("coordinator", "prices", env={"PYTHONPATH": str(ROOT)})
        for portfolio in IMPORTERS:
            await system.call("POST", f"/api/portfolios/{portfolio}/imports", files=late_file(portfolio))
        await system.quiet(180)
        return await net_worth(system)
