"""Running under `faketime`, to try a schedule at another time.

The services take their time from the database, so only PostgreSQL needs the preloaded library. In
Python it makes threads spin on the interpreter's lock, which stalls the event loop for seconds.
"""

import os
import sys

_SET_ASIDE = "EBENEZER_FAKETIME_PRELOAD"


def leave_to_the_database() -> None:
    """Start this program again without the library, if it has it."""
    environment = dict(os.environ)
    if "faketime" in environment.get("LD_PRELOAD", ""):
        environment[_SET_ASIDE] = environment.pop("LD_PRELOAD")
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def database_environment() -> dict[str, str]:
    return {"LD_PRELOAD": os.environ[_SET_ASIDE]} if _SET_ASIDE in os.environ else {}
