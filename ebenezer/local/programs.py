"""Where the system's packages put PostgreSQL and RabbitMQ."""

import re
import shutil
from pathlib import Path

from ebenezer.local.errors import LocalError

HOMEBREW = ("opt/homebrew", "usr/local", "home/linuxbrew/.linuxbrew")
POSTGRES_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    *(f"{prefix}/opt/postgresql*/bin" for prefix in HOMEBREW),
)
# Debian's rabbitmq-server on PATH is a wrapper that insists on the system's own account and folders.
WRAPPERS = (Path("/usr/sbin"), Path("/sbin"), Path("/usr/bin"), Path("/bin"))
RABBITMQ_FOLDERS = ("usr/lib/rabbitmq/bin", *(f"{prefix}/opt/rabbitmq/sbin" for prefix in HOMEBREW))


class MissingProgram(LocalError):
    def __init__(self, program: str) -> None:
        super().__init__(f"{program} is not installed.")


def _installed(program: str, folders: tuple[str, ...]) -> list[Path]:
    return [path for folder in folders for path in Path("/").glob(f"{folder}/{program}")]


def _major_version(program: Path) -> int:
    number = re.search(r"\d+", str(program.parent))
    return int(number[0]) if number else 0


def on_path(program: str) -> Path:
    if found := shutil.which(program) or shutil.which(program, path="/usr/sbin"):
        return Path(found)
    raise MissingProgram(program)


def postgres(program: str, version: str | None = None) -> Path:
    """One of PostgreSQL's programs: of the version that wrote the data if it is here, else the newest."""
    found = _installed(program, POSTGRES_FOLDERS)
    if not found:
        return on_path(program)
    return max(found, key=lambda path: (str(_major_version(path)) == version, _major_version(path)))


def rabbitmq() -> Path:
    chosen = shutil.which("rabbitmq-server")
    if chosen and Path(chosen).parent not in WRAPPERS:
        return Path(chosen)
    if found := _installed("rabbitmq-server", RABBITMQ_FOLDERS):
        return found[0]
    raise MissingProgram("rabbitmq-server")


def epmd() -> Path:
    if found := _installed("epmd", tuple(f"{prefix}/opt/erlang*/bin" for prefix in HOMEBREW)):
        return found[0]
    return on_path("epmd")


def chromium() -> Path:
    """A browser for the tests."""
    on_a_mac = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    for name in ("chromium", "chromium-browser", "google-chrome", on_a_mac):
        if found := shutil.which(name):
            return Path(found)
    raise MissingProgram("chromium")
