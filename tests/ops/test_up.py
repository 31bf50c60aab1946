import ipaddress
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
import pytest

from ebenezer.local.postgres import Postgres
from ebenezer.local.rabbit import Rabbit
from ebenezer.local.server import has_ended
from tests.harness import until
from tests.ops.commands import TRADES, Machine
from tests.ops.deployments import DEPLOY, ROOT


def listening(processes):
    addresses = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            addresses += [one.laddr for one in process.net_connections() if one.status == psutil.CONN_LISTEN]
    return addresses


@pytest.mark.timeout(400)
async def test_up_is_private_outlives_kills_keeps_its_data_and_leaves_nothing_behind(tmp_path):
    with Machine(tmp_path) as ebenezer:
        assert "Start it with `ebenezer up`" in await ebenezer("status", exits=1)
        printed = await ebenezer.up()
        console, user, password = re.search(r"console +(\S+)  user (\S+)  password (\S+)", printed).groups()
        async with httpx.AsyncClient(follow_redirects=True) as browser:
            assert (await browser.get(f"{console}/api/whoami", auth=(user, password))).is_success
            assert (await browser.get(f"{console}/api/whoami", auth=("guest", "guest"))).status_code == 401
            assert (await browser.get(link := ebenezer.link())).is_success

        first = ebenezer.family()
        # The pages, PostgreSQL, AMQP, the console, Erlang's distribution and epmd.
        assert len({address.port for address in listening(first)}) == 6
        assert all(ipaddress.ip_address(address.ip).is_loopback for address in listening(first))
        assert all(server.uids().effective != 0 for server in first[1:] if listening([server]))
        assert all(path.stat().st_mode & 0o077 == 0 for path in ebenezer.home.glob("*.json"))
        assert f"already running from {ebenezer.home}" in await ebenezer("up", exits=1)

        (tmp_path / "trades.csv").write_text(TRADES)
        await ebenezer("import", "trades.csv")
        ebenezer.process.kill()
        ebenezer.process.wait()
        assert "Start it with `ebenezer up`" in await ebenezer("status", exits=1)

        await ebenezer.up()
        assert ebenezer.link() == link
        await until(lambda: all(map(has_ended, first)))
        database = Postgres(ebenezer.home)
        database.kill()
        await until(database.processes)
        await until(lambda: "ready to accept" in database.log.read_text())
        assert (await ebenezer.json("holdings"))["items"][0]["quantity"] == "6"

        second = ebenezer.family()
        assert await ebenezer.press_ctrl_c() == 0
        assert all(map(has_ended, second))
        assert database.processes() == Rabbit(ebenezer.home).processes() == []
        assert "Traceback" not in ebenezer.log.read_text()

        assert (await ebenezer.json("backup", "while-down.dump"))["bytes"] > 0
        assert database.processes() == []


@pytest.fixture
def installed(tmp_path):
    """The command, after the Dockerfile's own install steps have run in a clean virtual environment."""
    source, target = tmp_path / "src", tmp_path / "opt"
    source.mkdir()
    build_stage = (DEPLOY / "Dockerfile").read_text().split("\nFROM ")[1]
    for instruction, rest in re.findall(r"^(COPY|RUN) (.*)", build_stage, re.MULTILINE):
        *words, last = shlex.split(rest.replace("/opt/ebenezer", str(target)))
        if instruction == "RUN":
            command = [sys.executable, *words[1:], last]
            quick = os.environ | {"PIP_COMPILE": "0", "PIP_RETRIES": "1"}
            done = subprocess.run(command, cwd=source, env=quick, capture_output=True, text=True)
            if done.returncode and "NewConnectionError" in done.stderr:
                pytest.skip("the package index cannot be reached")
            assert done.returncode == 0, done.stderr
        elif last.endswith("/"):
            (source / last).mkdir(exist_ok=True)
            for name in words:
                shutil.copy(ROOT / name, source / last)
        else:
            shutil.copytree(ROOT / words[0], source / last, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.rmtree(source)
    return target / "bin/ebenezer"


@pytest.mark.timeout(600)
async def test_the_wheel_runs_the_demo_outside_the_checkout_and_away_from_real_data(tmp_path, installed):
    with Machine(tmp_path, installed) as ebenezer:
        (tmp_path / ".env").write_text("EBENEZER_DATABASE_URL=postgresql://real:data@127.0.0.1:9/real\n")
        assert "simulated sources" in await ebenezer.up("--demo")

        async def seeded():
            return (await ebenezer.json("runs", "prices"))["items"]

        await until(seeded, 120)
        # The demo's own first run goes on to fetch a year of history, which is not waited for.
        await ebenezer("chain", "set", "check", "prices", "snapshot", "notes")
        await ebenezer("run", "chain:check")
        assert any(one["price"] for one in (await ebenezer.json("holdings"))["items"])
        async with httpx.AsyncClient(follow_redirects=True) as browser:
            page = await browser.get(ebenezer.link())
            assert "Demo" in page.text
            stylesheet = re.search(r'href="(/static/[^"]+\.css[^"]*)"', page.text)[1]
            assert (await browser.get(page.url.join(stylesheet))).is_success
        assert [path.name for path in ebenezer.home.iterdir()] == ["demo"]
