"""Books, prices and outside parties for the news, notes, report and health tests."""

import json
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from email.utils import format_datetime
from html import escape

from ebenezer.demo import market
from ebenezer.demo.simulator import Simulator
from ebenezer.demo.web import Reply, as_json

TODAY = date(2026, 8, 19)
NOW = datetime(2026, 8, 19, 6, tzinfo=UTC)
SHARES = market.SHARES


class World(Simulator):
    """The simulator, with headlines and a model that a test can take over."""

    def __init__(self):
        super().__init__(TODAY)
        self.headlines = None  # Newest first, for every company; and then there are no filings.
        self.model = None  # From the shape's name and the user's message to the content, or a whole `Reply`.
        self.asked = []

    def answer(self, request):
        host = request.path.split("/")[1]
        reply = super().answer(request)
        if host in self.down:
            return reply
        if host == "model" and "response_format" in (body := json.loads(request.body)):
            shape = body["response_format"]["json_schema"]["name"]
            system, user = (message["content"] for message in body["messages"])
            self.asked.append((shape, system, user))
            if self.model and (content := self.model(shape, json.loads(user))) is not None:
                return content if isinstance(content, Reply) else completion(content)
        if host == "news.google.com" and self.headlines is not None:
            return feed_of(self.headlines)
        if host == "api.bseindia.com" and self.headlines is not None:
            return as_json({"Table": [], "Table1": [{"ROWCNT": 0}]})
        return reply

    def calls(self, shape):
        return [(system, user) for name, system, user in self.asked if name == shape]

    def hosts(self):
        return Counter(request.split("/")[1] for request in self.requests)

    @property
    def options(self):
        return {"sources_url": self.url, "ai_url": self.ai_url, "ai_model": "simulated"}


def completion(content, finish_reason="stop"):
    content = content if isinstance(content, str) else json.dumps(content)
    return as_json({"choices": [{"finish_reason": finish_reason, "message": {"content": content}}]})


def feed_of(headlines):
    items = (
        f"<item><title>{escape(title)} - The Paper</title><link>https://news.example/a</link>"
        f"<guid>{escape(title)}</guid><source>The Paper</source>"
        f"<pubDate>{format_datetime(NOW - timedelta(hours=9, minutes=age - len(headlines)))}</pubDate></item>"
        for age, title in enumerate(headlines)
    )
    return Reply(f"<rss><channel>{''.join(items)}</channel></rss>", "application/xml")


async def list_shares(db, shares):
    """Each closed at 100 on 17 August, and at 110 on the 18th."""
    for source in ("nse", "bse", "companies"):
        await db.execute(
            "INSERT INTO listings (isin, symbol, code, name, source, seen_on) "
            "SELECT *, $5, $6 FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])",
            *zip(*((s.isin, s.symbol, str(s.code), s.name) for s in shares), strict=True),
            source,
            TODAY,
        )
    await close_at(db, shares, 100, date(2026, 8, 17))
    await close_at(db, shares, 110, date(2026, 8, 18))


async def close_at(db, shares, price, day):
    await db.execute(
        "INSERT INTO closes SELECT unnest($1::text[]), 'nse', $2, $3",
        [share.isin for share in shares],
        day,
        Decimal(price),
    )


async def buy(db, portfolio_ids, shares, quantity=10_000, price=80, day=date(2026, 8, 3)):
    await db.execute(
        "INSERT INTO trades (portfolio_id, instrument, day, kind, side, quantity, amount) "
        "SELECT portfolio, isin, $3, 'share', 'buy', $4, $5 "
        "FROM unnest($1::bigint[]) AS portfolio, unnest($2::text[]) AS isin",
        portfolio_ids,
        [share.isin for share in shares],
        day,
        quantity,
        quantity * price,
    )


async def holder(system, shares, name="Mine", **settings):
    """A portfolio with 10,000 of each share, bought at 80."""
    portfolio = await system.portfolio(name)
    await buy(system.db, [portfolio], shares)
    if settings:
        await system.call("PATCH", f"/api/portfolios/{portfolio}/settings", json=settings)
    return portfolio


async def only_step(system, run):
    (step,) = await system.steps(run)
    return step
