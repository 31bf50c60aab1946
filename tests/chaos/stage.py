"""A whole deployment of one's own: two servers, the outside world, and two processes of each service."""

import asyncio
import socket
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import date
from pathlib import Path

from tests.chaos.outside import Hooks, MailServer, Sources
from tests.harness import System, until
from tests.proxy import Proxy
from tests.servers import private_servers

ROOT = Path(__file__).resolve().parents[2]
SERVICES = ("clock", "coordinator", "prices", "news", "notes", "reports", "health", "webhooks")
# A fixed Tuesday, at an hour when no built-in schedule is due and no date is about to change.
TODAY = date(2026, 8, 18)
START = f"{TODAY}T19:00:00+05:30"


def members_of(services):
    return [f"{service}_{copy}" for service in services for copy in (1, 2)]


def _reserved_address(stack):
    """A port that nobody else is given while its process is starting, or dead."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    address = f"127.0.0.1:{holder.getsockname()[1]}"
    if sys.platform != "linux":  # Elsewhere a held port cannot be listened on.
        holder.close()
    return address


class Member:
    """One copy of a service, with a database role and two proxies of its own."""

    def __init__(self, name, stage, stack, options):
        self.name, self.service = name, name.partition("_")[0]
        self._system = stage.system
        servers = stage.servers
        self.database = stack.enter_context(Proxy(servers.postgres.url.replace("ebenezer", name, 1)))
        self.broker = stack.enter_context(Proxy(servers.rabbit.url))
        self.addr, self._ops_addr = _reserved_address(stack), _reserved_address(stack)
        self._options = options | {
            "database_url": self.database.url,
            "broker_url": self.broker.url,
            "addr": self.addr,
        }
        self.process = None
        self.logs = []

    async def launch(self):
        env = {"PYTHONPATH": str(ROOT), "EBENEZER_OPS_ADDR": self._ops_addr}
        self.process = process = await self._system.spawn(self.service, wait=False, env=env, **self._options)
        process.ops_url = f"http://{self._ops_addr}"
        process.log = process.log.rename(process.log.with_name(f"{self.name}.{len(self.logs) + 1}.log"))
        self.logs.append(process.log)

    @property
    def alive(self):
        return self.process.popen.poll() is None


class Stage:
    @classmethod
    @asynccontextmanager
    async def set(cls, folder, services=SERVICES, **options):
        """Nothing is launched yet. `options` are settings for every process."""
        self = cls()
        self.folder = folder
        async with AsyncExitStack() as stack:
            self.servers = servers = stack.enter_context(private_servers())
            self.hooks = await stack.enter_async_context(Hooks())
            self.mail = await stack.enter_async_context(MailServer(seconds=0.1))
            self.sources = await stack.enter_async_context(Sources(TODAY))
            proxies = await stack.enter_async_context(AsyncExitStack())
            self.system = await stack.enter_async_context(
                System.on(servers.postgres.url, servers.rabbit.url, folder)
            )
            self.db = self.system.db
            await self.system.set_time(START)
            self.system.options |= self.sources.options | self.mail.options
            self.system.options |= {"retry_seconds": 1, "grace_seconds": None}
            self.members = {name: Member(name, self, proxies, options) for name in members_of(services)}
            for name in self.members:
                await self.db.execute(
                    f"CREATE ROLE {name} SUPERUSER LOGIN PASSWORD '{servers.postgres.password}'"
                )
            await self.db.execute(await asyncio.to_thread(Path(__file__).with_name("audit.sql").read_text))
            yield self

    def copies_of(self, service):
        return [member for member in self.members.values() if member.service == service]

    async def launch(self):
        for member in self.members.values():
            await member.launch()
        self.system.api.base_url = f"http://{self.members['coordinator_1'].addr}"
        for member in self.members.values():
            await patiently(member.process.is_ready, 180)


async def patiently(condition, seconds):
    """As `until`, but asking seldom enough to leave the processors to the services."""

    async def after_a_pause():
        return await condition() or await asyncio.sleep(0.2)

    try:
        return await until(after_a_pause, seconds)
    except AssertionError as error:
        raise AssertionError(f"{condition.__name__}: {error}") from None
