"""What the two private servers share: a folder, an account, ports and child processes.

Every process carries a mark in its command line, made from the folder's path. That is how
the servers of an `up` that was killed are found again, with no pid file to go stale.
"""

import hashlib
import os
import pwd
import random
import secrets
import select
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Self

import psutil

from ebenezer.local import home
from ebenezer.local.errors import LocalError

LOOPBACK = "127.0.0.1"
# Below every system's ephemeral range, where an outgoing connection could take the port first.
PORTS = range(20000, 32000)
START_SECONDS = 120
STOP_SECONDS = 30
# Our secrets are none of the servers' business, and settings meant for other servers would misdirect them.
WITHHELD = ("EBENEZER_", "PG", "RABBITMQ_", "ERL_", "NOTIFY_SOCKET")


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def free_port() -> int:
    return next(port for port in random.SystemRandom().sample(PORTS, 500) if is_free(port))


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        select.select([], [], [], 0.03)  # time.sleep fails under faketime.
    return True


def unprivileged_account(preferred: str) -> pwd.struct_passwd | None:
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam(preferred)
    except KeyError:
        return pwd.getpwnam("nobody")


def has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server(ABC):
    """A server with its data in `home/<name>`. It keeps its ports and password between starts."""

    name: ClassVar[str]
    port_names: ClassVar[tuple[str, ...]]
    process_names: ClassVar[tuple[str, ...]]
    stop_signal: ClassVar[signal.Signals]

    def __init__(self, home_folder: Path) -> None:
        self.folder = home_folder.resolve() / self.name
        self.log = self.folder.with_suffix(".log")
        self.mark = "ebenezer-" + hashlib.sha256(bytes(self.folder)).hexdigest()[:12]
        self.account = unprivileged_account(self.name)
        self._record = self.folder.with_suffix(".json")
        self._children: list[subprocess.Popen[bytes]] = []
        kept = home.load(self._record)
        self.password: str = kept.get("password") or secrets.token_hex(16)
        self.ports: dict[str, int] = kept.get("ports", {})

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def _launch(self) -> None: ...

    @abstractmethod
    def _is_ready(self) -> bool: ...

    @property
    def port(self) -> int:
        return self.ports[self.port_names[0]]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        """Begin starting, after shutting down whatever an earlier start left running."""
        self.stop()
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self._hand_over(self.folder)
        for name in self.port_names:
            if name not in self.ports or not is_free(self.ports[name]):
                self.ports[name] = free_port()
        home.save(self._record, {"password": self.password, "ports": self.ports})
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".log.1"))
        home.write_private(self.log, "")
        self._launch()

    def wait_until_ready(self) -> None:
        wait_for(lambda: self.has_crashed() or self._is_ready(), START_SECONDS)
        if self.has_crashed() or not self._is_ready():
            self.kill()
            raise self._failure()

    def has_crashed(self) -> bool:
        return any(child.poll() is not None for child in self._children)

    def stop(self) -> None:
        self._end(self.stop_signal)

    def kill(self) -> None:
        """Stop as a power cut would."""
        self._end(signal.SIGKILL)

    def restart(self) -> None:
        self.start()

    def processes(self) -> list[psutil.Process]:
        """Each live process of this server, helpers included."""
        found = {child.pid for child in self._children if child.poll() is None}
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.name() in self.process_names and self.mark in " ".join(process.cmdline()):
                    found.add(process.pid)
        family: set[psutil.Process] = set()
        for pid in found:
            with suppress(psutil.NoSuchProcess):
                family |= {psutil.Process(pid), *psutil.Process(pid).children(recursive=True)}
        return [process for process in family if not has_ended(process)]

    def _end(self, how: signal.Signals) -> None:
        for attempt in (how, signal.SIGKILL):
            family = self.processes()
            pids = {process.pid for process in family}
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    # Asked politely, a server winds down its own helpers in the right order.
                    if attempt == signal.SIGKILL or process.ppid() not in pids:
                        process.send_signal(attempt)
            wait_for(lambda: all(map(has_ended, family)), STOP_SECONDS)  # noqa: B023
        while self._children:
            self._children.pop().wait()

    def _failure(self) -> LocalError:
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
        return LocalError(f"The private {self.name} server did not start. {self.log} ends:\n{ending}")

    def _hand_over(self, path: Path) -> None:
        if self.account:
            os.chown(path, self.account.pw_uid, self.account.pw_gid, follow_symlinks=False)

    def _write(self, name: str, text: str) -> None:
        home.write_private(self.folder / name, text)
        self._hand_over(self.folder / name)

    @property
    def _goes_by_proc(self) -> bool:
        """Whether the server reaches its folder through /proc instead of by its path.

        Root's home is closed to other accounts, and opening it is not ours to do. A folder that
        was entered or opened before privileges were dropped stays reachable through /proc.
        """
        return self.account is not None and Path("/proc/self/cwd").exists()

    def _spawn(
        self,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        executable: Path | None = None,
        cwd: Path | None = None,
        keep_open: Sequence[int] = (),
    ) -> subprocess.Popen[bytes]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(WITHHELD)}
        if self.account:
            # faketime's shared memory belongs to root. The offset itself is in another variable.
            inherited.pop("FAKETIME_SHARED", None)
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command,
                executable=executable,
                cwd=cwd or self.folder,
                env={**inherited, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=keep_open,
                # Ctrl-C must reach the services first: they need both servers while they drain.
                start_new_session=True,
                user=self.account.pw_uid if self.account else None,
                group=self.account.pw_gid if self.account else None,
                extra_groups=[] if self.account else None,
                umask=0o077,
            )
