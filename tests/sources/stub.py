"""A server that gives scripted replies, down to the byte, and records what it was asked."""

import asyncio
import gzip
import json
from contextlib import asynccontextmanager, suppress
from time import monotonic
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from ebenezer.sources.fetcher import Fetcher


def recorded(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def reply(body=b"", status=200, **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"content_length": len(body), "connection": "close"} | headers
    lines = [f"HTTP/1.1 {status} X"] + [
        f"{name.replace('_', '-')}: {value}" for name, value in headers.items()
    ]
    return "\r\n".join([*lines, "", ""]).encode() + body


@asynccontextmanager
async def answering(*replies):
    """Each request gets the next reply, and the last is repeated. A reply may be a function of the writer."""
    asked, handlers = [], []

    async def handle(reader, writer):
        handlers.append(asyncio.current_task())
        with suppress(ConnectionError, asyncio.CancelledError, asyncio.IncompleteReadError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            method, target, _ = first.split()
            headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            url = urlsplit(target)
            query = dict(parse_qsl(url.query))
            asked.append(
                SimpleNamespace(
                    method=method, path=url.path, query=query, headers=headers, body=body, at=monotonic()
                )
            )
            answer = replies[min(len(asked), len(replies)) - 1]
            await answer(writer) if callable(answer) else writer.write(answer)
            await writer.drain()
        writer.close()

    server = await asyncio.start_server(handle, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        async with Fetcher(url) as web:
            yield SimpleNamespace(web=web, url=url, asked=asked)
    finally:
        server.close()
        for handler in handlers:
            handler.cancel()
        await asyncio.gather(*handlers)
