"""DBOS: a workflow of two steps. Workflows are called directly from threads, which beats its queues."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
from dbos import DBOS

from bench.work import INSERT, mark

DATABASE = os.environ["BENCH_DATABASE"]
DBOS(
    config={
        "name": "bench",
        "system_database_url": DATABASE,
        "log_level": "ERROR",
        "executor_id": str(os.getpid()),
        "scheduler_polling_interval_sec": 1,
    }
)
mine = threading.local()


@DBOS.step()
def insert(portfolio, step):
    if not hasattr(mine, "connection"):
        mine.connection = psycopg.connect(DATABASE, autocommit=True)
    mine.connection.execute(INSERT, (portfolio, step))


@DBOS.step()
def marking(name):
    mark(name)


@DBOS.workflow()
def two_inserts(portfolio):
    insert(portfolio, 1)
    insert(portfolio, 2)


@DBOS.workflow()
def pair():
    marking("first")
    marking("second")


@DBOS.workflow()
def due(_at, _context):
    marking("due")


if __name__ == "__main__":
    action, *numbers = sys.argv[1:]
    DBOS.launch()
    if action == "work":
        first, count, stride, threads = map(int, numbers)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(two_inserts, range(first, count, stride)))
    elif action == "pairs":
        for _ in range(int(numbers[0])):
            pair()
            time.sleep(0.1)
    elif action == "beat":
        DBOS.create_schedule(schedule_name="due", workflow_fn=due, schedule="* * * * * *")
        threading.Event().wait()
    DBOS.destroy()
