"""Runs a function in a process of its own.

A thread would share the interpreter's lock with every chain, and a workbook of a few kilobytes can ask
for gigabytes. The process has a memory limit and a time limit, and gives all its memory back.
"""

import gc
import os
import pickle
import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

from ebenezer.ledger.importing.outcome import Refused, TooLarge

P = ParamSpec("P")
T = TypeVar("T")

_MEMORY_BYTES = 1536 * 1024 * 1024
_SECONDS = 120


async def run(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    import asyncio  # The child has no use for it, and starts faster without.

    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe
    )
    try:
        reply, _ = await asyncio.wait_for(child.communicate(pickle.dumps((function, args, kwargs))), _SECONDS)
    except TimeoutError:
        raise TooLarge(f"The file took over {_SECONDS} s to read. Split it into shorter periods.") from None
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        raise Refused(
            "The file could not be read: it is damaged, or needs more memory than an import may use."
        )
    outcome: T | Refused = pickle.loads(reply)
    if isinstance(outcome, Refused):
        raise outcome
    return outcome


def _serve() -> None:
    gc.disable()  # The rows live to the end, and collecting among them is a third of the time.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    function, args, kwargs = pickle.load(sys.stdin.buffer)
    try:
        outcome = function(*args, **kwargs)
    except Refused as refusal:
        outcome = refusal
    pickle.dump(outcome, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
