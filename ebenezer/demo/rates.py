"""What AMFI, IBJA and CoinGecko would answer about the invented market."""

from datetime import UTC, date, datetime, time, timedelta

from ebenezer.demo import market
from ebenezer.demo.exchanges import day_in
from ebenezer.demo.web import Reply, Request, as_json
from ebenezer.sources.metals import QUOTED_GRAMS
from ebenezer.timetable.zones import INDIA

# Only so many have a past, which keeps a year of history small.
FUNDS_WITH_HISTORY = 200

_LATEST = (
    "Scheme Code;ISIN Div Payout/ ISIN Growth;ISIN Div Reinvestment;Scheme Name;Plan;Option;"
    "Net Asset Value;Date"
)
_HISTORY = (
    "Scheme Code;NAV Name;Plan;Option;ISIN Div Payout/ISIN Growth;ISIN Div Reinvestment;Net Asset Value;Date"
)


def latest_navs(request: Request, today: date) -> Reply:
    day = market.trading_days(today - timedelta(3), today)[-1]
    dated = f"{day:%d-%b-%Y}"
    rows = [
        f"{f.code};{f.isin};-;{f.name};Direct Plan;Growth;{market.nav(f, day)};{dated}" for f in market.FUNDS
    ]
    return _amfi(_LATEST, rows)


def nav_history(request: Request, today: date) -> Reply:
    first, last = (day_in(request.query[end], "%d-%b-%Y") for end in ("frmdt", "todt"))
    days = {day: f"{day:%d-%b-%Y}" for day in market.trading_days(first, min(last, today))}
    rows = [
        f"{f.code};{f.name} - Direct Plan - Growth;Direct Plan;Growth;{f.isin};;{market.nav(f, day)};{dated}"
        for f in market.FUNDS[:FUNDS_WITH_HISTORY]
        for day, dated in days.items()
    ]
    if not rows:
        return Reply(
            "<html>No data found on the basis of selected parameters for this report</html>", "text/html"
        )
    return _amfi(_HISTORY, rows)


def bullion(request: Request, today: date) -> Reply:
    def quoted(day: date) -> dict[str, str]:
        return {m.title(): f"{market.per_gram(m, day) * grams:.0f}" for m, grams in QUOTED_GRAMS.items()}

    spans = [
        f'<span id="lbl{metal}999_PM">{rate if market.trades_on(today) else ""}</span>'
        for metal, rate in quoted(today).items()
    ]
    # The real page goes back a few days. A year of them gives the demo's chart a moving gold price.
    earlier = [
        f"<tr><td><strong>{day:%d/%m/%Y}</strong></td>"
        + "".join(f'<td data-label="{metal} 999">{rate}</td>' for metal, rate in quoted(day).items())
        + "</tr>"
        for day in reversed(market.trading_days(today - timedelta(370), today - timedelta(1)))
    ]
    page = f'<html>{"".join(spans)}<div id="tab-pm"><table>{"".join(earlier)}</table></div></html>'
    return Reply(page, "text/html")


def coin_prices(request: Request, today: date) -> Reply:
    at = int(datetime.combine(today, time(), INDIA).timestamp())
    coins = [coin for coin in market.COINS if coin.id in request.query["ids"].split(",")]
    return as_json(
        {coin.id: {"inr": market.coin_price(coin, today), "last_updated_at": at} for coin in coins}
    )


def coin_search(request: Request, today: date) -> Reply:
    coins = [
        {"id": coin.id, "name": coin.name, "symbol": coin.symbol, "market_cap_rank": rank}
        for rank, coin in enumerate(market.COINS, 1)
        if request.query["query"].lower() in f"{coin.symbol} {coin.name}".lower()
    ]
    return as_json({"coins": coins})


def coin_history(request: Request, today: date) -> Reply:
    coin = next((coin for coin in market.COINS if f"/{coin.id}/" in request.path), None)
    if coin is None:
        return as_json({"error": "coin not found"}, 404)
    midnight = int(datetime.combine(today, time(), UTC).timestamp()) * 1000
    points = [
        [midnight - back * 86_400_000, market.coin_price(coin, today - timedelta(back + 1))]
        for back in reversed(range(min(int(request.query["days"]), 365)))
    ]
    return as_json({"prices": [*points, [midnight + 60_000, market.coin_price(coin, today)]]})


def _amfi(header: str, rows: list[str]) -> Reply:
    return Reply(
        "\r\n".join([header, "", "Open Ended Schemes(Simulated)", "", "Demo Mutual Fund", "", *rows, ""])
    )
