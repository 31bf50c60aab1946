"""The routes come from the application itself. One that is not listed here must refuse a member."""

import re

from fastapi.routing import iter_route_contexts

from services.coordinator.app import routes
from tests.harness import TOKEN
from tests.pages.people import AS_BROWSER, add_member, bearer

OPEN = {"GET /healthz", "GET /readyz", "GET /sign-in", "POST /sign-in", "GET /static"}

# These show a member only what is theirs.
ANY_MEMBER = {
    "GET /",
    "GET /portfolios",
    "POST /sign-out",
    "GET /api/openapi.json",
    "GET /api/news/defaults",
    "GET /api/portfolios",
    "GET /api/runs",
    "GET /api/schedules",
}

# These name a portfolio, or a schedule or a run of one, and serve only its members.
ITS_MEMBERS = re.compile(
    r"""(?!DELETE\ /api/portfolios/\{portfolio_id\}$) \w+\ (/api)?/portfolios/\{portfolio_id\}.*
    | GET\ /runs/\{run_id\} | \w+\ /api/runs/\{run_id\}(/steps|/resume)?
    | \w+\ /api/schedules/\{schedule_id:path\}(/run|/stop|/steps/\{job\}/run)?""",
    re.VERBOSE,
)


def every_route():
    found = [
        f"{method} {route.path}"
        for route in iter_route_contexts(routes().routes)
        for method in (route.methods or {"GET"}) - {"HEAD"}
    ]
    # What deletes comes last, and the portfolio itself last of all.
    return sorted(found, key=lambda route: (route.startswith("DELETE"), -len(route)))


async def ask(client, route, headers, values):
    method, path = route.replace("/static", "/static/base.css").split()
    path = re.sub(r"\{(\w+)(:path)?\}", lambda found: str(values.get(found[1], 1)), path)
    return await client.request(
        method, path, headers=headers, params={"name": "ping"} if "chain" in path else {}
    )


async def belongings(system, name):
    portfolio = await system.portfolio(name)
    run = await system.run_now(f"news:{portfolio}")
    return {"portfolio_id": portfolio, "schedule_id": f"news:{portfolio}", "run_id": run["id"], "job": "news"}


def test_the_lists_name_only_routes_that_exist():
    assert set(every_route()) >= OPEN | ANY_MEMBER


async def test_every_route_as_nobody_a_member_and_the_owner(system, visitor):
    await system.start("coordinator")
    hidden, shared = await belongings(system, "Hidden fortune"), await belongings(system, "Shared")
    member = bearer((await add_member(system, shared["portfolio_id"]))["token"])

    for route in every_route():
        if route in OPEN:
            answer = await ask(visitor, route, {}, shared)
            assert answer.status_code == (401 if route == "POST /sign-in" else 200), route
            assert "problem" not in answer.headers["content-type"], route
            continue
        for nobody in ({}, bearer("not-a-token"), {"Cookie": "ebenezer_session=made-up"}):
            answer = await ask(visitor, route, nobody, shared)
            assert (answer.status_code, answer.json()["status"]) == (401, 401), route
        answer = await ask(visitor, route, AS_BROWSER, shared)
        assert (
            answer.status_code == 401 if " /api/" in route else answer.headers["location"][:8] == "/sign-in"
        )

        own, others = [await ask(visitor, route, member, values) for values in (shared, hidden)]
        assert "Hidden fortune" not in own.text + others.text, route
        if route in ANY_MEMBER:
            assert own.status_code < 400, route
        elif ITS_MEMBERS.fullmatch(route):
            assert others.status_code == 404, route
            assert re.match("there is no (portfolio|schedule|run) ", others.json()["detail"]), route
            assert own.status_code not in (401, 403, 500) and own.text != others.text, route
        else:
            assert own.status_code == 403, route

    for route in every_route():
        status = (await ask(visitor, route, bearer(TOKEN), hidden)).status_code
        if route.startswith("GET") and "/api/chains/" not in route:
            assert status in (200, 303), route
        elif route not in OPEN:
            assert status < 500 and status not in (401, 403), route


async def test_a_member_cannot_reach_what_belongs_to_the_instance(system, visitor):
    await system.start("coordinator")
    portfolio = await system.portfolio()
    run = await system.run_now("prices")
    visitor.headers.update(bearer((await add_member(system, portfolio))["token"]))

    assert (await visitor.post("/api/schedules/prices/stop")).status_code == 403
    assert (await visitor.get(f"/runs/{run['id']}")).status_code == 404
    assert (await visitor.get("/api/runs")).json()["items"] == []
    listed = (await visitor.get("/api/schedules")).json()["items"]
    assert {schedule["id"] for schedule in listed} == {f"news:{portfolio}", f"report:{portfolio}"}
    elsewhere = {"report": {"to": ["me@example.com"]}}
    assert (await visitor.patch(f"/api/portfolios/{portfolio}/settings", json=elsewhere)).status_code == 403
    settings = (await visitor.get(f"/portfolios/{portfolio}/settings")).text
    assert "Only the owner can change that" in settings and "/admin" not in settings
