"""Every outside party, simulated on loopback in its own format."""

from collections.abc import Callable
from datetime import date, datetime
from email.header import decode_header, make_header
from typing import Self

from ebenezer.demo import exchanges, model, press, rates
from ebenezer.demo.web import NOT_FOUND, Reply, Request, WebServer, as_json
from ebenezer.timetable.zones import INDIA

_ARCHIVE = "/nsearchives.nseindia.com/content"
_ROUTES: dict[str, Callable[[Request, date], Reply]] = {
    f"{_ARCHIVE}/cm/": exchanges.nse_closes,
    f"{_ARCHIVE}/historical/EQUITIES/": exchanges.nse_old_closes,
    f"{_ARCHIVE}/equities/EQUITY_L.csv": exchanges.listings,
    f"{_ARCHIVE}/equities/symbolchange.csv": exchanges.symbol_changes,
    f"{_ARCHIVE}/indices/": exchanges.index_closes,
    "/www.nseindia.com/api/corporates-corporateActions": exchanges.corporate_actions,
    "/www.niftyindices.com/BackPage/getHistoricaldatatabletoString": exchanges.index_history,
    "/www.bseindia.com/download/BhavCopy/Equity/": exchanges.bse_closes,
    "/portal.amfiindia.com/spages/NAVAll.txt": rates.latest_navs,
    "/portal.amfiindia.com/DownloadNAVHistoryReport_Po.aspx": rates.nav_history,
    "/ibjarates.com/": rates.bullion,
    "/api.coingecko.com/api/v3/simple/price": rates.coin_prices,
    "/api.coingecko.com/api/v3/search": rates.coin_search,
    "/api.coingecko.com/api/v3/coins/": rates.coin_history,
    "/news.google.com/rss/search": press.search,
    "/api.bseindia.com/BseIndiaAPI/api/AnnSubCategoryGetData/w": press.filings,
    "/model/v1/chat/completions": model.complete,
}


class Simulator:
    """A context manager. `today` is a date or a function that gives one; by default, India's date now."""

    def __init__(self, today: date | Callable[[], date] | None = None) -> None:
        self.today = today or (lambda: datetime.now(INDIA).date())
        self.requests: list[str] = []
        self.alerts: list[dict[str, str]] = []
        self.down: set[str] = set()  # Hosts that answer 503, "model" and "ntfy" among them.

    def __enter__(self) -> Self:
        self._server = WebServer(self.answer)
        self.url = self._server.url
        self.ai_url = f"{self.url}/model/v1"
        self.ntfy_url = f"{self.url}/ntfy/ebenezer"
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    @property
    def day(self) -> date:
        return self.today() if callable(self.today) else self.today

    def answer(self, request: Request) -> Reply:
        self.requests.append(request.target)
        host = request.path.split("/")[1]
        if host in self.down:
            return Reply("<html><body>Service unavailable</body></html>", "text/html", 503)
        if host == "ntfy":
            return self._alert(request)
        for start, route in _ROUTES.items():
            if request.path.startswith(start):
                return route(request, self.day)
        return NOT_FOUND

    def _alert(self, request: Request) -> Reply:
        alert = {name: request.headers.get(name, "") for name in ("priority", "tags")}
        alert["title"] = str(make_header(decode_header(request.headers.get("title", ""))))
        alert["message"] = request.body.decode()
        self.alerts.append(alert)
        return as_json({"event": "message"} | alert)
