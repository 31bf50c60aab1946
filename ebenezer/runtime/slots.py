"""One job's share of a worker: it claims steps as slots come free, and runs them."""

import asyncio
import secrets
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import structlog

from contracts.messages import RunSteps
from ebenezer.runtime import attempts, metrics, step_store
from ebenezer.runtime.database import Database, insist
from ebenezer.runtime.jobs import Group, Job, Step, Workshop
from ebenezer.runtime.recorder import DELETED, Held, Recorder
from ebenezer.runtime.step_store import Result, StepKey, key_of

log = structlog.get_logger()

DONE_MEANWHILE = Result("skipped", "the stopped run finished it after all")


@dataclass(slots=True)
class _Command:
    message: RunSteps
    keys: deque[StepKey]
    claimed: asyncio.Future[None]


class Slots:
    def __init__(
        self, job: Job, workshop: Workshop[Any], control: Database, worker_id: int, recorder: Recorder
    ) -> None:
        self.job, self._workshop, self._recorder = job, workshop, recorder
        self._control, self._worker_id = control, worker_id
        self.held: set[Held] = set()
        self.commands: deque[_Command] = deque()
        self._claiming: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        return not self.held and self._claiming is None

    async def accept(self, message: RunSteps) -> None:
        """Returns once its steps are claimed. They run elsewhere, so a closing channel cannot cut them."""
        keys = deque(step_store.keys_in(message.steps))
        command = _Command(message, keys, asyncio.get_running_loop().create_future())
        self.commands.append(command)
        self.fill()
        try:
            await command.claimed
        except asyncio.CancelledError:
            keys.clear()  # The broker will deliver it again, perhaps to another worker.
            raise

    def fill(self) -> None:
        if self._claiming is None and self.commands and self._free():
            self._claiming = asyncio.create_task(self._claim())

    def cut(self, held: Held, why: Result) -> None:
        if held.cut is None and held.result is None and held.task is not None:
            held.cut = why
            held.task.cancel()

    def abandon(self) -> None:
        """Give up a claim that the database never answered. If it went through, it will lapse."""
        if self._claiming is not None:
            self._claiming.cancel()

    def _free(self) -> int:
        return max(self.job.spec.concurrency - len(self.held), 0)

    def _take(self) -> tuple[dict[StepKey, RunSteps], list[_Command]]:
        """As many waiting steps as fit, across commands, and the commands that this uses up."""
        room = min(self._free(), self.job.spec.group)
        taken: dict[StepKey, RunSteps] = {}
        used_up = []
        while self.commands and len(taken) < room:
            command = self.commands[0]
            while command.keys and len(taken) < room:
                taken[command.keys.popleft()] = command.message
            if not command.keys:
                used_up.append(self.commands.popleft())
        return taken, used_up

    async def _claim(self) -> None:
        taken, used_up = self._take()
        name, token = self.job.spec.name, secrets.randbits(63)
        try:
            if taken:
                claim = partial(step_store.claim, self._control, name, list(taken), self._worker_id, token)
                self._begin([Held(name, row, taken[key_of(row)]) for row in await insist(claim)])
        except Exception:
            log.exception("step.claim_failed", job=name)
        for command in used_up:
            if not command.claimed.done():
                command.claimed.set_result(None)
        self._claiming = None
        self.fill()

    def _begin(self, claimed: list[Held]) -> None:
        self.held.update(claimed)
        if claimed:
            metrics.QUEUE_WAIT.labels(self.job.spec.name).observe(max(h.claim["waited"] for h in claimed))
        for held in claimed:
            if held.claim["deleted"]:
                self._recorder.add(held, DELETED)
            elif held.claim["done_meanwhile"]:
                self._recorder.add(held, DONE_MEANWHILE)
        wanted = [held for held in claimed if held.result is None]
        for together in [wanted] if self.job.grouped and wanted else ([held] for held in wanted):
            self._start(together)

    def _start(self, together: Sequence[Held]) -> None:
        task = asyncio.create_task(self._attempt(together))
        task.add_done_callback(partial(self._after, together))
        for held in together:
            held.task = task

    async def _attempt(self, together: Sequence[Held]) -> None:
        first = together[0].claim
        structlog.contextvars.bind_contextvars(job=self.job.spec.name, run_id=first["run_id"])
        work: Step[Any] | Group[Any]
        if self.job.grouped:
            work = Group(self._workshop, [held.claim for held in together])
            steps = work.steps
        else:
            work = Step(self._workshop, first)
            steps = [work]
        outcome = await attempts.call(self.job, work)
        if (
            len(together) > 1
            and isinstance(outcome, Exception)
            and not isinstance(outcome, attempts.OutOfTime)
        ):
            return  # Each is tried alone, so that one portfolio's error stays its own.
        for held, step in zip(together, steps, strict=True):
            result = attempts.result_for(step.portfolio_id, outcome)
            if result.status != "failed":
                held.saves = step.saves
            self._recorder.add(held, held.cut if held.cut and result.status == "failed" else result)

    def _after(self, together: Sequence[Held], task: "asyncio.Task[None]") -> None:
        """Deal with the steps that the task left without a result."""
        left = [held for held in together if held.result is None]
        if not left:
            return
        if not task.cancelled() and (error := task.exception()):
            log.error("step.runner_failed", exc_info=error)
        others = [held for held in left if held.cut is None]
        for held in left:
            if held.cut or len(together) == 1:
                self._recorder.add(held, held.cut or Result("failed", "the job ended without a result"))
        if len(together) > 1 and others:
            was_cut = len(others) < len(left)
            for again in [others] if was_cut else ([held] for held in others):
                self._start(again)
