"""How commands find a running `ebenezer up`: a private file that it keeps locked while it lives."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ebenezer.local import home

FILE = "instance.json"


@dataclass(frozen=True)
class Instance:
    url: str
    token: str = field(repr=False)
    database_url: str = field(repr=False)
    demo: bool


def demo_home(folder: Path) -> Path:
    return folder / "demo"


@contextmanager
def announce(folder: Path, instance: Instance) -> Iterator[None]:
    path = folder / FILE
    home.save(path, asdict(instance))
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
    finally:
        path.unlink(missing_ok=True)


def running_in(folder: Path) -> Instance | None:
    try:
        with (folder / FILE).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return Instance(**home.load(folder / FILE))
    except FileNotFoundError:
        pass
    # One that was killed leaves the file, but its port may be someone else's by now.
    return None


def find(folder: Path) -> Instance | None:
    return running_in(folder) or running_in(demo_home(folder))
