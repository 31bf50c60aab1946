"""Judges a run from outside: by what the webhook and mail servers received, and by the database.

Each rule is a pure function of the evidence, and yields a sentence for each violation.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from math import ceil, floor
from types import SimpleNamespace

DONE = ("succeeded", "skipped")


@dataclass
class Evidence:
    audit: list
    dues: list
    runs: dict
    steps: list
    deliveries: list
    calls: list
    mails: list
    periods: dict  # The seconds between due times, by schedule.
    due_from: datetime
    due_until: datetime
    net_worth: dict
    fault_free_net_worth: dict

    def key(self, step, back=0, portfolio=None):
        """As the step's Idempotency-Key and Message-ID have it."""
        portfolio = step.portfolio_id if portfolio is None else portfolio
        return f"{self.runs[step.run_id].lineage}-{step.position - back}-{portfolio}"

    def claims(self):
        return [row for row in self.audit if row.what == "step" and row.became == "running"]


async def gather(stage, **known):
    async def rows(query):
        return [SimpleNamespace(**row) for row in await stage.db.fetch(query)]

    runs = await rows("SELECT id, schedule_id, status, due_at, lineage, trigger FROM runs")
    return Evidence(
        audit=await rows("SELECT * FROM audit ORDER BY seq"),
        dues=await rows("SELECT * FROM dues"),
        runs={run.id: run for run in runs},
        steps=await rows("SELECT run_id, position, portfolio_id, job, status, phase FROM steps"),
        deliveries=await rows("SELECT * FROM deliveries"),
        calls=list(stage.hooks.calls),
        mails=list(stage.mail.mails),
        **known,
    )


def _times(period, first, last):
    counts = range(ceil(first.timestamp() / period), floor(last.timestamp() / period) + 1)
    return [datetime.fromtimestamp(count * period, UTC) for count in counts]


def _step(row):
    return f"step {row.position} of run {row.run_id} for portfolio {row.portfolio_id}"


def every_due_time_has_one_run_or_a_reason(evidence):
    runs = Counter((run.schedule_id, run.due_at) for run in evidence.runs.values() if run.due_at)
    recorded = Counter()
    for due in evidence.dues:
        count = runs.pop((due.schedule_id, due.due_at), 0)
        if not due.outcome or count != (due.outcome == "run"):
            yield f"{due.schedule_id} at {due.due_at} has {count} runs, and the outcome {due.outcome!r}"
        if period := evidence.periods.get(due.schedule_id):
            recorded.update((due.schedule_id, at) for at in _times(period, due.first_at, due.due_at))
            if due.due_at.timestamp() % period:
                yield f"{due.schedule_id} was never due at {due.due_at}"
    yield from (f"{schedule} ran for {at}, which is not on record" for schedule, at in runs)
    for schedule, period in evidence.periods.items():
        for at in _times(period, evidence.due_from, evidence.due_until):
            if recorded[schedule, at] != 1:
                yield f"{schedule} at {at} is on record {recorded[schedule, at]} times"


def every_firing_of_a_row_has_one_run(evidence):
    firings = Counter(row.name for row in evidence.audit if row.what == "firing")
    runs = Counter(r.schedule_id for r in evidence.runs.values() if r.schedule_id.startswith("control:"))
    for schedule in firings | runs:
        if firings[schedule] != runs[schedule]:
            yield f"{schedule} was set running {firings[schedule]} times, and has {runs[schedule]} runs"


def only_the_lease_holder_fires(evidence):
    holder = None
    for row in evidence.audit:
        if row.what == "lease":
            holder = row.who
        elif row.what == "due" and row.who != holder:
            yield f"{row.who} recorded a due time of {row.name} while {holder} held the lease"


def only_a_live_claim_completes_a_step(evidence):
    claimed_by = {}
    for row in (row for row in evidence.audit if row.what == "step"):
        step = (row.run_id, row.position, row.portfolio_id)
        if row.became == "running":
            claimed_by[step] = row.who
            if row.was != "queued":
                yield f"{row.who} claimed {_step(row)}, which was {row.was}"
        elif not row.who.startswith("coordinator") and (row.was, claimed_by.get(step)) != (
            "running",
            row.who,
        ):
            yield f"{row.who} made {_step(row)} {row.became} without its claim"


def no_job_overlaps_itself(evidence):
    busy = {}
    for row in evidence.audit:
        if row.what == "run":
            what, mine = row.name, row.run_id
        elif row.what == "step" and row.name != "http":
            what, mine = f"{row.name} for portfolio {row.portfolio_id}", (row.run_id, row.position)
        else:
            continue
        if row.became == "running":
            if what in busy:
                yield f"{what} began in {mine} while it was running in {busy[what]}"
            busy[what] = mine
        elif busy.get(what) == mine:
            del busy[what]


def steps_go_in_order_and_succeed_once(evidence):
    done_in = {}
    for row in (row for row in evidence.audit if row.what == "step"):
        key = evidence.key(row)
        if row.became == "running":
            if row.position and not {evidence.key(row, 1), evidence.key(row, 1, 0)} & done_in.keys():
                yield f"{_step(row)} began before the one ahead of it was done"
            if done_in.get(key) == row.run_id:
                yield f"{_step(row)} began again after it was done"
        # A resume may claim a step that its stopped run went on to finish, but only to skip it.
        elif row.was == "running" and row.became in ("succeeded", "failed") and key in done_in:
            yield f"{_step(row)} was worked on again after run {done_in[key]} had done it"
        elif row.became in DONE:
            done_in[key] = row.run_id


def nothing_starts_after_a_run_has_ended(evidence):
    ended = {}
    for row in evidence.audit:
        if row.what == "run" and row.run_id in ended:
            yield f"run {row.run_id} became {row.became} after it was {ended[row.run_id]}"
        elif row.what == "run" and row.became != "running":
            ended[row.run_id] = row.became
        elif row.what == "step" and row.became == "running" and row.run_id in ended:
            yield f"{_step(row)} began after the run was {ended[row.run_id]}"


def every_call_has_a_claim_and_every_success_a_call(evidence):
    claims = Counter(evidence.key(row) for row in evidence.claims())
    for key, count in Counter(call.key for call in evidence.calls).items():
        if count > claims[key]:
            yield f"the webhook server got {count} calls for {key}, which was claimed {claims[key]} times"
    answered = {call.key for call in evidence.calls if call.status == 200}
    for step in evidence.steps:
        if (step.job, step.status) == ("http", "succeeded") and evidence.key(step) not in answered:
            yield f"{_step(step)} succeeded, but the webhook server never answered it"


def calls_of_a_chain_do_not_overlap(evidence):
    # Nothing can call back a request that a stopped or frozen worker is already making.
    given_up = {
        evidence.key(step)
        for step in evidence.steps
        if step.status == "interrupted" or evidence.runs[step.run_id].status == "stopped"
    }
    chains, first_answered = defaultdict(list), {}
    for call in evidence.calls:
        lineage, position, _ = call.key.rsplit("-", 2)
        ahead = first_answered.get(f"{lineage}-{int(position) - 1}-0")
        if int(position) and (ahead is None or ahead > call.began):
            yield f"the call {call.key} came before the one ahead of it was answered"
        if call.status == 200:
            first_answered.setdefault(call.key, call.ended)
        if call.key not in given_up:
            chains[call.chain].append(call)
    for chain, calls in chains.items():
        for earlier, later in pairwise(calls):
            if later.began < earlier.ended:
                yield f"in {chain}, the call {later.key} began while {earlier.key} was open"


def no_address_gets_a_report_twice(evidence):
    copies = Counter((mail.message_id.strip("<>").partition("@")[0], mail.address) for mail in evidence.mails)
    claimed = {evidence.key(row) for row in evidence.claims() if row.name == "report"}
    for (key, address), count in copies.items():
        if count > 1:
            yield f"{address} got {count} copies of {key}"
        if key not in claimed:
            yield f"{address} got {key}, which no step sent"
    in_doubt = {row.step_key for row in evidence.deliveries if row.status == "unknown"}
    accounted_for = {key for key, _ in copies} | in_doubt
    for step in evidence.steps:
        if step.job == "report" and step.status in DONE and evidence.key(step) not in accounted_for:
            yield f"{_step(step)} is done, but its report neither arrived nor is recorded as unknown"


def every_run_ends(evidence):
    yield from (f"run {run.id} has not ended" for run in evidence.runs.values() if run.status == "running")
    yield from (f"{_step(step)} is left {step.status}" for step in evidence.steps if step.phase != "settled")


def net_worth_is_that_of_a_fault_free_run(evidence):
    ours, theirs = evidence.net_worth, evidence.fault_free_net_worth
    for point in sorted(ours.keys() | theirs.keys()):
        if ours.get(point) != theirs.get(point):
            yield f"portfolio {point[0]} was worth {ours.get(point)} on {point[1]}, not {theirs.get(point)}"


RULES = (
    every_due_time_has_one_run_or_a_reason,
    every_firing_of_a_row_has_one_run,
    only_the_lease_holder_fires,
    only_a_live_claim_completes_a_step,
    no_job_overlaps_itself,
    steps_go_in_order_and_succeed_once,
    nothing_starts_after_a_run_has_ended,
    every_call_has_a_claim_and_every_success_a_call,
    calls_of_a_chain_do_not_overlap,
    no_address_gets_a_report_twice,
    every_run_ends,
    net_worth_is_that_of_a_fault_free_run,
)


def judge(evidence):
    """The violations, by the name of the rule."""
    return {rule.__name__: found for rule in RULES if (found := list(rule(evidence)))}
