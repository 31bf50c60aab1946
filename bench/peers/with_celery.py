"""Celery on RabbitMQ: prefork workers, late acks, confirms, and persistent messages."""

import os
import sys
import time
from functools import cache

import psycopg
from celery import Celery, chain
from celery.schedules import schedule

from bench.work import INSERT, mark

DATABASE = os.environ["BENCH_DATABASE"]
RESULTS = os.environ.get("BENCH_RESULTS") == "stored"

app = Celery(
    broker=os.environ["BENCH_BROKER"],
    backend="db+" + DATABASE.replace("postgresql:", "postgresql+psycopg:") if RESULTS else None,
)
app.conf.update(
    task_acks_late=True,
    task_ignore_result=not RESULTS,
    broker_transport_options={"confirm_publish": True},
    worker_prefetch_multiplier=64,
    worker_enable_remote_control=False,
    beat_schedule={"due": {"task": "marking", "args": ["due"], "schedule": schedule(1, relative=True)}},
)


@cache
def connection():
    return psycopg.connect(DATABASE, autocommit=True)


@app.task(name="insert")
def insert(portfolio, step):
    connection().execute(INSERT, (portfolio, step))


@app.task(name="marking")
def marking(name):
    mark(name)


if __name__ == "__main__":
    action, count = sys.argv[1], int(sys.argv[2])
    if action == "enqueue":
        for portfolio in range(count):
            chain(insert.si(portfolio, 1), insert.si(portfolio, 2)).delay()
    elif action == "pairs":
        for _ in range(count):
            chain(marking.si("first"), marking.si("second")).delay()
            time.sleep(0.1)
