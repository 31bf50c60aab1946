"""Takes each guard out of a copy of the code, and sees whether the tests and the checker notice."""

import asyncio
import os
import re
import shutil
import sys
from typing import NamedTuple

from tests.chaos.stage import ROOT

_FENCES, _CRASHES = "tests/faults/test_fences.py", "tests/faults/test_crashes.py"
_STEP_STORE = "ebenezer/runtime/step_store.py"


class Guard(NamedTuple):
    file: str
    text: str
    replacement: str
    test: str  # The file, and words from the name, of a test that must then fail.
    words: str


GUARDS = {
    "lease-fence": Guard(
        "services/clock/lease.py",
        "WHERE term = $1 RETURNING",
        "WHERE $1::bigint > 0 RETURNING",
        _FENCES,
        "clock_that_froze",
    ),
    "claim-to-start": Guard(
        _STEP_STORE,
        "(s.status = 'queued' OR (s.status = 'running' AND s.claim = $5))",
        "s.status <> 'waiting'",
        _FENCES,
        "command_that_comes_again",
    ),
    "claim-to-save": Guard(
        _STEP_STORE, "WHERE s.status = 'running' FOR SHARE", "FOR SHARE", _FENCES, "given_up and transaction"
    ),
    "claim-to-complete": Guard(
        _STEP_STORE,
        "AND s.attempts = k.attempts AND s.status = 'running'",
        "",
        _FENCES,
        "given_up and result",
    ),
    "sweep": Guard(
        "services/coordinator/engine/sweep.py",
        "self._bus.publish(messages)",
        "pass",
        _CRASHES,
        "due and between and commit",
    ),
    "mail-mark": Guard(
        "services/reports/delivery.py",
        "await step.write(partial(_mark, step, token, fates))",
        "pass",
        _CRASHES,
        "mail_has_left",
    ),
}


def _copy_without(guard, copy):
    for name in ("contracts", "ebenezer", "services", "tests"):
        shutil.copytree(ROOT / name, copy / name)
    shutil.copy(ROOT / "pyproject.toml", copy)
    text = (copy / guard.file).read_text()
    assert guard.text in text, f"{guard.file} no longer holds {guard.text!r}"
    (copy / guard.file).write_text(text.replace(guard.text, guard.replacement))


async def _python(copy, *arguments):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", *map(str, arguments)),
        cwd=copy,
        env=os.environ | {"PYTHONPATH": str(copy)},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await process.communicate())[0].decode()
    (copy / f"{arguments[0]}.log").write_text(output)
    return output


async def remove_each(options, folder):
    all_caught = True
    for name in options.only or GUARDS:
        guard, copy = GUARDS[name], folder / name
        await asyncio.to_thread(_copy_without, guard, copy)
        failed = re.findall(
            r"^FAILED \S+::(\w+)", await _python(copy, "pytest", guard.test, "-k", guard.words), re.M
        )
        print(f"Without {name}, this test fails: {', '.join(failed) or 'NONE'}", flush=True)
        all_caught &= bool(failed)
        if options.faults:
            run = ("--seeds", options.seeds[0], "--faults", options.faults, "--gap", options.gap)
            output = await _python(copy, "tests.chaos", *run)
            found = re.findall(r"VIOLATED, (.*)", output) or [output.strip().splitlines()[-1]]
            print(f"  and the checker, after {options.faults} faults, says: {'; '.join(found)}", flush=True)
            for logs in re.findall(r"^Logs: (.*)", output, re.M):
                shutil.move(logs, copy)
    return all_caught
