import runpy

import pytest

from tests.money.books import day
from tests.money.jobs import Jobs


@pytest.fixture
def replay(shared, tmp_path):
    """The recorded files as a mirror. A file put in `tmp_path` is served in place of the recorded one."""
    mirror = runpy.run_path(str(shared / "replay.py"))["Replay"](day("08-18"), (tmp_path, shared / "sources"))
    serve = mirror.server.serve_forever
    mirror.server.serve_forever = lambda: serve(poll_interval=0.01)  # Or each test waits to shut it down.
    with mirror:
        yield mirror


@pytest.fixture
def jobs(db, replay):
    return Jobs(db, replay, day("08-18"), backfill_days=5)
