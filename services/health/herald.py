"""Getting alerts to ntfy. Each is a row until ntfy has taken it, so an outage or a restart loses none."""

import asyncio
from datetime import timedelta

import structlog

from contracts.messages import RunsFinished
from ebenezer.runtime.database import Database, insist
from ebenezer.runtime.loops import repeat
from ebenezer.runtime.settings import Settings
from ebenezer.sources import ntfy
from ebenezer.sources.errors import SourceError
from ebenezer.sources.fetcher import Fetcher
from ebenezer.timetable.zones import INDIA
from ebenezer.words import day_in_words
from services.health import store
from services.health.alerts import Alert, runs_alert

log = structlog.get_logger()

# Failed runs are gathered until none has come for QUIET and no more are on the way, or for LONGEST.
QUIET = timedelta(seconds=2)
LONGEST = timedelta(minutes=10)
LATE = timedelta(minutes=15)
IDLE_SECONDS = 600
GATHERING = 0x616C657274  # An advisory lock.


class Herald:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self.url = settings.ntfy_url.get_secret_value() if settings.ntfy_url else None
        self._token = settings.ntfy_token.get_secret_value() if settings.ntfy_token else None
        self._failures = 0
        self._runs_ended, self._alert_owed = asyncio.Event(), asyncio.Event()
        self._sending = asyncio.Lock()

    async def run(self) -> None:
        await asyncio.gather(
            repeat("alerts.gather", lambda: insist(self._gather), IDLE_SECONDS, self._runs_ended),
            repeat("alerts.send", lambda: insist(self._keep_sending), IDLE_SECONDS, self._alert_owed),
        )

    async def on_runs_finished(self, event: RunsFinished) -> None:
        if any(run["status"] != "succeeded" for run in event.runs):
            self._runs_ended.set()

    async def publish(self, alert: Alert) -> None:
        async with Fetcher() as web:
            await ntfy.publish(
                web,
                self.url or "",
                self._token,
                title=f"Ebenezer: {alert.title}",
                message=alert.message,
                priority=3 if alert.good_news else 4,
                tags=["white_check_mark" if alert.good_news else "warning"],
            )

    async def send_now(self) -> SourceError | None:
        """Send what is owed. What cannot be sent is tried again in the background."""
        if error := await self._send_owed():
            self._alert_owed.set()
        return error

    async def _gather(self) -> float | None:
        """Turn failed runs into one alert, or return the seconds until it is worth looking again."""
        if self.url is None:
            await self._db.execute(store.DISMISS_FAILED_RUNS)
            return None
        (failed,) = await self._db.fetch(store.FAILED_RUNS)
        if not failed["ripe"]:
            return 60 if failed["any_owed"] else None
        if abs(failed["oldest"]) < LONGEST and (failed["more_coming"] or abs(failed["newest"]) < QUIET):
            return 0.5 + 10 * float(abs(failed["oldest"]) / LONGEST)
        async with self._db.transaction(lock=GATHERING) as db:
            if runs := await db.fetch(store.TAKE_FAILED_RUNS):
                await db.execute(store.OWE, *runs_alert([(run["label"], run["text"]) for run in runs]))
        self._alert_owed.set()
        return 0

    async def _keep_sending(self) -> float | None:
        if self.url is None:
            return None
        if error := await self._send_owed():
            self._failures = min(self._failures + 1, 12)
            backoff = max(self._settings.retry_seconds, 0.1) * 2.0**self._failures
            return max(backoff, getattr(error, "retry_after", None) or 0)
        self._failures = 0
        # Another replica holds one, and may die with it.
        return 30 if await self._db.fetchval(store.ANY_OWED) else None

    async def _send_owed(self) -> SourceError | None:
        async with self._sending:
            await self._db.execute(store.DROP_OLD)
            while owed := await self._db.fetchrow(store.HOLD_OLDEST):
                message = owed["message"]
                if owed["age"] > LATE:
                    raised_at = owed["raised_at"].astimezone(INDIA)
                    message = f"Held up since {raised_at:%H:%M} IST on {day_in_words(raised_at)}.\n{message}"
                try:
                    await self.publish(Alert(owed["title"], message, owed["good_news"]))
                except SourceError as error:
                    log.warning("alert.not_sent", reason=str(error))
                    await self._db.execute(store.LET_GO, owed["id"])
                    return error
                await insist(lambda: self._db.execute(store.SENT, owed["id"]))
        return None
