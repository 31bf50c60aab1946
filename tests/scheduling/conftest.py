import pytest

from tests.puppets import Puppets
from tests.scheduling.stage import Stage


@pytest.fixture
def puppets():
    return Puppets()


@pytest.fixture
async def stage(system, puppets, monkeypatch):
    """An instance at noon on Tuesday 18 August 2026, with no service started yet."""
    # Tests move the time in jumps, and each jump would otherwise cost a whole tick.
    monkeypatch.setattr("services.clock.main.TICK_SECONDS", 0.05)
    stage = Stage(system, puppets)
    await stage.go_to("18 12:00")
    return stage
