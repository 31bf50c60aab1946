import pytest

from tests.desk.office import NOW, SHARES, World, list_shares


@pytest.fixture
def world():
    with World() as simulator:
        yield simulator


@pytest.fixture
async def office(world, system):
    """An instance on the morning of 19 August 2026, with ten shares priced and no service started."""
    await system.set_time(NOW)
    await list_shares(system.db, SHARES[:10])
    return system
