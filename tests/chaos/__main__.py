"""The long runs: `make chaos`, and `make chaos ARGS=kills`, `ARGS=soak` or `ARGS=guards`."""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import uvloop

from tests.chaos import guards, kills, soak
from tests.chaos.trial import Trial


async def faults(options, folder):
    trials = []
    for seed in options.seeds:
        trial = Trial(seed, options.faults, options.gap, folder / f"seed-{seed}")
        trial.folder.mkdir()
        try:
            await trial.run()
        except Exception:
            print(trial.replay())
            raise
        print(trial.report(), flush=True)
        trials.append(trial)
    kinds = Counter(fault.kind for trial in trials for fault in trial.struck)
    failed = [trial.seed for trial in trials if trial.violations]
    print(f"{kinds.total():,} faults: {', '.join(f'{count} {kind}' for kind, count in kinds.most_common())}.")
    print(f"Seeds with violations: {failed}." if failed else "No violation.")
    return not failed


def main():
    commands = {"faults": faults, "kills": kills.measure, "soak": soak.measure, "guards": guards.remove_each}
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("command", nargs="?", choices=commands, default="faults")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--faults", type=int, default=200, help="for each seed")
    parser.add_argument(
        "--gap", type=float, default=1.0, help="seconds between faults; scales their lengths too"
    )
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--minutes", type=float, default=20, help="of the soak")
    parser.add_argument("--only", nargs="+", choices=guards.GUARDS, help="the guards to remove")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a run that passed")
    options = parser.parse_args()
    # Nothing from the developer's own set-up may reach the services.
    for name in [name for name in os.environ if name.startswith("EBENEZER_")]:
        del os.environ[name]
    folder = Path(tempfile.mkdtemp(prefix="ebenezer-chaos-"))
    passed = uvloop.run(commands[options.command](options, folder))
    if passed and not options.keep:
        shutil.rmtree(folder)
    else:
        print(f"Logs: {folder}")
    return 0 if passed else 1


sys.exit(main())
