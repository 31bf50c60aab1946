"""The world outside: a webhook server, a mail server and the sources. Each keeps what it was sent."""

import asyncio
import random
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from functools import lru_cache
from time import monotonic
from urllib.parse import parse_qsl, urlsplit

from aiosmtpd.smtp import SMTP

from ebenezer.demo.simulator import Simulator
from ebenezer.demo.web import Reply, Request


@dataclass
class Call:
    chain: str
    key: str
    began: float
    ended: float | None = None
    status: int | None = None  # None if the caller hung up first.


@dataclass(frozen=True)
class Mail:
    address: str
    message_id: str


class _Server:
    trouble = None

    def __init__(self):
        self._mended = asyncio.Event()

    @asynccontextmanager
    async def troubled(self, how):
        self.trouble, self._mended = how, asyncio.Event()
        try:
            yield
        finally:
            self.trouble = None
            self._mended.set()

    async def __aexit__(self, *_):
        self._listener.close()


class _Web(_Server):
    """One request to a connection, so that a hang-up always means that the caller gave up."""

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        return self

    async def _serve(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            target = first.split()[1]
            parts = urlsplit(target)
            request = Request(target, parts.path, dict(parse_qsl(parts.query)), headers, body)
            writer.write(await self._answer(request, reader))
            await writer.drain()
        writer.close()


def _http(status, body=b"", kind="text/plain", length=None):
    head = f"HTTP/1.1 {status} -\r\nContent-Type: {kind}\r\nContent-Length: {length or len(body)}\r\n"
    return f"{head}Connection: close\r\n\r\n".encode() + body


class Hooks(_Web):
    """`/CHAIN?seconds=N` answers after that long."""

    def __init__(self):
        super().__init__()
        self.calls = []

    async def _answer(self, request, reader):
        call = Call(request.path.strip("/"), request.headers["idempotency-key"], monotonic())
        self.calls.append(call)
        try:
            await asyncio.wait_for(reader.read(1), float(request.query.get("seconds", 0)))
        except TimeoutError:
            call.status = 503 if self.trouble else 200
        finally:
            call.ended = monotonic()
        return _http(call.status) if call.status else b""


class Sources(_Web):
    """The simulator, behind a front that can hang, refuse or send half a file."""

    def __init__(self, day):
        super().__init__()
        self.simulator = Simulator(day)
        self._cached = lru_cache(maxsize=2000)(self._simulate)
        self._halves = random.Random(0)

    @property
    def options(self):
        return {
            "sources_url": self.url,
            "backfill_days": 7,
            "ai_url": f"{self.url}/model/v1",
            "ai_model": "simulated",
            "ntfy_url": f"{self.url}/ntfy/ebenezer",
        }

    def _simulate(self, _day, target, body):
        parts = urlsplit(target)
        return self.simulator.answer(Request(target, parts.path, dict(parse_qsl(parts.query)), {}, body))

    async def _answer(self, request, _reader):
        if self.trouble == "hang":
            await self._mended.wait()
            return b""
        if self.trouble == "refuse":
            reply = Reply(
                "<html><body>Go away</body></html>", "text/html", self._halves.choice([403, 429, 503])
            )
        elif request.path.startswith(("/ntfy", "/model")):
            reply = self.simulator.answer(request)
        else:
            reply = await asyncio.to_thread(self._cached, self.simulator.day, request.target, request.body)
        self.simulator.requests.clear()
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        if self.trouble == "half":
            # Either the connection breaks, or the source itself holds only half and says so.
            half = body[: len(body) // 2]
            return _http(reply.status, half, reply.kind, self._halves.choice([len(body), len(half)]))
        return _http(reply.status, body, reply.kind)


class MailServer(_Server):
    """In trouble it defers each mail, or keeps it and hangs up without saying so."""

    def __init__(self, seconds=0.0):
        super().__init__()
        self.mails, self.seconds = [], seconds

    async def __aenter__(self):
        loop = asyncio.get_running_loop()
        self._listener = await loop.create_server(lambda: SMTP(self, hostname="localhost"), "127.0.0.1", 0)
        url = f"smtp://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        self.options = {"smtp_url": url, "mail_from": "ebenezer@example.com"}
        return self

    async def handle_DATA(self, server, _session, envelope):
        if self.trouble == "defer":
            return "451 Try again later"
        message_id = BytesHeaderParser().parsebytes(envelope.original_content)["Message-ID"]
        self.mails += [Mail(address, message_id.strip()) for address in envelope.rcpt_tos]
        await asyncio.sleep(self.seconds)  # Widens the moment in which a delivery is in doubt.
        if self.trouble == "hang up":
            server.transport.abort()
        return "250 Kept"
