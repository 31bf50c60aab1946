"""Installs missing programs with apt or Homebrew, without setting system-wide servers running.

`python -m ebenezer.local.install NAME...` does the same for the tests' needs.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ebenezer.local import programs
from ebenezer.local.errors import LocalError


@dataclass(frozen=True)
class Package:
    find: Callable[[], Path]
    apt: str
    brew: str
    is_server: bool = False


PACKAGES = {
    "postgres": Package(partial(programs.postgres, "initdb"), "postgresql", "postgresql@17", is_server=True),
    "rabbitmq": Package(programs.rabbitmq, "rabbitmq-server", "rabbitmq", is_server=True),
    "pgbouncer": Package(partial(programs.on_path, "pgbouncer"), "pgbouncer", "pgbouncer", is_server=True),
    # Playwright's driver needs libatomic, which a minimal system lacks.
    "chromium": Package(programs.chromium, "chromium libatomic1", "google-chrome"),
    "faketime": Package(partial(programs.on_path, "faketime"), "faketime", "libfaketime"),
}

# Debian starts a server as it installs it, and again at each boot; RabbitMQ's listens on every interface.
# policy-rc.d prevents the first and update-rc.d the second. Only what we install here is touched.
APT_SCRIPT = """\
set -e
if [ ! -e /usr/sbin/policy-rc.d ]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    trap 'exit 130' INT TERM HUP
    printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d
    chmod 755 /usr/sbin/policy-rc.d
fi
export DEBIAN_FRONTEND=noninteractive PATH="$PATH:/usr/sbin:/sbin"
had_erlang=$(command -v epmd || true)
apt-get update -qq || true
apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=120 {packages}
for server in {servers}; do update-rc.d "$server" disable || true; done
[ -n "$had_erlang" ] || systemctl disable epmd.socket epmd.service 2>/dev/null || true
"""


def is_missing(package: Package) -> bool:
    try:
        package.find()
    except programs.MissingProgram:
        return True
    return False


def plan(missing: Sequence[Package]) -> tuple[list[str], str]:
    """The command that installs these, and the line to show someone who would rather type it."""
    names = " ".join(package.apt for package in missing)
    if shutil.which("apt-get"):
        servers = " ".join(package.apt for package in missing if package.is_server)
        command = ["sh", "-c", APT_SCRIPT.format(packages=names, servers=servers)]
        return command if os.geteuid() == 0 else ["sudo", *command], f"sudo apt-get install {names}"
    if shutil.which("brew"):
        command = ["brew", "install", *(package.brew for package in missing)]
        return command, " ".join(command)
    raise LocalError(f"Install these with your system's package manager, then try again: {names}")


def agrees(line: str) -> bool:
    if not sys.stdin.isatty():
        return False
    return input(f"Some programs are missing. Run `{line}` now? [Y/n] ").strip().lower() in ("", "y", "yes")


def ensure(names: Sequence[str]) -> None:
    """Install whichever are missing: at once as root, otherwise after asking."""
    missing = [PACKAGES[name] for name in names if is_missing(PACKAGES[name])]
    if not missing:
        return
    command, line = plan(missing)
    if (os.geteuid() == 0 or agrees(line)) and shutil.which(command[0]):
        print(f"Installing {', '.join(package.apt for package in missing)}...", file=sys.stderr)
        subprocess.run(command, check=False, stdout=sys.stderr, umask=0o022)
    if any(map(is_missing, missing)):
        raise LocalError(f"Some programs are missing. Install them with:\n\n    {line}\n")


if __name__ == "__main__":
    try:
        ensure(sys.argv[1:])
    except LocalError as error:
        sys.exit(str(error))
