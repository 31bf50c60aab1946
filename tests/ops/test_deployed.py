"""The services as compose and Kubernetes start them, with this machine's addresses in place of theirs."""

import asyncio
import os
import subprocess
from contextlib import ExitStack
from datetime import date
from urllib.parse import urlsplit

import pytest

from ebenezer.demo.main import Demo
from ebenezer.local import programs
from ebenezer.local.rabbit import accepts
from ebenezer.local.server import free_port
from tests.harness import TOKEN, Process, System, until
from tests.ops import deployments
from tests.ops.commands import EBENEZER, TRADES

POOLER = """\
[databases]
* = host=127.0.0.1 port={url.port} user={url.username} password={url.password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users.txt
pool_mode = transaction
default_pool_size = 6
server_round_robin = 1
{user}
"""


async def run_every_schedule(system, demo):
    portfolio = await system.portfolio()
    await system.call("POST", f"/api/portfolios/{portfolio}/imports", files={"file": TRADES.encode()})
    await system.call(
        "PATCH", f"/api/portfolios/{portfolio}/settings", json={"report": {"to": ["me@example.com"]}}
    )
    call = {"job": "http", "with": {"url": f"{system.url}/healthz", "method": "GET"}}
    await system.call("PUT", "/api/chains/ping", json={"steps": [call]})
    await system.db.execute(
        "INSERT INTO scheduleControl (graphName, nextRunTs, daysToAddOn) VALUES ('ping', app_now(), 1)"
    )
    (fired,) = await until(lambda: system.runs("control:ping"))
    runs = [await system.finished(fired)]
    for schedule in ("prices", f"news:{portfolio}", "health", f"report:{portfolio}"):
        runs.append(await system.run(schedule))
    assert [(run["status"], run["summary"]) for run in runs if run["status"] != "succeeded"] == []
    assert (await system.get(f"/api/portfolios/{portfolio}/holdings"))["items"][0]["price"]
    assert (await system.get(f"/api/portfolios/{portfolio}/notes"))["items"]
    assert len(demo.inbox.mails) == 1


@pytest.fixture
async def demo(system):
    await system.set_time("2026-08-18T20:00+05:30")
    async with Demo() as simulated:
        simulated.simulator.today = date(2026, 8, 18)
        simulated.environment["EBENEZER_BACKFILL_DAYS"] = "2"
        yield simulated


def start(container, system, stack):
    addresses = {"EBENEZER_ADDR": system.options["addr"], "EBENEZER_OPS_ADDR": f"127.0.0.1:{free_port()}"}
    environment = {name: addresses.get(name, value) for name, value in container.environment.items()}
    assert environment["EBENEZER_SOURCES_URL"].startswith("http://127.0.0.1:")
    log = system.folder / f"{container.arguments[-1]}.log"
    output = stack.enter_context(log.open("w"))
    command = [EBENEZER, *container.arguments]
    popen = subprocess.Popen(command, env=environment, cwd=system.folder, stdout=output, stderr=output)
    process = Process(popen, f"http://{environment['EBENEZER_OPS_ADDR']}", log)
    stack.callback(process.kill)
    return process


@pytest.mark.parametrize("platform", ["compose", "kubernetes"])
async def test_each_service_works_with_only_what_it_is_given(platform, system, demo):
    given = demo.environment | {
        "EBENEZER_DATABASE_URL": system.options["database_url"],
        "EBENEZER_BROKER_URL": system.options["broker_url"],
        "EBENEZER_OWNER_TOKEN": TOKEN,
    }
    if platform == "compose":
        containers = deployments.from_compose(given)
    else:
        containers = deployments.from_kubernetes(given)
        for container in containers.values():  # What an operator adds to the ConfigMap.
            for name in ("SOURCES_URL", "AI_URL", "AI_MODEL", "MAIL_FROM", "BACKFILL_DAYS"):
                container.environment[f"EBENEZER_{name}"] = given[f"EBENEZER_{name}"]
    with ExitStack() as stack:
        processes = [start(container, system, stack) for container in containers.values()]
        for process in processes:
            await until(process.is_ready, 120)
        await run_every_schedule(system, demo)
        for process in processes:
            process.popen.terminate()
        assert {await asyncio.to_thread(process.popen.wait, 60) for process in processes} == {0}


@pytest.fixture
async def pooled_url(database_url, tmp_path):
    url, port = urlsplit(database_url), free_port()
    (tmp_path / "users.txt").write_text(f'"{url.username}" "{url.password}"\n')
    user = "user = nobody" if os.geteuid() == 0 else ""
    (tmp_path / "pgbouncer.ini").write_text(POOLER.format(url=url, port=port, folder=tmp_path, user=user))
    command = [programs.on_path("pgbouncer"), "--quiet", tmp_path / "pgbouncer.ini"]
    with subprocess.Popen(command) as pooler:  # noqa: ASYNC220
        try:
            await until(lambda: accepts(port))
            yield database_url.replace(f":{url.port}/", f":{port}/")
        finally:
            pooler.kill()


async def test_everything_works_through_a_transaction_mode_pooler(pooled_url, broker_url, demo, tmp_path):
    options = {name.removeprefix("EBENEZER_").lower(): value for name, value in demo.environment.items()}
    async with System.on(pooled_url, broker_url, tmp_path) as system:
        await system.start(*deployments.SERVICES, **options)
        await run_every_schedule(system, demo)
