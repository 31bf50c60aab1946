"""The work that a step does, which is the same for everyone."""

import os
import time
from pathlib import Path

TABLE = "CREATE TABLE bench (portfolio bigint, step int, at timestamptz DEFAULT clock_timestamp())"
INSERT = "INSERT INTO bench (portfolio, step) VALUES (%s, %s)"
INSERT_NUMBERED = "INSERT INTO bench (portfolio, step) VALUES ($1, $2)"


def mark(name):
    """Note the time in a file, so that the noting costs no round trip."""
    now = time.time()
    with Path(os.environ["BENCH_MARKS"]).open("a") as marks:
        marks.write(f"{name} {now}\n")
