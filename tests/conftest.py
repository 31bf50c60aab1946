"""Real servers for every test: one pair a run, a database a test, and a virtual host a worker."""

import asyncio
import os
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import asyncpg
import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from ebenezer.runtime.database import Database
from ebenezer.runtime.migrate import migrate
from tests import servers as server_pairs
from tests.harness import System

SHARED = Path(__file__).resolve().parents[2] / "shared"

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")


def pytest_configure(config):
    # Nothing from the developer's own set-up may reach a test, and no test may reach a real source.
    for name in [n for n in os.environ if n.startswith("EBENEZER_") and n != server_pairs.VARIABLE]:
        del os.environ[name]
    os.environ["EBENEZER_SOURCES_URL"] = "http://127.0.0.1:9"
    if config.getoption("numprocesses", None) and server_pairs.VARIABLE not in os.environ:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        os.environ[server_pairs.VARIABLE] = str(stack.enter_context(server_pairs.servers()).share())


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the recorded files are not beside this checkout, in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def servers():
    with server_pairs.servers() as pair:
        yield pair


async def _as_superuser(servers, statement):
    connection = await asyncpg.connect(servers.postgres.url)
    try:
        await connection.execute(statement)
    finally:
        await connection.close()


@pytest.fixture(scope="session")
def template(servers):
    name = f"template_{secrets.token_hex(6)}"

    async def create():
        await _as_superuser(servers, f"CREATE DATABASE {name}")
        database = await Database.open(servers.postgres.url_of(name))
        await migrate(database)
        await database.close()

    # A thread of its own, because a browser test may already have a loop running in this one.
    _in_thread(create())
    yield name
    _in_thread(_as_superuser(servers, f"DROP DATABASE {name}"))


def _in_thread(coroutine):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


@pytest.fixture
def database_url(servers, template):
    name = f"test_{secrets.token_hex(6)}"
    _in_thread(_as_superuser(servers, f"CREATE DATABASE {name} TEMPLATE {template}"))
    yield servers.postgres.url_of(name)
    _in_thread(_as_superuser(servers, f"DROP DATABASE {name} WITH (FORCE)"))


@pytest.fixture
async def db(database_url):
    database = await Database.open(database_url)
    yield database
    await database.close()


@pytest.fixture(scope="session")
def vhost(servers):
    name = f"test_{secrets.token_hex(6)}"
    servers.make_vhost(name)
    yield name
    servers.drop_vhost(name)


@pytest.fixture
def broker_url(servers, vhost):
    servers.purge_vhost(vhost)
    return servers.rabbit.url_of(vhost)


@pytest.fixture
async def system(database_url, broker_url, tmp_path):
    """An instance with no service started yet."""
    async with System.on(database_url, broker_url, tmp_path) as instance:
        yield instance
