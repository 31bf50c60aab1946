import asyncio
from datetime import date

import pytest
import trustme

from ebenezer.runtime.faults import CannotStart, Passing, Permanent
from ebenezer.runtime.settings import Settings
from services.reports.postbox import Postbox
from tests.desk.office import SHARES, buy, holder, only_step
from tests.desk.post import post_office
from tests.harness import until

ASHA, RAVI, MEERA = "asha@example.com", "ravi@example.com", "meera@example.com"


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return authority


@pytest.fixture
async def post(authority):
    async with post_office(authority) as server:
        yield server


async def reader(system, *addresses, name="Mine"):
    return await holder(system, SHARES[:1], name, report={"to": list(addresses)})


async def statuses(system, portfolio):
    deliveries = await system.get(f"/api/portfolios/{portfolio}/report/deliveries")
    return {delivery["address"]: delivery["status"] for delivery in deliveries["items"]}


async def resume(system, run):
    return await system.finished(await system.call("POST", f"/api/runs/{run['id']}/resume", 202))


async def test_the_report_arrives_over_tls_and_money_put_in_is_not_gain(office, world, post):
    await office.start("coordinator", "news", "notes", "reports", **world.options, **post.options)
    name = "<b>Rao</b> =?utf-8?q?=0ABcc:_x@evil.example?="
    portfolio = await reader(office, ASHA, RAVI, name=name)
    await buy(office.db, [portfolio], SHARES[:1], 1000, 110, date(2026, 8, 18))
    world.headlines = [
        "<i>Wins</i>: it wins its largest order yet, to be met over three years",
        "Is a puzzle",
    ]
    await office.run(f"news:{portfolio}")

    step = await only_step(office, await office.run(f"report:{portfolio}"))
    assert (step["status"], step["message"]) == ("succeeded", "Sent to 2 addresses")
    assert (post.copies(), post.logins) == ([ASHA, RAVI], [("clerk", True)])
    ((_, letter),) = post.letters
    assert letter["Subject"] == f"{name}, 19 Aug 2026: ₹12.10 lakh, up ₹1,00,000"
    assert (letter["Bcc"], letter["From"]) == (None, "Ebenezer <books@example.com>")
    assert letter["Message-ID"] and letter["Date"]
    text, html = (letter.get_body((kind,)).get_content() for kind in ("plain", "html"))
    for body in (text, html):
        for part in ("₹12,10,000", "+₹1,00,000", "Your net worth stands", "largest order", "1 day old"):
            assert part in body
        assert "puzzle" not in body
        assert "failing" not in body.lower()
    assert "<i>" not in html and "<b>Rao" not in html

    preview = await office.api.get(f"/api/portfolios/{portfolio}/report/preview")
    assert preview.text.split() == html.split()
    assert "default-src 'none'" in preview.headers["content-security-policy"]

    await office.run(f"report:{portfolio}")
    assert post.letters[1][1]["Message-ID"] != letter["Message-ID"]
    assert (await office.run("test-mail"))["status"] == "succeeded"
    assert post.letters[2][0] == ["books@example.com"]


async def test_with_no_server_the_step_is_skipped_and_the_preview_says_how_old_it_is(office):
    await office.start("coordinator", "reports")
    portfolio = await reader(office, ASHA)
    assert (await only_step(office, await office.run(f"report:{portfolio}")))["status"] == "skipped"
    await office.pass_time(days=6)
    preview = await office.api.get(f"/api/portfolios/{portfolio}/report/preview")
    assert "These figures are 7 days old" in preview.text

    empty = await office.api.get(f"/api/portfolios/{await office.portfolio('New')}/report/preview")
    assert "nothing in this portfolio" in empty.text
    assert "<h2" not in empty.text


async def test_a_refused_address_is_named_and_one_put_off_is_tried_alone(office, post):
    await office.start("coordinator", "reports", **post.options)
    portfolio = await reader(office, ASHA, RAVI, MEERA)
    post.to_recipient = {RAVI: ["550 No such user"], MEERA: ["451 Try later"]}
    step = await only_step(office, await office.run(f"report:{portfolio}"))
    assert step["message"] == f"{RAVI} was refused (550 No such user). Sent to 2 others"
    assert (step["attempts"], post.copies()) == (2, [ASHA, MEERA])
    assert post.letters[0][1]["Message-ID"] == post.letters[1][1]["Message-ID"]
    assert await statuses(office, portfolio) == {ASHA: "sent", RAVI: "refused", MEERA: "sent"}

    post.letters.clear()
    post.to_recipient, post.to_body = {MEERA: ["451 Try later"] * 3}, ["452 Disk full"]
    run = await office.run(f"report:{portfolio}")
    assert (run["status"], post.copies()) == ("failed", [ASHA, RAVI])
    assert (await resume(office, run))["status"] == "succeeded"
    assert post.copies() == [ASHA, MEERA, RAVI]


async def test_a_server_that_takes_the_body_and_goes_silent_gets_no_second(office, post):
    await office.start("coordinator", "reports", smtp_seconds=1.5, **post.options)
    portfolio = await reader(office, ASHA, RAVI)
    post.pause_at = "body"
    run = await office.run(f"report:{portfolio}")
    assert f"Delivery to {ASHA} is unknown" in (await only_step(office, run))["message"]
    await resume(office, run)
    assert post.copies() == [ASHA, RAVI]
    assert await statuses(office, portfolio) == {ASHA: "unknown", RAVI: "unknown"}


async def test_a_frozen_or_killed_worker_never_causes_a_second_copy(office, post):
    await office.start("coordinator", claim_seconds=2)
    portfolio = await reader(office, ASHA)
    worker = await office.spawn("reports", claim_seconds=2, **post.options)

    post.pause_at = "recipient"
    run = await office.run_now(f"report:{portfolio}")
    await asyncio.wait_for(post.paused.wait(), 40)
    worker.freeze()
    post.go_on.set()
    assert (await office.finished(run))["status"] == "interrupted"
    resumed = await office.call("POST", f"/api/runs/{run['id']}/resume", 202)
    worker.thaw()
    assert (await office.finished(resumed))["status"] == "succeeded"
    assert post.copies() == [ASHA]

    post.paused.clear(), post.go_on.clear()
    post.pause_at = "body"
    run = await office.run_now(f"report:{portfolio}")
    await asyncio.wait_for(post.paused.wait(), 40)
    worker.kill()
    assert (await office.finished(run))["status"] == "interrupted"
    await office.start("reports", **post.options)
    assert "is unknown" in (await only_step(office, await resume(office, run)))["message"]
    assert post.copies() == [ASHA, ASHA]


async def test_a_stop_while_the_body_is_out_leaves_it_unknown(office, post):
    await office.start("coordinator", "reports", **post.options)
    portfolio = await reader(office, ASHA)
    post.pause_at = "body"
    run = await office.run_now(f"report:{portfolio}")
    await until(post.paused.is_set)
    await office.call("POST", f"/api/schedules/report:{portfolio}/stop")
    await resume(office, await office.finished(run))
    assert (post.copies(), await statuses(office, portfolio)) == ([ASHA], {ASHA: "unknown"})


async def log_in(options):
    async with Postbox.named_in(Settings(_env_file=None, **options)).session():
        pass


async def test_the_password_is_sent_only_over_trusted_tls(authority):
    async with post_office(authority, tls=None) as plain, post_office(trustme.CA()) as stranger:
        with pytest.raises(Permanent, match="does not offer TLS"):
            await log_in(plain.options)
        with pytest.raises(Permanent, match="not trusted"):
            await log_in(stranger.options)
        assert plain.logins == stranger.logins == []
    async with post_office(authority, tls="at once") as secure:
        await log_in(secure.options)
        assert secure.logins == [("clerk", True)]
        with pytest.raises(Permanent, match="refused the user or password"):
            await log_in(secure.options | {"smtp_url": secure.options["smtp_url"].replace("open", "shut")})
    with pytest.raises(Passing, match="could not be reached"):
        await log_in(secure.options)


@pytest.mark.parametrize(
    ("url", "sender", "named"),
    [
        ("smtp://me:se/cret@mail.example:587", "me@example.com", "%2F"),
        ("smtp://me:12#cret@mail.example:587", "me@example.com", "%23"),
        ("smtp://mail.example:587", None, "EBENEZER_MAIL_FROM"),
        ("smtp://mail.example:587", "Ebenezer", "EBENEZER_MAIL_FROM"),
    ],
)
def test_bad_mail_settings_say_what_to_fix_and_hide_the_password(url, sender, named):
    with pytest.raises(CannotStart, match=named) as raised:
        Postbox.named_in(Settings(_env_file=None, smtp_url=url, mail_from=sender))
    assert "cret" not in str(raised.value)
