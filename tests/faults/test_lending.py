"""Many borrowers and few connections: no turn is lost, and nobody inherits another's trouble."""

import asyncio
import random

import asyncpg
import pytest

from ebenezer.runtime.database import Database
from ebenezer.runtime.faults import DatabaseAway


@pytest.fixture
async def pool_of(database_url):
    opened = []

    async def open_one(size, **options):
        opened.append(await Database.open(database_url, size=size, **options))
        return opened[-1]

    yield open_one
    for database in opened:
        await database.close()


async def test_a_crowd_is_served_in_order_and_each_statement_commits_alone(pool_of):
    db = await pool_of(1)
    ids = await asyncio.gather(*(db.fetchval("SELECT txid_current()") for _ in range(200)))
    assert ids == sorted(set(ids))


async def test_a_transaction_left_open_is_not_passed_to_the_next_in_line(pool_of, db):
    await db.execute("CREATE TABLE kept (n int)")
    one = await pool_of(1)
    await asyncio.gather(
        one.execute("BEGIN; INSERT INTO kept VALUES (1)"), one.execute("INSERT INTO kept VALUES (2)")
    )
    assert await db.fetchval("SELECT array_agg(n) FROM kept") == [2]


async def test_a_connection_kept_past_its_block_cannot_reach_the_next_borrower(pool_of):
    db = await pool_of(1)
    async with db.connection() as kept:
        waiter = asyncio.create_task(db.fetchval("SELECT 2"))
        await kept.fetchval("SELECT 1")
    with pytest.raises(asyncpg.InterfaceError, match="released back to the pool"):
        await kept.fetchval("SELECT 1")
    assert await waiter == 2


async def test_a_connection_that_dies_fails_only_its_own_borrower(pool_of):
    db = await pool_of(1)
    statements = ("SELECT 1", "SELECT pg_terminate_backend(pg_backend_pid())", "SELECT 3")
    first, dead, last = await asyncio.gather(*map(db.fetchval, statements), return_exceptions=True)
    assert (first, type(dead), last) == (1, DatabaseAway, 3)


async def test_each_wait_for_a_connection_is_bounded(pool_of):
    db = await pool_of(1, timeout_seconds=1)
    async with asyncio.timeout(30), db.connection() as held:
        earlier = asyncio.create_task(db.fetchval("SELECT 1"))
        await held.execute("SELECT 1")
        waits = await asyncio.gather(earlier, db.fetchval("SELECT 1"), return_exceptions=True)
    assert [type(wait) for wait in waits] == [DatabaseAway] * 2
    assert await db.fetchval("SELECT 1") == 1


async def test_a_borrower_cancelled_just_as_its_turn_comes_passes_it_on(pool_of):
    db = await pool_of(1)

    async def by_statement():
        await db.execute("SELECT 1")

    async def by_block():
        async with db.connection() as connection:
            await connection.execute("SELECT 1")

    for use in (by_statement, by_block):
        cancelled, last = (asyncio.create_task(db.fetchval("SELECT 3")) for _ in range(2))
        await use()
        cancelled.cancel()
        assert await asyncio.wait_for(last, 30) == 3
        assert cancelled.cancelled()


async def test_cancelling_borrowers_at_random_loses_no_connection(pool_of):
    db, dice = await pool_of(3), random.Random(1)
    crowd = [asyncio.create_task(db.fetchval("SELECT $1::int", n)) for n in range(300)]
    while waiting := [task for task in crowd if not task.done()]:
        await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        dice.choice(waiting).cancel()
    assert all(task.cancelled() or task.result() == n for n, task in enumerate(crowd))
    async with asyncio.timeout(30), db.connection() as a, db.connection() as b, db.connection() as c:
        assert len({connection.get_server_pid() for connection in (a, b, c)}) == 3
