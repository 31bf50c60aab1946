from urllib.parse import urljoin, urlsplit

from ebenezer.runtime.faults import Permanent
from services.coordinator import portfolios
from tests.harness import until
from tests.pages.people import AS_BROWSER, add_member, bearer, read_page, words
from tests.puppets import Puppets

MARKUP = """"'></textarea></title><x-ray onclick=go()>{{7*7}}"""

WHAT_STRANGERS_WROTE = """
    WITH story AS (
        INSERT INTO stories (isin, source, key, company, title, url, publisher, published_at, summary,
                             category)
        VALUES ('I', 'google', 'a', $1, $1, 'https://example.com/' || $1, $1, app_now(), $1, $1),
               ('I', 'google', 'b', $1, $1, '', $1, app_now(), $1, $1) RETURNING id
    ), verdict AS (
        INSERT INTO verdicts (story_id, rules, verdict, reason) SELECT id, '', 'signal', $1 FROM story
        RETURNING *
    ), feed AS (INSERT INTO news_feeds SELECT 1, array_agg(story_id), array_agg(id), app_now() FROM verdict),
    note AS (
        INSERT INTO notes SELECT 1, page, $1, app_now(), $1, $1, jsonb_build_object('a', $1),
            $1, app_now(), $1, $1
        FROM unnest(ARRAY['today', 'portfolio']) page
    ), source AS (
        INSERT INTO source_health (source, position, detail, checked_at, checked_by, failures, failing_since)
        VALUES ($1, 0, $1, app_now(), '', 1, app_now())
    ), copy AS (
        INSERT INTO deliveries (step_key, address, portfolio_id, run_id, status, detail, token)
        VALUES ('', $1, 1, 1, 'refused', $1, 0)
    ), link AS (INSERT INTO connections VALUES ('model', $1)),
    control AS (INSERT INTO scheduleControl (graphName, daysToAddOn) VALUES (left($1, 50), 1))
    INSERT INTO dead_letters (queue, reason, body) VALUES ($1, $1, $1)
"""


async def crawl(system, *starts):
    """Every page that links lead to."""
    pages, queue = {}, list(starts)
    while queue:
        if (path := queue.pop()) not in pages:
            page = pages[path] = await read_page(system.api, path)
            links = (urljoin(path, a.attributes["href"]).partition("#")[0] for a in page.css("a[href]"))
            queue += [link for link in links if not urlsplit(link).scheme and not link.startswith("/api/")]
    return pages


def texts(page, selector):
    return [words(node) for node in page.css(selector)]


async def test_markup_stays_text_on_every_page(system):
    puppets = Puppets()
    await system.start("coordinator", *puppets.jobs())
    api = f"/api/portfolios/{await system.portfolio(MARKUP)}"
    await add_member(system, 1, name=MARKUP)
    trade = {"date": "2026-01-05", "kind": "fund", "name": MARKUP, "quantity": 1, "price": 1}
    await system.call("POST", f"{api}/trades", json=trade)
    await system.call("POST", f"{api}/balances", json={"account": MARKUP, "date": "2026-01-05", "amount": 1})
    news = {"rules": MARKUP, "skip": [MARKUP]}
    await system.call("PATCH", f"{api}/settings", json={"benchmark": MARKUP, "news": news})
    call = {"url": "http://127.0.0.1:9/", "headers": {"X-Say": MARKUP}, "body": MARKUP}
    await system.call("PUT", "/api/chains/ping", json={"steps": [{"job": "http", "with": call}]})
    await system.db.execute(WHAT_STRANGERS_WROTE, MARKUP)
    puppets.plan("news", 1, Permanent(MARKUP))
    await system.run("news:1")
    await system.quiet()

    pages = await crawl(system, "/portfolios/1", "/portfolios?search=<x-ray>", f"{api}/report/preview")
    assert {"/admin/people/1", "/admin/chain?name=ping", "/portfolios/1/books?show=balances"} < pages.keys()
    for path, page in pages.items():
        assert page.css("x-ray, [onclick]") == [], path
        assert MARKUP in page.body.text(), path
    assert texts(pages["/portfolios/1"], "#note blockquote, .story > :is(a, span)") == [MARKUP] * 3

    upload = {"file": b"date,kind,symbol,side,quantity,price\n2026-01-05,share,A,buy,<x-ray>,1"}
    step = await system.api.post("/portfolios/1/imports", files=upload, data={"<x-ray>": MARKUP})
    refusal = await system.api.get("/admin/schedules/<x-ray>", headers=AS_BROWSER)
    for answer in (step, refusal):
        assert "&lt;x-ray&gt;" in answer.text and "<x-ray" not in answer.text


async def test_a_new_instance_says_what_to_do_next_and_that_it_is_a_demo(system):
    await system.start("coordinator", demo=True)
    assert "Name a portfolio" in words((await crawl(system, "/"))["/"].body)
    await system.portfolio()
    await system.db.execute(
        "INSERT INTO snapshots SELECT 1, app_now()::date - n, 0, 0, 0 FROM unnest('{1,2}'::int[]) n"
    )
    pages = await crawl(system, "/portfolios/1", "/portfolios/1/books", "/sign-in")
    for path, advice in {
        "/portfolios/1": "Add your trades",
        "/portfolios/1/holdings": "Import a file",
        "/portfolios/1/news": "press Fetch now",
        "/admin/health": "Press Run now",
        "/admin/people": "Add a member",
        "/admin/connections": "EBENEZER_SMTP_URL",
    }.items():
        assert advice in words(pages[path].css_first("main")), path
    for path, page in pages.items():
        assert words(page.css_first(".demo")).startswith("Demo."), path

    for odd in (
        "/portfolios?cursor=x",
        "/admin?search=%00",
        f"/runs/{2**63}",
        "/static/%00",
        "/admin/chain?name=/",
    ):
        answer = await system.api.get(odd, headers=AS_BROWSER)
        assert answer.status_code in (404, 422) and f"(error {answer.status_code})" in answer.text, odd


async def test_many_portfolios_come_a_page_at_a_time_with_failures_first(system):
    puppets = Puppets()
    await system.start("coordinator", *puppets.jobs())
    async with system.db.transaction() as db:
        for number in range(1, 41):
            await portfolios.create(db, f"Family {number}")
    puppets.plan("snapshot", 37, Permanent("no such coin"))
    run = await system.run("prices")

    timeline = await read_page(system.api, f"/runs/{run['id']}")
    assert texts(timeline, "#timeline h3") == ["Shared", "Family 37", *(f"Family {n}" for n in range(1, 25))]
    assert "Failed · no such coin" in words(timeline.css_first("#lane-37"))
    rest = await read_page(
        system.api, f"/runs/{run['id']}{timeline.css_first('.pager a').attributes['href']}"
    )
    assert texts(rest, "#timeline h3")[1:] == [f"Family {n}" for n in range(25, 41) if n != 37]
    found = await read_page(system.api, f"/runs/{run['id']}?search=LY 39")
    assert texts(found, "#timeline h3") == ["Shared", "Family 39"]

    board = await read_page(system.api, "/admin")
    assert texts(board, "[data-schedule=prices] .steps li")[2:] == [
        "!Net worth snapshot: Partly failed 39 of 40, 1 failed",
        "✓Ebenezer's notes: Succeeded 39 of 40",
    ]
    assert len(board.css("#theirs .schedule")) == 20
    found = await read_page(system.api, "/admin?search=family 40")
    assert texts(found, "#theirs h3") == ["News Family 40", "Email report Family 40"]


async def test_a_note_says_when_the_figures_have_moved_on(system):
    await system.start("coordinator")
    path = f"/api/portfolios/{await system.portfolio()}/balances"
    await system.db.execute(
        "INSERT INTO notes VALUES (1, 'today', 'You have ₹500.', app_now(), 'm', '', $1)",
        '{"net_worth": "₹500"}',
    )
    for amount, moved_on in ((500, False), (600, True)):
        await system.call("POST", path, json={"account": "Bank", "date": "2020-01-01", "amount": amount})
        note = words((await read_page(system.api, "/portfolios/1")).css_first("#note"))
        assert ("The figures have changed since" in note) == moved_on


async def test_a_catch_up_is_labelled_in_the_instances_zone(system):
    await system.set_time("2026-10-09T12:00-04:00")
    await system.start("coordinator", *Puppets().jobs(), tz="America/New_York")
    await system.run("prices")
    await system.set_time("2026-10-12T08:02-04:00")
    await system.start("clock", tz="America/New_York")

    async def caught_up():
        row = words((await read_page(system.api, "/admin")).css_first("[data-schedule=prices]"))
        return "Succeeded today" in row and row

    row = await until(caught_up)
    assert "Next today 18:45" in row and row.count("Missed 18:45 on 9 Oct; caught up at 08:0") == 1


async def test_runs_are_filtered_by_status_a_page_at_a_time_and_within_a_members_rights(system, db):
    await system.start("coordinator")
    mine = await system.portfolio()
    assert "No run has gone wrong" in words(
        (await read_page(system.api, "/admin/runs?show=unsuccessful")).body
    )
    await db.execute(
        """
        INSERT INTO runs (schedule_id, trigger, status, started_at, finished_at, unattended, plan, portfolios,
                          open_steps)
        SELECT schedule, 'manual', status, app_now(), app_now(), false, $3, '{}', 0
        FROM unnest($1::text[], $2::text[]) AS given (schedule, status)
        """,
        ["prices", "prices", f"news:{mine}", f"news:{mine}", "prices"],
        ["failed", "succeeded", "stopped", "succeeded", "partial"],
        '{"label": "Any", "steps": []}',
    )

    async def listed(query):
        found = await system.call("GET", f"/api/runs?{query}")
        return [run["id"] for run in found["items"]], found["next"]

    assert await listed("status=succeeded&status=failed") == ([4, 2, 1], None)
    first, cursor = await listed("schedule=prices&status=failed&status=partial&limit=1")
    assert first == [5]
    assert await listed(f"schedule=prices&status=failed&status=partial&cursor={cursor}") == ([1], None)
    assert (await system.api.get("/api/runs?status=broken")).status_code == 422
    for path, shown in (("/admin/runs", [5, 3, 1]), ("/admin/schedules/prices", [5, 1])):
        page = await read_page(system.api, f"{path}?show=unsuccessful")
        assert [row.attributes["id"] for row in page.css("tbody tr")] == [f"run-{run}" for run in shown]

    member = await add_member(system, mine)
    theirs = await system.api.get("/api/runs?status=failed&status=stopped", headers=bearer(member["token"]))
    assert [run["id"] for run in theirs.json()["items"]] == [3]


async def test_the_schedules_page_says_when_no_clock_is_running(system):
    async def warned():
        return bool((await read_page(system.api, "/admin")).css("#no-clock"))

    async def at_ease():
        return not await warned()

    await system.start("coordinator")
    assert await warned()
    await system.start("clock")
    await until(at_ease)
