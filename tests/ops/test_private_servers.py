import os
import socket
import stat
import subprocess
import sys

import pytest

from ebenezer.local import home, install, instance, programs
from ebenezer.local.errors import LocalError
from ebenezer.local.postgres import Postgres


def psql(url, query):
    return subprocess.run([programs.postgres("psql"), "-XAtwc", query, url], capture_output=True, text=True)


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    with Postgres(closed / "a home with spaces") as server:
        yield server


def test_a_closed_parent_folder_stays_closed_and_the_server_is_not_root(postgres):
    assert stat.S_IMODE(postgres.folder.parents[1].stat().st_mode) == 0o700
    assert {process.uids().effective for process in postgres.processes()} & {0} == set()
    assert psql(postgres.url, "SELECT 1").stdout == "1\n"


def test_it_takes_no_connection_without_the_password(postgres):
    assert "password" in psql(postgres.url.replace(postgres.password, "wrong"), "SELECT 1").stderr
    assert psql(postgres.url, "SHOW unix_socket_directories").stdout == "\n"


def test_what_was_committed_survives_a_kill(postgres):
    durability = "SELECT current_setting('fsync'), current_setting('synchronous_commit')"
    assert psql(postgres.url, durability).stdout == "on|on\n"
    psql(postgres.url, "CREATE TABLE kept AS SELECT 42 AS answer")
    url = postgres.url
    postgres.kill()
    assert postgres.processes() == []
    postgres.start()
    assert psql(url, "TABLE kept").stdout == "42\n"


def test_a_port_that_someone_else_took_is_given_up(postgres):
    postgres.stop()
    with socket.create_server(("127.0.0.1", postgres.port)) as squatter:
        postgres.start()
        assert postgres.port != squatter.getsockname()[1]
    assert psql(postgres.url, "SELECT 1").stdout == "1\n"


def test_a_server_that_cannot_start_shows_its_log(postgres):
    broken = Postgres(postgres.folder.parent, {"shared_buffers": "plenty"})
    with pytest.raises(LocalError, match=r'(?s)did not start.*"plenty"'):
        broken.start()
    postgres.start()


@pytest.mark.skipif(sys.platform != "linux", reason="macOS keeps faketime out of its own programs")
def test_faketime_moves_the_databases_clock_and_leaves_python_alone(postgres):
    start = """if True:
        import os, pathlib, sys
        from ebenezer.local import faketime, postgres
        faketime.leave_to_the_database()
        assert "LD_PRELOAD" not in os.environ
        postgres.Postgres(pathlib.Path(sys.argv[1])).start()
    """
    command = [
        programs.on_path("faketime"),
        "2001-06-15",
        sys.executable,
        "-c",
        start,
        postgres.folder.parent,
    ]
    subprocess.run(command, check=True)
    assert psql(postgres.url, "SELECT to_char(now(), 'YYYY-MM')").stdout == "2001-06\n"


def test_the_file_of_a_killed_instance_is_not_believed(tmp_path):
    running = instance.Instance("http://127.0.0.1:9", "token", "postgresql://", demo=False)
    with instance.announce(tmp_path, running):
        assert instance.find(tmp_path) == running
        left_behind = (tmp_path / instance.FILE).read_text()
    (tmp_path / instance.FILE).write_text(left_behind)
    assert instance.find(tmp_path) is None


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    home.write_private(tmp_path / "kept", "old")
    with pytest.raises(InterruptedError), home.private_draft(tmp_path / "kept") as draft:
        draft.write(b"half")
        raise InterruptedError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]


@pytest.mark.parametrize(
    ("manager", "line"), [("apt-get", "sudo apt-get install absent"), ("brew", "brew install absent@1")]
)
def test_an_ordinary_user_who_cannot_be_asked_gets_the_line_to_type(tmp_path, monkeypatch, manager, line):
    for program in (manager, "sudo"):
        (tmp_path / program).write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    absent = install.Package(lambda: programs.on_path("absent"), "absent", "absent@1")
    monkeypatch.setitem(install.PACKAGES, "absent", absent)
    with pytest.raises(LocalError, match=line):
        install.ensure(["absent"])
    assert not (tmp_path / "ran").exists()
