"""Procrastinate: async workers, with the first job deferring the second."""

import asyncio
import os
import sys

import procrastinate
from psycopg_pool import AsyncConnectionPool

from bench.work import INSERT

DATABASE = os.environ["BENCH_DATABASE"]
app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=DATABASE, max_size=10))
pool = AsyncConnectionPool(DATABASE, kwargs={"autocommit": True}, open=False)


@app.task(name="insert")
async def insert(portfolio, step):
    async with pool.connection() as connection:
        await connection.execute(INSERT, (portfolio, step))
    if step == 1:
        await insert.defer_async(portfolio=portfolio, step=2)


async def main(action, number):
    async with app.open_async(), pool:
        if action == "enqueue":
            await app.schema_manager.apply_schema_async()
            await insert.batch_defer_async(*({"portfolio": p, "step": 1} for p in range(number)))
            await app.connector.execute_query_async("ANALYZE")
        else:
            await app.run_worker_async(
                concurrency=number, listen_notify=False, fetch_job_polling_interval=0.1
            )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
