"""The exchange and its queues. Every argument here is legal on RabbitMQ 3.10 to 4.3."""

from typing import NamedTuple

EXCHANGE = "ebenezer"


class Queue(NamedTuple):
    name: str  # Empty for a queue of one process's own, which the broker names.
    bindings: tuple[str, ...]
    arguments: dict[str, str | int]


_QUORUM: dict[str, str | int] = {"x-queue-type": "quorum"}
DEAD = Queue("ebenezer.dead", (), _QUORUM | {"x-max-length": 10_000})

_TO_DEAD = _QUORUM | {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": DEAD.name}
_WORK = _TO_DEAD | {"x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish"}

DUES = Queue("ebenezer.dues", ("schedule.due", "schedule.catch_up"), _WORK)
RESULTS = Queue("ebenezer.results", ("step.completed", "step.failed"), _WORK)
# Capped, because an instance may run with no health service to empty it.
ALERTS = Queue("ebenezer.alerts", ("run.finished",), _TO_DEAD | {"x-max-length": 1000})
# A copy of each message, for the console. Losing it loses nothing, so it is not replicated.
TRACE = Queue(
    "ebenezer.trace",
    ("#",),
    {"x-queue-type": "classic", "x-max-length": 1000, "x-max-length-bytes": 16 * 2**20},
)
STOPS = Queue("", ("run.stopped",), {"x-queue-type": "classic"})

FIXED = (DEAD, DUES, RESULTS, ALERTS, TRACE)


def job_queue(job: str) -> Queue:
    return Queue(f"ebenezer.step.{job}", (f"step.run.{job}",), _WORK)
