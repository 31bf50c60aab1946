"""The prices service's jobs on a real database, called directly so that a test can run many."""

from datetime import UTC, datetime, time

from ebenezer.figures.read import load_figures, load_past
from ebenezer.ledger.trades import Trade
from ebenezer.runtime.jobs import Group, Step, Workshop
from ebenezer.runtime.settings import Settings
from services.prices.main import service

JOBS = {job.spec.name: job.function for job in service.jobs}


class Unclaimed:
    def transaction(self):
        return self.db.transaction()


class LoneStep(Unclaimed, Step):
    pass


class LoneGroup(Unclaimed, Group):
    pass


class Jobs:
    def __init__(self, db, mirror, today, **settings):
        self.db, self.mirror = db, mirror
        self.workshop = Workshop(db, Settings(_env_file=None, sources_url=mirror.url, **settings), None)
        self.move_to(today)

    def move_to(self, today):
        self.today = today
        setattr(self.mirror, "today" if hasattr(self.mirror, "today") else "day", today)

    def claim(self, portfolio=0):
        evening = datetime.combine(self.today, time(13, 15), UTC)
        return {"run_id": 1, "portfolio_id": portfolio, "attempts": 1, "started_at": evening}

    async def run(self, name):
        self.mirror.requests.clear()
        if name != "snapshot":
            return await JOBS[name](LoneStep(self.workshop, self.claim()))
        claims = [self.claim(row["id"]) for row in await self.db.fetch("SELECT id FROM portfolios")]
        return await JOBS[name](LoneGroup(self.workshop, claims))

    async def chain(self):
        return [await self.run(name) for name in ("prices", "benchmark", "snapshot")]

    def asked(self, part):
        return [request for request in self.mirror.requests if part in request]

    async def portfolio(self, *trades):
        portfolio = await self.db.fetchval("INSERT INTO portfolios (name) VALUES ('Mine') RETURNING id")
        await self.add(portfolio, *trades)
        return portfolio

    async def add(self, portfolio, *trades):
        async with self.db.transaction() as db:
            await db.execute(
                "UPDATE portfolios SET books_version = books_version + 1 WHERE id = $1", portfolio
            )
            await db.copy_records_to_table(
                "trades", columns=["portfolio_id", *Trade._fields], records=[(portfolio, *t) for t in trades]
            )

    async def figures(self, portfolio):
        return (await load_figures(self.db, [portfolio], self.today))[portfolio]

    async def holding(self, portfolio):
        [holding] = (await self.figures(portfolio)).holdings
        return holding

    async def past(self, portfolio):
        return {point.day: point.net_worth for point in await load_past(self.db, portfolio, self.today)}
