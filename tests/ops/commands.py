"""Running the `ebenezer` command as a user would."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from ebenezer.local.postgres import Postgres
from ebenezer.local.rabbit import Rabbit
from ebenezer.local.server import free_port
from tests.harness import until

EBENEZER = Path(sys.executable).with_name("ebenezer")
TRADES = """date,kind,isin,symbol,side,quantity,price
2026-08-03,share,INE002A01018,RELIANCE,buy,10,1300.50
2026-08-04,share,INE002A01018,RELIANCE,sell,4,1310
"""


class Shell:
    def __init__(self, folder, environment, program=EBENEZER):
        self.folder, self.environment, self.program = folder, environment, program

    async def __call__(self, *arguments, exits=0, **environment):
        done = await asyncio.to_thread(
            subprocess.run,
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == exits, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done.stdout if exits == 0 or "--json" in arguments else done.stdout + done.stderr

    async def json(self, *arguments, **options):
        return json.loads(await self(*arguments, "--json", **options))


class Machine(Shell):
    """A user's machine, with a data folder of its own and no servers named."""

    def __init__(self, folder, program=EBENEZER):
        self.home, self.started = folder / "home", []
        ours = {"EBENEZER_HOME": str(self.home), "EBENEZER_ADDR": f"127.0.0.1:{free_port()}"}
        super().__init__(folder, os.environ | ours, program)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill()
            process.wait()
        for home in (self.home, self.home / "demo"):
            Rabbit(home).kill()
            Postgres(home).stop()

    async def up(self, *options):
        """Start it, and return what it printed once it is running."""
        self.log = self.folder / "up.log"
        with self.log.open("w") as log:
            self.process = await asyncio.to_thread(
                subprocess.Popen,
                [self.program, "up", *options],
                cwd=self.folder,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.started.append(self.process)
        await until(lambda: self.process.poll() is not None or "Ctrl-C" in self.log.read_text(), 150)
        assert self.process.poll() is None, self.log.read_text()
        return self.log.read_text()

    def link(self):
        return re.search(r"Sign in +(\S+)", self.log.read_text())[1]

    def family(self):
        ours = psutil.Process(self.process.pid)
        return [ours, *ours.children(recursive=True)]

    async def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return await asyncio.to_thread(self.process.wait, 120)
