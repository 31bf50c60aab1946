"""A private PostgreSQL: loopback only, behind a password, with every durability setting left on."""

import os
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ebenezer.local import faketime, programs
from ebenezer.local.server import LOOPBACK, Server

USER = "ebenezer"
DATABASE = "postgres"


class Postgres(Server):
    name = "postgres"
    port_names = ("sql",)
    process_names = ("postgres",)
    stop_signal = signal.SIGINT  # The "fast" shutdown, which does not wait for clients to leave.

    def __init__(self, home_folder: Path, settings: Mapping[str, str] | None = None) -> None:
        super().__init__(home_folder)
        self.data = self.folder / "data"
        self.settings = dict(settings or {})

    @property
    def url(self) -> str:
        return self.url_of(DATABASE)

    def url_of(self, database: str) -> str:
        return f"postgresql://{USER}:{self.password}@{LOOPBACK}:{self.port}/{database}"

    def _launch(self) -> None:
        if not self.data.exists():
            self._create()
        settings = {
            "listen_addresses": LOOPBACK,
            "port": str(self.port),
            "unix_socket_directories": "",
            "cluster_name": self.mark,
            **self.settings,
        }
        # We have just seen that no server is running, but its pid may be in use again after a reboot.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        program = programs.postgres("postgres", (self.data / "PG_VERSION").read_text().strip())
        options = [f"--{name}={value}" for name, value in settings.items()]
        with self._opened() as (folder, descriptor):
            command = [str(program), "-D", f"{folder}/data", *options]
            env = faketime.database_environment()
            self._children.append(self._spawn(command, env=env, cwd=Path("/"), keep_open=[descriptor]))

    def _create(self) -> None:
        """Build the cluster under another name, so that an interrupted first start leaves none."""
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        self._write("password", self.password)
        with self._opened() as (folder, descriptor):
            command = [
                str(programs.postgres("initdb")),
                f"--pgdata={folder}/draft",
                f"--pwfile={folder}/password",
                f"--username={USER}",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--no-locale",
            ]
            initdb = self._spawn(command, env={"TZ": "UTC"}, cwd=Path("/"), keep_open=[descriptor])
        self._children.append(initdb)
        if initdb.wait() != 0:
            raise self._failure()
        self._children.remove(initdb)
        (self.folder / "password").unlink()
        draft.rename(self.data)

    @contextmanager
    def _opened(self) -> Iterator[tuple[str, int]]:
        """The folder's name as the server can reach it. PostgreSQL changes directory, so not by cwd."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{descriptor}" if self._goes_by_proc else str(self.folder), descriptor
        finally:
            os.close(descriptor)

    def _is_ready(self) -> bool:
        try:
            return "ready" in (self.data / "postmaster.pid").read_text().split()[-1:]
        except FileNotFoundError:
            return False
