"""What the step runner does for every job."""

import asyncio
import threading

import aio_pika
import pytest

from contracts.topology import EXCHANGE
from ebenezer.runtime.faults import CannotStart
from ebenezer.runtime.jobs import Passing, Permanent, Skipped, group_job, job
from ebenezer.runtime.recorder import pause_after
from tests.harness import TOKEN, until
from tests.scheduling.stage import on_time


async def test_an_error_in_a_group_stays_with_its_portfolio(stage):
    groups = []

    @group_job("snapshot")
    async def snapshot(group):
        groups.append(group.portfolio_ids)
        if raises in group.portfolio_ids:
            raise ZeroDivisionError("by zero")
        return {fails: Permanent("no"), skips: Skipped("nothing to do")}

    await stage.open("coordinator", snapshot)
    everyone = fine, raises, fails, skips = await stage.portfolios("Fine", "Raises", "Fails", "Skips")
    run = await stage.run("prices", "snapshot")
    assert sorted(groups[0]) == everyone
    assert {portfolio: status for (_, portfolio), status in (await stage.statuses(run)).items()} == {
        fine: "succeeded",
        raises: "failed",
        fails: "failed",
        skips: "skipped",
    }


async def test_stopping_one_run_of_a_shared_group_spares_the_other(stage):
    groups, gate = [], asyncio.Event()

    @group_job("news")
    async def news(group):
        groups.append(sorted(group.portfolio_ids))
        await gate.wait()

    await stage.open("clock coordinator notes", news)
    a, b = await stage.portfolios("A", "B")
    await stage.reach("18 18:30")
    assert await until(lambda: groups) == [[a, b]]
    stopped = await stage.stop(f"news:{a}")
    await stage.step_becomes(stopped, "news", a, "stopped")
    gate.set()
    assert await stage.history(f"news:{b}") == [on_time("18 18:30")]
    assert groups == [[a, b], [b]]


async def test_what_a_step_saves_commits_once_with_its_result_or_not_at_all(stage):
    @job("snapshot")
    async def snapshot(step):
        step.save("INSERT INTO effects VALUES ($1, $2)", step.portfolio_id, step.attempt)
        if step.portfolio_id == retried and step.attempt == 1:
            raise Passing("again")
        if step.portfolio_id == fails:
            raise Permanent("no")
        if step.portfolio_id == refused:
            step.save("INSERT INTO effects VALUES (NULL, NULL)")

    await stage.db.execute("CREATE TABLE effects (portfolio bigint NOT NULL, attempt int)")
    await stage.open("coordinator", snapshot)
    fine, retried, fails, refused = await stage.portfolios("Fine", "Retried", "Fails", "Refused")
    run = await stage.run("prices", "snapshot")
    assert sorted(map(tuple, await stage.db.fetch("SELECT * FROM effects"))) == [(fine, 1), (retried, 2)]
    assert (await stage.statuses(run))["snapshot", refused] == "failed"


async def test_a_plain_function_runs_in_a_thread_and_keeps_its_turn_until_it_returns(stage):
    began, returns = [], threading.Event()

    @job("plain")
    def plain(step):
        began.append(step.run_id)
        assert returns.wait(60)
        step.save("INSERT INTO effects VALUES ($1)", step.run_id)

    await stage.db.execute("CREATE TABLE effects (run bigint)")
    await stage.open("coordinator health", plain)
    chain = await stage.chain("mine", "plain")
    stopped = await stage.run_now(chain)
    await until(lambda: began)
    await stage.stop(chain)
    later = await stage.run_now(chain)
    await stage.run("health")
    assert await stage.statuses(later) == {("plain", 0): "waiting"}
    returns.set()
    assert (await stage.finished(later))["status"] == "succeeded"
    assert await stage.status(stopped) == "stopped"
    assert await stage.db.fetchval("SELECT count(*) FROM effects WHERE run = $1", later["id"]) == 1


async def test_a_steps_message_is_short_storable_and_holds_no_secret(stage, puppets):
    await stage.open("coordinator health")
    puppets.plan("health", 0, RuntimeError(f"{stage.options['database_url']} {TOKEN} \0\ud800" + "x" * 5000))
    [step] = await stage.steps(await stage.run("health"))
    assert step["message"].startswith("RuntimeError: *** *** ")
    assert len(step["message"]) <= 1000


async def test_an_unreadable_message_goes_to_dead_letters_and_holds_up_nothing(stage):
    await stage.open("coordinator health")
    unreadable = {
        "schedule.due": b"\xff\0 not JSON",
        "step.completed": b'{"type": "step.completed", "version": 2, "steps": []}',
        "step.run.health": b'{"type": "run.finished", "runs": []}',
    }
    with_a_new_field = b'{"type": "step.failed", "steps": [], "colour": "red"}'
    async with await aio_pika.connect(stage.options["broker_url"]) as connection:
        exchange = await (await connection.channel()).get_exchange(EXCHANGE)
        for key, body in {"step.failed": with_a_new_field, **unreadable}.items():
            await exchange.publish(aio_pika.Message(body, delivery_mode=2), key)
    assert (await stage.run("health"))["status"] == "succeeded"
    await stage.true("SELECT count(*) >= 3 FROM dead_letters")
    letters = (await stage.get("/api/dead-letters"))["items"]
    assert sorted(letter["queue"] for letter in letters) == [
        "ebenezer.dues",
        "ebenezer.results",
        "ebenezer.step.health",
    ]
    assert all(letter["reason"] and letter["body"] for letter in letters)


async def test_a_service_refuses_a_newer_schema(stage):
    await stage.db.execute("INSERT INTO schema_migrations (version) VALUES (9999)")
    with pytest.raises(CannotStart, match="schema version 9999"):
        await stage.open("clock")


@pytest.mark.parametrize(
    ("recorded", "still_held", "pauses"),
    [(1, 0, False), (1, 100, False), (500, 1500, False), (7, 1500, True)],
)
def test_results_are_paced_only_when_they_trickle_from_a_crowd(recorded, still_held, pauses):
    assert bool(pause_after(recorded, still_held)) is pauses
