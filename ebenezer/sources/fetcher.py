"""The one way out to a source: paced, retried a few times, and bounded in size and time."""

import asyncio
import gzip
import io
import ssl
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import Self, TypeVar

import httpx
import stamina
from aiolimiter import AsyncLimiter
from pydantic import ValidationError

from ebenezer.runtime.settings import LOOPBACK
from ebenezer.sources.errors import NoFile, Refused, SourceError, Unavailable, Unreadable, for_status

T = TypeVar("T")

MB = 1024 * 1024
ATTEMPTS = 3
CONNECTIONS_PER_HOST = 4
# A longer Retry-After is handed to the caller, so that no step sits on its slot doing nothing.
LONGEST_WAIT_SECONDS = 10
# The exchanges refuse the names that HTTP libraries give themselves.
BROWSER = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Safari/537.36"
)


@dataclass(frozen=True)
class Party:
    """Who is being asked, and on what terms."""

    name: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    pace: tuple[int, int] = (3, 1)  # Requests, in so many seconds.
    max_bytes: int = 8 * MB
    seconds: float = 45  # For a whole reply, so that a slow drip ends too.
    mirrored: bool = True
    # Reads the party's own account of an error status from the body.
    explain: Callable[[int, bytes], SourceError] | None = field(default=None, repr=False)


class Fetcher:
    """Open one for a job. Pacing is shared by every fetcher in the process."""

    def __init__(self, mirror: str | None = None) -> None:
        self._mirror = mirror.rstrip("/") if mirror else None
        self._slots: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(CONNECTIONS_PER_HOST)
        )
        self._quiet_until: dict[str, float] = {}

    async def __aenter__(self) -> Self:
        self._client = httpx.AsyncClient(
            verify=await asyncio.to_thread(_certificates),
            headers={"User-Agent": BROWSER, "Accept-Encoding": "gzip"},
            timeout=httpx.Timeout(None, connect=10),
            # A proxy named in the environment cannot reach this machine's loopback.
            mounts={f"all://{host}": None for host in ("127.0.0.1", "localhost", "[::1]")},
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def read(
        self,
        party: Party,
        url: str,
        parse: Callable[[bytes], T],
        *,
        params: Mapping[str, str] | None = None,
        json: object = None,
        content: bytes | None = None,
        if_missing: str | None = None,
    ) -> T:
        """GET, or POST a body, and parse in a thread. With `if_missing`, a 404 is `NoFile`."""
        try:
            host = httpx.URL(url).host
            if self._mirror and party.mirrored:
                url = f"{self._mirror}/{url.removeprefix('https://')}"
            method = "GET" if json is None and content is None else "POST"
            request = self._client.build_request(
                method, url, params=params, json=json, content=content, headers=party.headers
            )
        except (httpx.InvalidURL, UnicodeError):
            raise Refused(party.name, "its address or key holds a character that cannot be sent") from None
        backoff = 0.02 if request.url.host in LOOPBACK else 1.0
        async for attempt in stamina.retry_context(
            on=_retry_in, attempts=ATTEMPTS, timeout=None, wait_initial=backoff, wait_jitter=backoff
        ):
            with attempt:
                async with self._slots[host]:
                    await self._wait_for_turn(party, host, paced=request.url.host not in LOOPBACK)
                    response, body = await self._download(party, request)
                    try:
                        result = await asyncio.to_thread(_interpret, party, response, body, parse, if_missing)
                    except Unavailable as fault:
                        fault.retry_after = retry_after(response.headers)
                        if fault.retry_after:
                            self._quiet_until[host] = time.monotonic() + fault.retry_after
                        raise
        return result

    async def _wait_for_turn(self, party: Party, host: str, *, paced: bool) -> None:
        # One Retry-After speaks for all the requests queued behind it.
        quiet = self._quiet_until.get(host, 0) - time.monotonic()
        if quiet > LONGEST_WAIT_SECONDS:
            fault = Unavailable(party.name, f"asked for a pause, with {quiet:.0f} s left")
            fault.retry_after = quiet
            raise fault
        if quiet > 0:
            await asyncio.sleep(quiet)
        if paced:
            await _limiter(asyncio.get_running_loop(), host, party.pace).acquire()

    async def _download(self, party: Party, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        body = bytearray()
        try:
            async with asyncio.timeout(party.seconds):
                response = await self._client.send(request, stream=True)
                try:
                    # Raw, because httpx would inflate each chunk with no limit.
                    async for chunk in response.aiter_raw():
                        body += chunk
                        _check_size(party, body)
                finally:
                    await response.aclose()
        except TimeoutError:
            raise Unavailable(party.name, f"no whole reply in {party.seconds:g} s") from None
        # The library's own messages can quote a header or the address, and either may be a secret.
        except (httpx.LocalProtocolError, httpx.UnsupportedProtocol):
            raise Refused(party.name, "its address or key is not valid in an HTTP request") from None
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise Unavailable(party.name, "could not connect") from None
        except httpx.HTTPError as error:
            raise Unavailable(party.name, f"the connection broke ({type(error).__name__})") from None
        return response, bytes(body)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, up to a day. A date is read by the server's clock."""
    asked = headers.get("retry-after", "")
    try:
        if asked.isdecimal():
            seconds = float(asked)
        else:
            seconds = (parsedate_to_datetime(asked) - parsedate_to_datetime(headers["date"])).total_seconds()
    except (KeyError, OverflowError, TypeError, ValueError):
        return None
    return min(max(seconds, 0), 86_400)


def _retry_in(error: BaseException) -> bool | float:
    if not isinstance(error, Unavailable):
        return False
    if not error.retry_after:
        return True
    return float(error.retry_after) if error.retry_after <= LONGEST_WAIT_SECONDS else False


def _interpret(
    party: Party, response: httpx.Response, body: bytes, parse: Callable[[bytes], T], if_missing: str | None
) -> T:
    status = response.status_code
    if status == 404 and if_missing:
        raise NoFile(party.name, if_missing)
    if not response.is_success and party.explain is None:
        raise for_status(party.name, status)
    if response.headers.get("content-encoding", "").lower() == "gzip":
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(party.max_bytes + 1)
        except (EOFError, OSError, zlib.error):
            raise Unavailable(party.name, "the compressed reply is cut or damaged") from None
        _check_size(party, body)
    if not response.is_success and party.explain:
        raise party.explain(status, body)
    try:
        return parse(body)
    except ValueError as error:
        raise Unreadable(party.name, _reason(error)) from None


def _check_size(party: Party, body: bytes | bytearray) -> None:
    if len(body) > party.max_bytes:
        raise Unreadable(party.name, f"the reply is larger than {party.max_bytes / MB:g} MB")


def _reason(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors(include_input=False)[0]
    if first["type"] == "json_invalid":
        return "the reply is not JSON, or is cut"
    place = ".".join(map(str, first["loc"])) or "the top"
    return f"the reply has an unexpected shape at {place[:80]!r}: {first['msg']}"


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@lru_cache(maxsize=64)
def _limiter(_loop: asyncio.AbstractEventLoop, _host: str, pace: tuple[int, int]) -> AsyncLimiter:
    return AsyncLimiter(*pace)
