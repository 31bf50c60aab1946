"""The data folder: who holds it, and the secrets and addresses kept in it."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ebenezer.local.errors import LocalError


@contextmanager
def private_draft(path: Path) -> Iterator[IO[bytes]]:
    """A file for its owner's eyes that replaces `path` only once it is whole and on the disk."""
    if path.exists() and not path.is_file():
        raise LocalError(f"Cannot write {path}: it is not an ordinary file.")
    try:
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".ebenezer-")
    except OSError as error:
        raise LocalError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    with private_draft(path) as file:
        file.write(text.encode())


def save(path: Path, values: Mapping[str, Any]) -> None:
    write_private(path, json.dumps(values, indent=2) + "\n")


def load(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text()))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise LocalError(f"{path} is damaged: {error}") from None


@contextmanager
def hold(home: Path) -> Iterator[None]:
    """Be the only user of this folder. The kernel frees the lock however the process ends."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home / "up.lock").open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise LocalError(
                f"Ebenezer is already running from {home} (process {lock.read().strip()}). "
                "Stop it first, or give this one a folder of its own with EBENEZER_HOME."
            ) from None
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        yield
