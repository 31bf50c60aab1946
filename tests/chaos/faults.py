"""The faults, and the seeded plan of which strikes what, when and for how long."""

import asyncio
import random
import shutil
from collections import defaultdict
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

import aio_pika

from contracts.topology import EXCHANGE, TRACE
from ebenezer.local import programs
from ebenezer.runtime.database import insist
from tests.chaos.stage import SERVICES, members_of

# Two targets are chosen as the fault strikes, so that it lands where it can do harm.
_FOUND = {
    "leader": "SELECT who FROM audit WHERE what = 'lease' ORDER BY seq DESC",
    "busiest": """
        SELECT who FROM steps JOIN audit USING (run_id, position, portfolio_id, attempts)
        WHERE phase = 'active' AND status = 'running' AND became = 'running' ORDER BY job = 'http', seq DESC
    """,
}
_MEMBERS = [*members_of([*SERVICES, "coordinator"]), *["leader"] * 4, *["busiest"] * 12]
_LINKS = [f"{member}.{link}" for member in _MEMBERS for link in ("database", "broker")]

# By kind: how many in a deck, the targets, and the least and most length in gaps. With a gap of 1 s,
# freezes and stalls reach past both leases, which last 4 s and 10 s.
KINDS = {
    "kill": (10, _MEMBERS, 0, 2),
    "terminate": (6, _MEMBERS, 0, 0),
    "freeze": (14, _MEMBERS, 0.5, 16),
    "restart_postgres": (1, ["postgres"], 0, 3),
    "crash_postgres": (1, ["postgres"], 0, 3),
    "restart_rabbitmq": (1, ["rabbitmq"], 0, 0),
    "wipe_rabbitmq": (1, ["rabbitmq"], 0, 0),
    "memory_alarm": (1, ["rabbitmq"], 2, 12),
    "cut": (15, _LINKS, 0, 4),
    "stall": (16, _LINKS, 0.5, 16),
    "stall_for_good": (3, _LINKS, 0, 0),
    "duplicate_messages": (8, ["messages"], 1, 2),
    "late_messages": (7, ["messages"], 0, 0),
    "unreadable_message": (5, ["messages"], 0, 0),
    "sources_hang": (2, ["sources"], 1, 5),
    "sources_refuse": (2, ["sources"], 1, 5),
    "sources_send_half": (3, ["sources"], 1, 5),
    "hooks_fail": (1, ["hooks"], 1, 3),
    "mail_defers": (1, ["mail"], 2, 6),
    "mail_hangs_up": (2, ["mail"], 2, 6),
}
_UNREADABLE = [
    b"",
    b"\xff\x00\xfe",
    b'{"type": "step.run", "steps": [{"run"',
    b'{"type": "new", "version": 9}',
]
_KEYS = ["schedule.due", "step.completed", "step.run.http", "step.run.report", "run.finished", "run.stopped"]


class Fault(NamedTuple):
    at: float
    kind: str
    target: str
    seconds: float

    def __str__(self):
        return f"{self.at:7.1f} s  {self.kind} {self.target} for {self.seconds:.1f} s"


def plan(seed, count, gap):
    """Dealt from shuffled decks. A plan shorter than a deck still holds every kind."""
    dice = random.Random(seed)
    kinds = []
    while len(kinds) < count:
        rest = [kind for kind, (share, *_) in KINDS.items() for _ in range(share - 1)]
        deck = [*KINDS, *dice.sample(rest, len(rest))][: count - len(kinds)]
        kinds += dice.sample(deck, len(deck))
    return [
        Fault(
            (n + dice.random()) * gap, kind, dice.choice(KINDS[kind][1]), dice.uniform(*KINDS[kind][2:]) * gap
        )
        for n, kind in enumerate(kinds)
    ]


async def rabbitmqctl(rabbit, *arguments):
    command = [programs.rabbitmq().with_name("rabbitmqctl"), *arguments]
    control = rabbit._spawn(command, env=rabbit._environment())
    assert await asyncio.to_thread(control.wait) == 0, rabbit.log.read_text()


def wipe(rabbit):
    rabbit.kill()
    shutil.rmtree(rabbit.folder / "data")
    rabbit.start()


class Striker:
    """Faults overlap, but take turns at any one target."""

    def __init__(self, stage, seed):
        self._stage, self._dice = stage, random.Random(seed)
        self._turns = defaultdict(asyncio.Lock)
        self._seen = []
        self.struck, self.violations = [], []

    async def carry_out(self, faults):
        began = monotonic()

        async def strike(fault):
            await asyncio.sleep(fault.at)
            fault = fault._replace(target=await self._aim(fault.target))
            # A message can only be sent to a broker that is there, and reading.
            async with self._turns["rabbitmq" if fault.target == "messages" else fault.target]:
                at = monotonic() - began
                await getattr(self, fault.kind)(fault.target, fault.seconds)
            self.struck.append(fault._replace(at=at, seconds=monotonic() - began - at))

        async with asyncio.TaskGroup() as group:
            for fault in faults:
                group.create_task(strike(fault))

    async def _aim(self, target):
        name, dot, link = target.partition(".")
        if name in _FOUND:
            found = await insist(lambda: self._stage.db.fetchval(_FOUND[name]))
            return (found or self._dice.choice(list(self._stage.members))) + dot + link
        return target

    def _member(self, name):
        member = self._stage.members[name]
        if not member.alive:
            self.violations.append(f"{name} exited by itself: see {member.process.log}")
        return member

    async def kill(self, name, seconds):
        member = self._member(name)
        member.process.kill()
        await asyncio.sleep(seconds)
        await member.launch()

    async def terminate(self, name, _):
        member = self._member(name)
        popen = member.process.popen
        popen.terminate()
        deadline = monotonic() + 60
        while member.alive and monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        # -15: it was still importing its code, and held nothing.
        if popen.returncode not in (0, -15):
            self.violations.append(f"{name} met SIGTERM with {popen.returncode}: see {member.process.log}")
            member.process.kill()
        await member.launch()

    async def freeze(self, name, seconds):
        process = self._member(name).process
        process.freeze()
        await asyncio.sleep(seconds)
        process.thaw()

    async def restart_postgres(self, _, seconds, how="stop"):
        postgres = self._stage.servers.postgres
        await asyncio.to_thread(getattr(postgres, how))
        await asyncio.sleep(seconds)
        await asyncio.to_thread(postgres.start)

    async def crash_postgres(self, target, seconds):
        await self.restart_postgres(target, seconds, "kill")

    async def restart_rabbitmq(self, *_):
        await asyncio.to_thread(self._stage.servers.rabbit.restart)

    async def wipe_rabbitmq(self, *_):
        await asyncio.to_thread(wipe, self._stage.servers.rabbit)

    async def memory_alarm(self, _, seconds):
        """The broker stops reading from whoever publishes."""
        await rabbitmqctl(self._stage.servers.rabbit, "set_vm_memory_high_watermark", "0")
        await asyncio.sleep(seconds)
        await rabbitmqctl(self._stage.servers.rabbit, "set_vm_memory_high_watermark", "0.4")

    def _proxy(self, target):
        name, _, link = target.partition(".")
        return getattr(self._stage.members[name], link)

    async def cut(self, target, seconds):
        self._proxy(target).refuse()
        await asyncio.sleep(seconds)
        self._proxy(target).mend()

    async def stall(self, target, seconds):
        self._proxy(target).stall()
        await asyncio.sleep(seconds)
        self._proxy(target).mend()

    async def stall_for_good(self, target, _):
        self._proxy(target).forget()

    async def _send(self, choose):
        """Publish what `choose` makes of the broker's copies of the latest messages."""
        async with await aio_pika.connect(self._stage.servers.rabbit.url) as connection:
            channel = await connection.channel()
            exchange = await channel.declare_exchange(EXCHANGE, "topic", durable=True)
            trace = await channel.declare_queue(TRACE.name, durable=True, arguments=dict(TRACE.arguments))
            await trace.bind(exchange, "#")

            async def latest():
                fresh = []
                while len(fresh) < 1000 and (copy := await trace.get(no_ack=True, fail=False)):
                    if copy.app_id:  # Not one of ours.
                        fresh.append((copy.routing_key, copy.body))
                self._seen = (self._seen + fresh)[-2000:]
                return fresh

            async for key, body in choose(latest):
                with suppress(aio_pika.exceptions.DeliveryError):
                    await exchange.publish(aio_pika.Message(body), key)

    async def duplicate_messages(self, _, seconds):
        async def each_again_at_once(latest):
            await latest()
            deadline, count = monotonic() + seconds, 0
            while monotonic() < deadline + (0 if count else 3):
                for message in await latest():
                    count += 1
                    yield message
                await asyncio.sleep(0.02)

        await self._send(each_again_at_once)

    async def late_messages(self, *_):
        async def old_ones_in_any_order(latest):
            await latest()
            for message in self._dice.sample(self._seen, min(len(self._seen), 40)):
                yield message

        await self._send(old_ones_in_any_order)

    async def unreadable_message(self, *_):
        async def one_of_each(_latest):
            for body in _UNREADABLE:
                yield self._dice.choice(_KEYS), body

        await self._send(one_of_each)

    async def _trouble(self, target, how, seconds):
        async with getattr(self._stage, target).troubled(how):
            await asyncio.sleep(seconds)

    async def sources_hang(self, target, seconds):
        await self._trouble(target, "hang", seconds)

    async def sources_refuse(self, target, seconds):
        await self._trouble(target, "refuse", seconds)

    async def sources_send_half(self, target, seconds):
        await self._trouble(target, "half", seconds)

    async def hooks_fail(self, target, seconds):
        await self._trouble(target, "fail", seconds)

    async def mail_defers(self, target, seconds):
        await self._trouble(target, "defer", seconds)

    async def mail_hangs_up(self, target, seconds):
        await self._trouble(target, "hang up", seconds)
