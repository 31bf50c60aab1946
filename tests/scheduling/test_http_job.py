import asyncio
import json

from tests.harness import until
from tests.sources.stub import answering, reply


def call(url, **options):
    return {"job": "http", "with": {"url": url, **options}}


async def test_it_sends_the_method_headers_and_body_and_keeps_no_cookie(stage):
    await stage.open("coordinator webhooks")
    async with answering(reply(status=204, set_cookie="who=first")) as hook:
        chain = await stage.chain(
            "mine",
            call(f"{hook.url}/a?b=c", method="post", headers={"X-Why": "test"}, body={"₹": [1]}),
            call(hook.url, method="PUT", body="plain ₹"),
            call(hook.url),
        )
        assert (await stage.run(chain))["status"] == "succeeded"
    first, second, third = hook.asked
    assert (first.method, first.path, first.query, first.headers["x-why"]) == (
        "POST",
        "/a",
        {"b": "c"},
        "test",
    )
    assert (json.loads(first.body), first.headers["content-type"]) == ({"₹": [1]}, "application/json")
    assert (second.method, second.body.decode()) == ("PUT", "plain ₹")
    assert (third.method, third.body, third.headers.get("cookie")) == ("GET", b"", None)


async def test_its_key_is_the_same_across_attempts_and_resumes_and_new_for_each_step_and_run(stage):
    await stage.open("coordinator webhooks")
    async with answering(reply(status=503), reply(status=404), reply()) as hook:
        chain = await stage.chain("mine", call(hook.url), call(hook.url))
        await stage.finished(await stage.resume(await stage.run(chain)))
        await stage.run(chain)
    keys = [request.headers["idempotency-key"] for request in hook.asked]
    assert [keys.index(key) for key in keys] == [0, 0, 0, 3, 4, 5]


async def test_only_a_passing_fault_is_tried_again(stage):
    async def silence(_):
        await asyncio.Event().wait()

    await stage.open("coordinator webhooks")
    for answer, options, attempts, told in [
        (reply(status=500), {}, 3, "answered 500"),
        (reply(status=429), {}, 3, "answered 429"),
        (reply(status=401), {}, 1, "answered 401"),
        (reply(status=302, location="/elsewhere"), {}, 1, "answered 302"),
        (silence, {"timeout_seconds": 0.05}, 3, "did not answer within 0.05 s"),
        (b"not HTTP\r\n\r\n", {}, 3, "could not be reached"),
    ]:
        async with answering(answer) as hook:
            [step] = await stage.steps(await stage.run(await stage.chain("mine", call(hook.url, **options))))
        assert (step["status"], step["attempts"]) == ("failed", attempts)
        assert told in step["message"]

    async with answering(reply(status=429, retry_after=120)) as hook:
        await stage.run_now(await stage.chain("mine", call(hook.url)))
        assert (
            await stage.true(
                "SELECT extract(epoch FROM not_before - started_at) FROM steps WHERE phase = 'waiting'"
            )
            >= 120
        )


async def test_different_chains_call_side_by_side(stage):
    async def once_both_have_asked(writer):
        await until(lambda: len(hook.asked) == 2)
        writer.write(reply())

    await stage.open("coordinator webhooks")
    async with answering(once_both_have_asked) as hook:
        runs = [await stage.run_now(await stage.chain(name, call(hook.url))) for name in "ab"]
        assert [(await stage.finished(run))["status"] for run in runs] == ["succeeded"] * 2
    assert len(hook.asked) == 2


async def test_a_secret_is_sent_but_never_stored_shown_or_logged(stage):
    secret = "a-very-secret-value"
    await stage.open("coordinator")
    worker = await stage.spawn("webhooks", env={"EBENEZER_SECRET_HOOK": secret})

    async def run(url, name="EBENEZER_SECRET_HOOK"):
        step = call(f"{url}/${{{name}}}", headers={"Authorization": f"Bearer ${{{name}}}"})
        return await stage.run(await stage.chain("mine", step))

    async with answering(reply(), f"{secret}\r\n\r\n".encode()) as hook:
        assert (await run(hook.url))["status"] == "succeeded"
        assert (hook.asked[0].path, hook.asked[0].headers["authorization"]) == (
            f"/{secret}",
            f"Bearer {secret}",
        )
        assert "***" in (await run(hook.url))["summary"]  # The server's garbled answer held it.
        assert "EBENEZER_SECRET_OTHER is not set" in (await run(hook.url, "EBENEZER_SECRET_OTHER"))["summary"]

    for table in ("chains", "runs", "steps", "run_alerts"):
        assert secret not in str([row[0] for row in await stage.db.fetch(f"SELECT t::text FROM {table} t")])
    log = worker.log.read_text()
    assert "step.failed" in log
    assert secret not in log
    assert stage.options["broker_url"] not in log
