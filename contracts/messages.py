"""The messages on the broker.

A message only points at rows; the database says what is still owed. So any of them may arrive
twice, late, out of order or never. None holds a secret or a holding.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Literal
from uuid import uuid4

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter
from typing_extensions import TypedDict

# The portfolio of a step that serves every portfolio.
SHARED = 0

Id = Annotated[int, Field(ge=0, lt=2**63)]
ScheduleId = Annotated[str, Field(pattern=r"^[^\x00]{1,100}$")]


def _new_id() -> str:
    return uuid4().hex


class Envelope(BaseModel):
    model_config = ConfigDict(extra="ignore")

    type: str
    version: Literal[1] = 1
    message_id: str = Field(default_factory=_new_id, max_length=100)
    correlation_id: str = Field(
        default_factory=_new_id, max_length=100, description="Shared by all that follows from one cause."
    )
    causation_id: str | None = Field(default=None, description="The message that led to this one.")

    @property
    def routing_key(self) -> str:
        return self.type

    @property
    def about(self) -> str:
        """The first few runs or schedules that it names, for a person reading the broker's console."""
        return ", ".join(dict.fromkeys(islice(self._subjects(), 5)))

    def _subjects(self) -> Iterable[str]:
        return ()

    def caused_by(self, cause: "Envelope | None") -> None:
        if cause is not None:
            self.correlation_id, self.causation_id = cause.correlation_id, cause.message_id


class DueTime(TypedDict):
    schedule: ScheduleId
    due_at: AwareDatetime


class Steps(TypedDict):
    """The steps at one position of a run. Portfolio 0 stands for a shared step."""

    run: Id
    schedule: ScheduleId
    position: Annotated[int, Field(ge=0, lt=2**15)]
    portfolios: list[Id]


class RunEnd(TypedDict):
    run: Id
    schedule: ScheduleId
    status: str


class SchedulesDue(Envelope):
    """These due times have come (`schedule.due`) or were slept through (`schedule.catch_up`)."""

    type: Literal["schedule.due", "schedule.catch_up"]
    dues: list[DueTime]

    def _subjects(self) -> Iterable[str]:
        return (due["schedule"] for due in self.dues)


def _runs(items: Iterable[Steps | RunEnd]) -> Iterable[str]:
    return (f"run {item['run']} of {item['schedule']}" for item in items)


class RunSteps(Envelope):
    """Claim these steps of one job, and run them."""

    type: Literal["step.run"] = "step.run"
    job: str
    steps: list[Steps]

    @property
    def routing_key(self) -> str:
        return f"{self.type}.{self.job}"

    def _subjects(self) -> Iterable[str]:
        return _runs(self.steps)


class StepsEnded(Envelope):
    """An attempt at each of these steps has ended, and its result is stored."""

    type: Literal["step.completed", "step.failed"]
    steps: list[Steps]

    def _subjects(self) -> Iterable[str]:
        return _runs(self.steps)


class RunsFinished(Envelope):
    """These runs have ended."""

    type: Literal["run.finished"] = "run.finished"
    runs: list[RunEnd]

    def _subjects(self) -> Iterable[str]:
        return _runs(self.runs)


class RunStopped(Envelope):
    """A run was stopped: every worker should check what it holds, now."""

    type: Literal["run.stopped"] = "run.stopped"
    run: Id
    schedule: ScheduleId

    def _subjects(self) -> Iterable[str]:
        return [f"run {self.run} of {self.schedule}"]


Message = SchedulesDue | RunSteps | StepsEnded | RunsFinished | RunStopped
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])
