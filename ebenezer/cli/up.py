"""`ebenezer up`: every service in one process, on servers of its own unless others are named."""

import asyncio
import secrets
import signal
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx
import structlog
import uvloop

from ebenezer.cli.client import local_url
from ebenezer.cli.output import say, warn
from ebenezer.local import home, install, instance
from ebenezer.local.errors import LocalError
from ebenezer.local.postgres import Postgres
from ebenezer.local.rabbit import Rabbit
from ebenezer.local.server import Server
from ebenezer.runtime.service import find_services, serve, service_names
from ebenezer.runtime.settings import Settings, load_settings

if TYPE_CHECKING:
    from ebenezer.demo.main import Demo

log = structlog.get_logger()

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def ignore_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def interrupt(*_: object) -> None:
    # A terminal and make may each send one, and the second must not cut the clearing up.
    ignore_signals()
    raise KeyboardInterrupt


def kept_token(folder: Path) -> str:
    path = folder / "owner-token"
    if not path.exists():
        home.write_private(path, secrets.token_hex(24) + "\n")
    return path.read_text().strip()


@contextmanager
def started(servers: Sequence[Server]) -> Iterator[None]:
    try:
        for server in servers:
            server.launch()
        find_services(service_names())  # A second of imports, spent while the broker boots.
        for server in servers:
            server.wait_until_ready()
        yield
    finally:
        ignore_signals()
        for server in reversed(servers):
            server.stop()


async def keep_alive(servers: Sequence[Server]) -> None:
    """Nobody is watching, so a server that dies is started again. The services wait for it."""
    while True:
        await asyncio.sleep(2)
        for server in servers:
            if server.has_crashed():
                log.warning("server.restarting", server=server.name, log=str(server.log))
                try:
                    await asyncio.to_thread(server.start)
                except LocalError as error:
                    log.error("server.failed", server=server.name, reason=str(error))


def welcome(settings: Settings, token: str, servers: Sequence[Server], demo: "Demo | None") -> None:
    lines = {"Sign in": f"{settings.public_url or local_url(settings.addr)}/sign-in?token={token}"}
    if demo:
        lines["Mail, alerts"] = demo.inbox_url
    for server in servers:
        if isinstance(server, Rabbit):
            lines["Broker console"] = f"{server.console_url}  user {server.user}  password {server.password}"
    lines["Data"] = str(settings.home)
    say(f"\nEbenezer is running{' on simulated sources' if demo else ''}.\n", "bold green")
    for label, text in lines.items():
        say(f"  {label:<16}{text}")
    if not demo:
        say("\nAdd your trades on the Portfolio page, or with: ebenezer import FILE")
    say("\nCtrl-C stops it; your data is kept.\n", "dim")


async def seed(demo: "Demo", url: str, token: str) -> None:
    try:
        await demo.seed(url, token)
    except httpx.TransportError:
        pass  # It is being stopped. The next start goes on from here.
    except Exception:
        log.exception("demo.seed_failed")


async def run_services(overrides: dict[str, Any], servers: Sequence[Server]) -> None:
    async with AsyncExitStack() as stack:
        demo = None
        if overrides.get("demo"):
            from ebenezer.demo.main import Demo

            demo = await stack.enter_async_context(Demo())
            for name, value in demo.environment.items():
                overrides[name.removeprefix("EBENEZER_").lower()] = value
        settings = load_settings(**overrides)
        url, token = local_url(settings.addr), overrides["owner_token"]
        stack.callback(asyncio.create_task(keep_alive(servers)).cancel)

        async def on_ready() -> None:
            found = instance.Instance(url, token, overrides["database_url"], demo=settings.demo)
            stack.enter_context(instance.announce(settings.home, found))
            welcome(settings, token, servers, demo)
            if demo:
                stack.callback(asyncio.create_task(seed(demo, url, token)).cancel)

        await serve(service_names(), settings, on_ready)
        ignore_signals()


def up(demo: bool) -> None:
    for number in STOP_SIGNALS:
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # As under nohup.
            signal.signal(number, interrupt)
    settings = load_settings()
    folder = settings.home.absolute()
    overrides: dict[str, Any] = {}
    if demo:
        # Simulated prices must never reach a real database.
        settings = settings.model_copy(update={"database_url": None, "broker_url": None})
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = instance.demo_home(folder)
        overrides |= {"demo": True, "public_url": None, "grace_seconds": 3}
    with suppress(KeyboardInterrupt), home.hold(folder):
        rabbit, postgres = Rabbit(folder), Postgres(folder)
        wanted = ((rabbit, settings.broker_url), (postgres, settings.database_url))
        servers = [server for server, named in wanted if named is None]
        install.ensure([server.name for server in servers])
        warn("Starting...", "dim")
        with started(servers):
            broker_url, database_url = (
                named.get_secret_value() if named else server.url for server, named in wanted
            )
            token = settings.owner_token.get_secret_value() if settings.owner_token else kept_token(folder)
            overrides |= {"broker_url": broker_url, "database_url": database_url}
            uvloop.run(run_services(overrides | {"home": folder, "owner_token": token}, servers))
