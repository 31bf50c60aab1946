import pytest

from ebenezer.runtime.loops import repeat
from tests.chaos.outside import Hooks


@pytest.fixture
async def hooks():
    async with Hooks() as server:
        yield server


@pytest.fixture(autouse=True)
def brisk_sweep(monkeypatch):
    """A coordinator in this process sweeps more often. What counts as overdue is the same."""

    def briskly(name, action, seconds, *wake):
        return repeat(name, action, 0.1 if name == "sweep" else seconds, *wake)

    monkeypatch.setattr("services.coordinator.main.repeat", briskly)
