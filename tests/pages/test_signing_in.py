from tests.harness import TOKEN
from tests.pages.people import AS_BROWSER, add_member, bearer, read_page, sign_in, words


async def status(visitor, headers, path="/api/portfolios"):
    return (await visitor.get(path, headers=headers)).status_code


async def test_a_link_or_the_form_signs_in_and_leads_only_to_this_site(system, visitor):
    await system.start("coordinator")
    turned_away = await visitor.get("/admin/health", headers=AS_BROWSER)
    assert turned_away.headers["location"] == "/sign-in?next=/admin/health"

    answer = await visitor.get("/sign-in", params={"token": TOKEN, "next": "/admin/health"})
    assert answer.headers["location"] == "/admin/health"
    cookie = answer.headers["set-cookie"]
    assert (
        "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie and TOKEN not in cookie
    )
    assert await status(visitor, {}) == 200

    for elsewhere in ("https://example.com", "//example.com", "/\\example.com", "/\t/example.com"):
        pasted = {"token": f" {system.url}/sign-in?token={TOKEN}\n", "next": elsewhere}
        assert (await visitor.post("/sign-in", data=pasted)).headers["location"] == "/"
    assert await system.db.fetchval("SELECT count(*) FROM sessions") == 1


async def test_the_cookie_needs_tls_where_the_public_address_has_it(system, visitor):
    await system.start("coordinator", public_url="https://money.example.com")
    answer = await visitor.get("/sign-in", params={"token": TOKEN}, headers={"Host": "money.example.com"})
    assert "Secure" in answer.headers["set-cookie"]
    assert (await add_member(system))["link"].startswith("https://money.example.com/sign-in?token=")


async def test_a_cookie_alone_changes_nothing(system, visitor):
    await system.start("coordinator")
    mine, another = await sign_in(visitor, TOKEN), await sign_in(visitor, TOKEN)

    for forged in ({"Cookie": mine["Cookie"]}, mine | {"X-CSRF-Token": another["X-CSRF-Token"]}):
        for path in ("/api/portfolios", "/api/schedules/prices/run", "/sign-out"):
            assert (await visitor.post(path, json={"name": "Forged"}, headers=forged)).status_code == 403
    assert (await visitor.post("/api/portfolios", json={"name": "Real"}, headers=mine)).status_code == 201
    assert [one["name"] for one in (await system.get("/api/portfolios"))["items"]] == ["Real"]


async def test_a_session_ends_on_signing_out_and_with_age(system, visitor):
    await system.start("coordinator")
    first, second, third = [await sign_in(visitor, TOKEN) for _ in range(3)]
    members = await sign_in(visitor, (await add_member(system))["token"])

    await visitor.post("/sign-out", headers=first)
    assert [await status(visitor, session) for session in (first, second)] == [401, 200]
    await visitor.post("/sign-out?everywhere=true", headers=second)
    assert [await status(visitor, session) for session in (second, third, members)] == [401, 401, 200]
    await system.pass_time(days=29)
    assert await status(visitor, members) == 200
    await system.pass_time(days=1, seconds=1)
    assert await status(visitor, members) == 401


async def test_a_new_owner_token_ends_only_the_owners_sessions(system, visitor):
    coordinator = await system.start("coordinator")
    owners, members = (
        await sign_in(visitor, TOKEN),
        await sign_in(visitor, (await add_member(system))["token"]),
    )
    await coordinator.stop()
    await system.start("coordinator", owner_token="a-newer-owner-token")
    assert [await status(visitor, who) for who in (owners, bearer(TOKEN), members)] == [401, 401, 200]


async def test_changes_to_a_member_hold_at_once(system, visitor):
    await system.start("coordinator")
    first, second = await system.portfolio("First"), await system.portfolio("Second")
    member = await add_member(system, first)
    path, session = f"/api/members/{member['id']}", await sign_in(visitor, member["token"])

    assert (await system.call("PATCH", path, json={"portfolios": [second]}))["name"] == "Meera"
    assert [await status(visitor, session, f"/portfolios/{one}") for one in (first, second)] == [404, 200]
    remembering_first = {"Cookie": f"{session['Cookie']}; ebenezer_portfolio={first}"}
    assert (await visitor.get("/", headers=remembering_first)).headers["location"] == f"/portfolios/{second}"
    refused = await system.call("PATCH", path, 422, json={"name": "Mira", "portfolios": [first, 99]})
    assert refused["detail"] == "portfolios: there is no portfolio 99"
    [listed] = (await system.get("/api/members"))["items"]
    assert (listed["name"], listed["portfolios"], "token" in listed) == ("Meera", [second], False)

    token = (await system.call("POST", f"{path}/token", 201))["token"]
    assert [await status(visitor, who) for who in (session, bearer(member["token"]))] == [401, 401]
    session = await sign_in(visitor, token)
    stored = await system.db.fetchval(
        "SELECT m::text || s::text FROM members m, sessions s ORDER BY expires_at DESC"
    )
    for secret in (token, session["Cookie"].partition("=")[2]):
        assert secret not in stored and secret.encode().hex() not in stored

    await system.call("DELETE", f"/api/portfolios/{second}")
    assert "No portfolio is shared with you" in words((await read_page(visitor, "/", headers=session)).body)
    await system.call("DELETE", path, 204)
    assert [await status(visitor, who) for who in (session, bearer(token))] == [401, 401]


async def test_wrong_tokens_are_limited_and_a_right_one_still_works(system, visitor):
    await system.start("coordinator")
    answers = []
    while len(answers) < 100 and (not answers or answers[-1].status_code == 401):
        answers.append(await visitor.post("/sign-in", data={"token": f"wrong-\0-{len(answers)}"}))
    assert len(answers) > 10 and answers[-1].status_code == 429
    assert "10 a minute" in answers[-1].text and answers[-1].headers["retry-after"] == "6"
    assert (await visitor.post("/sign-in", data={"token": TOKEN})).status_code == 303


async def test_a_stranger_is_refused_before_the_body_is_read_and_with_safe_headers(system, visitor):
    await system.start("coordinator")
    refused = await visitor.post(
        "/api/portfolios", content=b"{", headers={"Content-Type": "application/json"}
    )
    assert refused.status_code == 401
    for answer in (refused, await visitor.get("/sign-in"), await system.api.get("/admin")):
        policy = answer.headers["content-security-policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert answer.headers["cache-control"] == "no-store"
        assert answer.headers["referrer-policy"] == "no-referrer"
