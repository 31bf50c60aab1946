"""The data folder: who holds it, and the secrets and addresses kept in it."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ebenezer.local.errors import LocalError


def write_private(path: Path, text: str) -> None:
    """Replace the file whole, so that a crash or a power cut never leaves half a password."""
    draft = path.with_name(path.name + ".new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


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
