"""A run's plan: its chain as it stood at the start, so that an edit changes no run under way."""

from functools import cached_property, lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from contracts.catalogue import JobSpec


class PlannedStep(BaseModel):
    model_config = ConfigDict(frozen=True)

    job: JobSpec
    params: dict[str, Any] = {}


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: str
    steps: tuple[PlannedStep, ...]

    @cached_property
    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    @cached_property
    def last_refresh(self) -> int:
        """The last position that makes figures fresher, or -1."""
        return max((at for at, step in enumerate(self.steps) if step.job.refreshes), default=-1)

    @cached_property
    def last_refreshing_stage(self) -> int:
        """The position after the last shared step that comes no later than `last_refresh`."""
        until_fresh = enumerate(self.steps[: self.last_refresh + 1])
        return max((at + 1 for at, step in until_fresh if not step.job.per_portfolio), default=0)

    @cached_property
    def has_portfolio_steps(self) -> bool:
        return any(step.job.per_portfolio for step in self.steps)


@lru_cache(maxsize=256)
def read_plan(text: str) -> Plan:
    return Plan.model_validate_json(text)
