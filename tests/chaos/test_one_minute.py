"""The fault run in brief, and proof that each of the checker's rules can fail."""

from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.chaos import checker, guards
from tests.chaos.faults import KINDS, plan
from tests.chaos.stage import ROOT
from tests.chaos.trial import Trial


def first(rows, **fields):
    return next(row for row in rows if fields.items() <= vars(row).items())


def again(evidence, changes=(), **fields):
    """Repeat the first such change at the end of the audit."""
    evidence.audit.append(SimpleNamespace(**vars(first(evidence.audit, **fields)) | dict(changes)))


def overlap(evidence):
    for run_id in list(evidence.runs)[:2]:
        again(evidence, {"run_id": run_id}, what="step", name="prices", became="running")


def lose_a_due_time(evidence):
    evidence.dues = [due for due in evidence.dues if due.schedule_id != "chain:brisk"]


FORGERIES = [
    (checker.every_due_time_has_one_run_or_a_reason, lose_a_due_time),
    (checker.every_due_time_has_one_run_or_a_reason, lambda e: setattr(e.dues[0], "outcome", None)),
    (checker.every_firing_of_a_row_has_one_run, lambda e: again(e, what="firing")),
    (checker.only_the_lease_holder_fires, lambda e: again(e, {"who": "clock_3"}, what="due")),
    (
        checker.only_a_live_claim_completes_a_step,
        lambda e: again(e, {"was": "interrupted"}, name="http", became="succeeded"),
    ),
    (checker.no_job_overlaps_itself, overlap),
    (
        checker.steps_go_in_order_and_succeed_once,
        lambda e: again(e, {"position": 9}, what="step", became="running"),
    ),
    (checker.steps_go_in_order_and_succeed_once, lambda e: again(e, what="step", became="succeeded")),
    (checker.nothing_starts_after_a_run_has_ended, lambda e: again(e, what="step", became="running")),
    (checker.every_call_has_a_claim_and_every_success_a_call, lambda e: e.calls.extend(e.calls[:1] * 9)),
    (checker.every_call_has_a_claim_and_every_success_a_call, lambda e: e.calls.clear()),
    (checker.calls_of_a_chain_do_not_overlap, lambda e: e.calls.extend([replace(c) for c in e.calls])),
    (checker.no_address_gets_a_report_twice, lambda e: e.mails.append(e.mails[0])),
    (checker.no_address_gets_a_report_twice, lambda e: e.mails.clear()),
    (checker.every_run_ends, lambda e: setattr(e.steps[0], "phase", "active")),
    (checker.net_worth_is_that_of_a_fault_free_run, lambda e: e.net_worth.popitem()),
]


@pytest.mark.timeout(900)
async def test_every_kind_of_fault_breaks_no_guarantee(tmp_path):
    # The long run holds recovery to 30 s. Here other tests may be taking the processors.
    trial = Trial(seed=1, faults=24, gap=0.4, folder=tmp_path, recovery_limit=120)
    try:
        await trial.run()
    finally:
        print(trial.replay())
    assert not trial.violations, trial.report()
    assert {fault.kind for fault in trial.struck} == KINDS.keys()

    for rule, forge in FORGERIES:
        forged = deepcopy(trial.evidence)
        forge(forged)
        assert list(rule(forged)), f"{rule.__name__} missed a forgery"
    assert {rule for rule, _ in FORGERIES} == set(checker.RULES)


def test_a_seed_fixes_the_plan():
    assert plan(7, 200, 1) == plan(7, 200, 1) != plan(8, 200, 1)


@pytest.mark.parametrize("guard", guards.GUARDS.values(), ids=guards.GUARDS)
def test_each_guard_is_still_where_its_removal_looks_for_it(guard):
    assert (ROOT / guard.file).read_text().count(guard.text) == 1
