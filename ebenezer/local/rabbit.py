"""A private RabbitMQ with its management console and its own epmd, every listener on loopback."""

import secrets
import signal
import socket
from pathlib import Path

import httpx

from ebenezer.local import programs
from ebenezer.local.server import LOOPBACK, START_SECONDS, Server, wait_for

USER = "ebenezer"

CONFIG = """\
listeners.tcp.1 = {host}:{amqp}
management.tcp.ip = {host}
management.tcp.port = {console}
distribution.listener.interface = {host}
default_user = {user}
default_pass = {password}
log.console = true
log.console.level = warning
log.file = false
# Quorum queues keep their log in memory until it reaches this size, which is 512 MB by default.
raft.wal_max_size_bytes = 4194304
"""

# No spinning while idle, no binding to cores that others share, and tables sized for one household.
ERLANG_FLAGS = "+sbwt none +sbwtdcpu none +sbwtdio none +P 262144 +t 1048576"


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Rabbit(Server):
    name = "rabbitmq"
    port_names = ("amqp", "console", "distribution", "epmd")
    process_names = ("beam.smp", "epmd")
    stop_signal = signal.SIGTERM
    user = USER

    @property
    def url(self) -> str:
        return self.url_of("%2F")

    def url_of(self, vhost: str) -> str:
        return f"amqp://{USER}:{self.password}@{LOOPBACK}:{self.port}/{vhost}"

    @property
    def console_url(self) -> str:
        return f"http://{LOOPBACK}:{self.ports['console']}"

    def management(self) -> httpx.Client:
        """A client of the management API."""
        return httpx.Client(
            base_url=f"{self.console_url}/api",
            auth=(USER, self.password),
            timeout=60,
            trust_env=False,
        )

    def _launch(self) -> None:
        config = CONFIG.format(host=LOOPBACK, user=USER, password=self.password, **self.ports)
        self._write("rabbitmq.conf", config)
        self._write("enabled_plugins", "[rabbitmq_management].\n")
        self._write(".erlang.cookie", secrets.token_hex(24))
        self._start_epmd()
        command: list[str | Path] = [programs.rabbitmq(), "-noinput", "+Bi", "-ebenezer", self.mark]
        self._children.append(self._spawn(command, env=self._environment()))

    def _start_epmd(self) -> None:
        """Left to itself Erlang starts an epmd that outlives it, so ours must be listening first."""
        port = self.ports["epmd"]
        command = [f"epmd-{self.mark}", "-address", LOOPBACK, "-port", str(port)]
        self._children.append(self._spawn(command, executable=programs.epmd()))
        wait_for(lambda: self.has_crashed() or accepts(port), START_SECONDS)
        if self.has_crashed():
            raise self._failure()

    def _environment(self) -> dict[str, str]:
        folder = "/proc/self/cwd" if self._goes_by_proc else str(self.folder)
        return {
            "HOME": folder,
            "XDG_CONFIG_HOME": folder,
            "LC_ALL": "C.UTF-8",
            # Erlang keeps its own time, which a preloaded faketime would stall. The broker needs no date.
            "LD_PRELOAD": "",
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(self.ports["epmd"]),
            "ERL_CRASH_DUMP_SECONDS": "0",
            "RABBITMQ_NODENAME": "ebenezer@localhost",
            "RABBITMQ_DIST_PORT": str(self.ports["distribution"]),
            "RABBITMQ_MNESIA_BASE": f"{folder}/data",
            "RABBITMQ_LOG_BASE": f"{folder}/log",
            "RABBITMQ_CONFIG_FILE": f"{folder}/rabbitmq.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": f"{folder}/advanced.config",
            "RABBITMQ_CONF_ENV_FILE": f"{folder}/rabbitmq-env.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": f"{folder}/enabled_plugins",
            "RABBITMQ_PID_FILE": f"{folder}/pid",
            "RABBITMQ_SERVER_ERL_ARGS": ERLANG_FLAGS,
            # Makes the start script become the Erlang VM, instead of staying as a shell above it.
            "RABBITMQ_ALLOW_INPUT": "true",
        }

    def _is_ready(self) -> bool:
        if not (accepts(self.ports["console"]) and accepts(self.port)):
            return False
        try:
            with self.management() as api:
                return api.get("/whoami").is_success
        except httpx.TransportError:
            return False
