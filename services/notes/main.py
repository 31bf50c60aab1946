"""The notes service."""

from ebenezer.runtime.context import Service
from ebenezer.runtime.jobs import Outcome, Skipped, Step, job


@job("notes")
async def notes(step: Step) -> Outcome:
    return Skipped("No model is connected")


service = Service(jobs=[notes])
