import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "milestone"


@pytest.fixture
def installed(tmp_path):
    source, target = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "installed"
    offline = [
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--no-cache-dir",
        "--disable-pip-version-check",
    ]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", target, source], check=True)
    assert len((target / "milestone.py").read_text().splitlines()) <= 20
    return target


async def test_a_job_from_a_users_package_runs_under_a_coordinator_that_lacks_it(stage, installed):
    await stage.open("coordinator")
    await stage.spawn("milestone", env={"PYTHONPATH": str(installed)})
    priced, _ = await stage.portfolios("Priced", "New")
    await stage.db.execute(
        "INSERT INTO snapshots (portfolio_id, day, net_worth, cost, unpriced) "
        "VALUES ($1, '2026-08-17', 250000, 0, 0)",
        priced,
    )
    run = await stage.run(await stage.chain("goal", {"job": "milestone", "with": {"goal": 1_000_000}}))
    assert [(step["label"], step["status"], step["message"]) for step in await stage.steps(run)] == [
        ("Distance to a goal", "succeeded", "25% of the way"),
        ("Distance to a goal", "skipped", "it has no snapshot yet"),
    ]
