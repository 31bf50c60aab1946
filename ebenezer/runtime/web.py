"""Serving HTTP inside a service's own event loop, and the probes that every process answers."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ebenezer.runtime.faults import CannotStart
from ebenezer.runtime.settings import host_and_port

NotReady = Callable[[], Awaitable[str | None]]


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The process decides when to stop.


def _unavailable(reason: str) -> Response:
    problem = {"type": "about:blank", "title": "Service Unavailable", "status": 503, "detail": reason}
    return JSONResponse(problem, 503, media_type="application/problem+json")


def _answering_when_cut(app: ASGIApp) -> ASGIApp:
    """uvicorn cancels the requests that outlast a stop, and would answer each with a bare 500."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except asyncio.CancelledError:
            with suppress(RuntimeError):  # Its own answer had already begun.
                await _unavailable("this copy is stopping; try again")(scope, receive, send)

    return call


@asynccontextmanager
async def serving(app: ASGIApp, address: str, variable: str, **options: Any) -> AsyncIterator[None]:
    """Listen on `address`, which the setting called `variable` chose."""
    host, port = host_and_port(address)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise CannotStart(
            f"cannot listen on {address} ({error.strerror}); choose another in {variable}"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        _answering_when_cut(app),
        log_config=None,
        access_log=False,  # A sign-in link holds a token.
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=3,
        **options,
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
        listener.close()


async def readiness(not_ready: NotReady) -> Response:
    if reason := await not_ready():
        return _unavailable(reason)
    return JSONResponse({"status": "ready"})


def ops_app(not_ready: NotReady) -> Starlette:
    async def healthz(_: Request) -> Response:
        return JSONResponse({"status": "alive"})

    async def readyz(_: Request) -> Response:
        return await readiness(not_ready)

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return Starlette(routes=[Route(f"/{probe.__name__}", probe) for probe in (healthz, readyz, metrics)])
