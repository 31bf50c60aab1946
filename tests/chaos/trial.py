"""One seed's run: set up, strike, wait for recovery, wind down, and judge."""

import asyncio
import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from time import monotonic

from ebenezer.runtime.database import insist
from tests.chaos import checker, workload
from tests.chaos.faults import Striker, plan
from tests.chaos.stage import TODAY, Stage, patiently

RECOVERY_SECONDS = 30

_OPEN_STEPS = "SELECT run_id, position, portfolio_id, attempts, status FROM steps WHERE phase = 'active'"
_SUCCEEDED_SINCE = "SELECT schedule_id FROM runs WHERE started_at > $1 AND status = 'succeeded'"
_CLAIMED_SINCE = "SELECT DISTINCT name FROM audit WHERE at > $1 AND what = 'step' AND became = 'running'"
_UNMOVED = """
    SELECT DISTINCT job || ' ' || status FROM steps
    JOIN unnest($1::bigint[], $2::smallint[], $3::bigint[], $4::smallint[], $5::text[])
        AS k (run_id, position, portfolio_id, attempts, status)
        USING (run_id, position, portfolio_id, attempts, status)
    WHERE phase = 'active'
"""
_BUSY = """
    SELECT EXISTS (SELECT FROM runs WHERE status = 'running') OR EXISTS (SELECT FROM refreshes_owed)
        OR EXISTS (SELECT FROM dues WHERE outcome IS NULL)
        OR EXISTS (SELECT FROM steps WHERE phase <> 'settled')
"""


@dataclass
class Trial:
    seed: int
    faults: int
    gap: float
    folder: Path
    recovery_limit: float = RECOVERY_SECONDS
    violations: dict = field(default_factory=dict)
    struck: list = field(default_factory=list)
    recovery: float | None = None
    evidence: checker.Evidence | None = None
    logged: Counter = field(default_factory=Counter)

    async def run(self):
        # Odd seeds also resume cut runs by themselves.
        async with Stage.set(self.folder, resume=self.seed % 2 == 1) as stage:
            try:
                await self._play(stage)
            finally:
                self.logged = _count_logged(stage)
                (self.folder / "faults.txt").write_text("".join(f"{f}\n" for f in sorted(self.struck)))
        if self.violations and self.evidence:
            (self.folder / "audit.txt").write_text("".join(f"{vars(row)}\n" for row in self.evidence.audit))
        return self

    async def _play(self, stage):
        await workload.add_books(stage.db)
        fault_free, _ = await asyncio.gather(workload.fault_free_net_worth(stage), stage.launch())
        # Today's files come out half way through, so that there is more to fetch and to correct.
        stage.sources.simulator.today = TODAY - timedelta(1)
        due_from = await workload.start_schedules(stage)
        owner, striker = workload.Owner(stage, self.seed), Striker(stage, self.seed)
        self.struck, seconds = striker.struck, self.faults * self.gap
        async with asyncio.TaskGroup() as group:
            freeing = group.create_task(workload.free_halted_rows(stage))
            pressing = group.create_task(owner.press_buttons())
            importing = group.create_task(owner.import_files(seconds * 0.8))
            group.create_task(_publish_todays_files(stage, seconds / 2))
            await striker.carry_out(plan(self.seed, self.faults, self.gap))
            pressing.cancel()
            await self._recover(stage)
            await asyncio.wait_for(importing, 120)
            freeing.cancel()
        due_until = await self._wind_down(stage)
        every_run_ended = not await stage.db.fetchval(_BUSY)
        self.evidence = await checker.gather(
            stage,
            periods=workload.PERIODS,
            due_from=due_from,
            due_until=due_until,
            net_worth={},
            fault_free_net_worth=fault_free,
        )
        self.evidence.net_worth = await workload.net_worth(stage.system) if every_run_ended else fault_free
        self.violations |= checker.judge(self.evidence)
        for rule, found in (("no_process_gives_up", striker.violations), ("no_request_fails", owner.errors)):
            if found:
                self.violations[rule] = found

    async def _recover(self, stage):
        """Running again: all are ready, no step is where the faults left it, and new runs succeed."""
        began, since = monotonic(), await insist(stage.system.now)
        left_open = await insist(lambda: stage.db.fetch(_OPEN_STEPS))
        columns = list(zip(*left_open, strict=True)) or [[]] * 5
        late = None

        async def names(query, *args):
            return {row[0] for row in await insist(lambda: stage.db.fetch(query, *args))}

        async def running_again():
            nonlocal late
            stuck = set(workload.FREQUENT) - await names(_SUCCEEDED_SINCE, since)
            # A queued step of a job that is being worked through is a backlog, not a fault.
            in_line = {f"{job} queued" for job in await names(_CLAIMED_SINCE, since)}
            stuck |= await names(_UNMOVED, *columns) - in_line
            stuck = stuck or {name for name, m in stage.members.items() if not await m.process.is_ready()}
            if late is None and monotonic() - began > self.recovery_limit:
                late = [f"after {self.recovery_limit} s, still waiting for: {', '.join(sorted(stuck))}"]
                self.violations["everything_runs_again_in_time"] = late
            return not stuck or monotonic() - began > self.recovery_limit + 30

        await patiently(running_again, 600)
        self.recovery = monotonic() - began

    async def _wind_down(self, stage):
        """Returns the time up to which every due time must be on record."""
        until = await stage.system.now()

        async def the_clock_has_passed():
            return not await stage.db.fetchval("SELECT count(*) FROM schedules WHERE wake_at <= $1", until)

        async def all_is_quiet():
            return not await stage.db.fetchval(_BUSY)

        with suppress(AssertionError):  # The checker names what is left.
            await patiently(the_clock_has_passed, 30)
        await workload.stop_schedules(stage)
        with suppress(AssertionError):
            await patiently(all_is_quiet, self.recovery_limit * 3)
        return until

    def figures(self):
        evidence = self.evidence
        runs = Counter(run.status for run in evidence.runs.values())
        return {
            "faults": len(self.struck),
            "due times": len(evidence.dues),
            "runs": len(evidence.runs),
            "runs stopped": runs["stopped"],
            "steps cut": sum(step.status == "interrupted" for step in evidence.steps),
            "attempts": len(evidence.claims()),
            "webhook calls": len(evidence.calls),
            "mails": len(evidence.mails),
            "mails in doubt": sum(row.status == "unknown" for row in evidence.deliveries),
            "lease terms": sum(row.what == "lease" for row in evidence.audit),
            "re-sends": self.logged["sweep.resent"],
            "net worth points": len(evidence.net_worth),
        }

    def report(self):
        figures = ", ".join(f"{count:,} {name}" for name, count in self.figures().items())
        lines = [f"Seed {self.seed}: {figures}; running again after {self.recovery:.1f} s."]
        if errors := {event: n for event, n in self.logged.items() if event.startswith("error")}:
            lines.append(f"  Logged: {errors}")
        for rule, found in self.violations.items():
            lines += [f"  VIOLATED, {len(found)} times: {rule}", *(f"    {one}" for one in found[:5])]
        return "\n".join([*lines, self.replay()] if self.violations else lines)

    def replay(self):
        return (
            f'  Replay: make chaos ARGS="--seeds {self.seed} --faults {self.faults} --gap {self.gap}"\n'
            f"  The faults as they struck, and every process's log, are in {self.folder}"
        )


async def _publish_todays_files(stage, seconds):
    await asyncio.sleep(seconds)
    stage.sources.simulator.today = TODAY


def _count_logged(stage):
    events = Counter()
    for log in (log for member in stage.members.values() for log in member.logs):
        for line in log.read_text().splitlines():
            try:
                entry = json.loads(line)
            except ValueError:
                events["error: a line that is not JSON"] += 1
            else:
                serious = entry["level"] in ("error", "critical")
                events[f"error: {entry['event'][:60]}" if serious else entry["event"]] += 1
    return events
