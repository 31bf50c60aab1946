"""Impossible input is refused by name, with what is allowed, and changes nothing."""

import json

HEALTH = [{"job": "health"}]


def chain(**fields):
    return "PUT", "/api/chains/mine", {"steps": HEALTH} | fields


def http(**options):
    return chain(steps=[{"job": "http", "with": {"url": "http://127.0.0.1:9/"} | options}])


def settings(**patch):
    return "PATCH", "/api/settings", patch


def own_settings(**patch):
    return "PATCH", "/api/portfolios/1/settings", patch


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


REFUSED = [
    (settings(prices_at="24:00"), "'24:00'", "00:00 to 23:59"),
    (settings(prices_at="6.45pm"), "'6.45pm'", "HH:MM"),
    (settings(prices_at="19:00", health_at=None), "null", "HH:MM"),
    (settings(health_at=900), "900", "HH:MM"),
    (settings(time_zone="UTC"), "'UTC'", "TZ"),
    (settings(price_at="19:00"), "'price_at'", "prices_at, late_prices_at"),
    (own_settings(report={"days": ["funday"]}), "'funday'", "'mon'"),
    (own_settings(report={"days": []}), "[]", "at least 1"),
    (own_settings(report={"to": ["nobody"]}), "'nobody'", "you@example.com"),
    (own_settings(news={"times": ["07:60"]}), "'07:60'", "HH:MM"),
    (own_settings(news={"rules": "a\0b"}), "rules", "NUL"),
    (own_settings(benchmark="\ud800"), "benchmark", "string"),
    (chain(cron="61 * * * *"), "'61 * * * *'", "minute (0-59)"),
    (chain(cron="0 0 31 2 *"), "'0 0 31 2 *'", "day of month"),
    (chain(cron="* * * * *", times=["09:00"]), "cron", "not both"),
    (chain(days=["mon"]), "days", "needs `times`"),
    (chain(steps=[]), "[]", "at least 1"),
    (chain(steps=HEALTH * 51), "steps", "at most 50"),
    (chain(steps=[{"job": "price"}]), "'price'", "prices, report, snapshot"),
    (chain(steps=[{"job": "health", "with": {"a": 1}}]), "'health'", "takes none"),
    (chain(steps=[{"job": "http"}]), "url", "required"),
    (("PUT", "/api/chains/my chain", {"steps": HEALTH}), "'my chain'", "letters, digits"),
    (http(url="ftp://127.0.0.1/"), "'ftp://127.0.0.1/'", "https://"),
    (http(url="http://127.0.0.1:99999/"), "99999", "https://"),
    (http(url="http://[::1/"), "[::1", "https://"),
    (http(url="http://me:hunter2@127.0.0.1/"), "password", "EBENEZER_SECRET_"),
    (http(method="FETCH"), "'FETCH'", "'POST'"),
    (http(timeout=5), "'timeout'", "timeout_seconds"),
    (http(timeout_seconds=0), "0", "greater than 0"),
    (http(headers={"Authorization": "Bearer hunter2"}), "'Authorization'", "EBENEZER_SECRET_"),
    (http(headers={"X-Why": "a\r\nb: c"}), "'X-Why'", "one line"),
    (http(body="x" * 16_000), "bytes", "16,000"),
    (http(body=nested(220)), "deep", "20"),
    (http(body="\ud800"), "with", "surrogate"),
    (http(body="\0"), "with", "NUL"),
    (http(body=float("nan")), "with", "NaN"),
    (
        ("POST", "/api/schedules/prices/steps/coins/run", None),
        "'coins'",
        "prices, benchmark, snapshot, notes",
    ),
]


async def test_an_impossible_value_gets_a_422_that_names_it_and_what_is_allowed(stage):
    await stage.open("coordinator")
    await stage.portfolio()
    before = await stage.get("/api/schedules")
    wrong = []
    for (method, path, body), *told in REFUSED:
        headers = {"Content-Type": "application/json"}
        answer = await stage.api.request(method, path, content=json.dumps(body), headers=headers)
        detail = answer.json().get("detail", "")
        if answer.status_code != 422 or not all(part in detail for part in told) or "hunter2" in detail:
            wrong.append((told, answer.status_code, detail))
    assert not wrong, "\n".join(map(str, wrong))
    assert await stage.get("/api/schedules") == before


async def test_what_does_not_exist_is_a_problem_and_never_a_fault(stage):
    await stage.open("coordinator")
    for method, path, status in [
        ("GET", "/api/schedules/nothing", 404),
        ("POST", "/api/schedules/news:7/run", 404),
        ("POST", "/api/schedules/prices/reset", 409),
        ("GET", "/api/schedules/a%00b", 422),
        ("GET", "/api/runs/7", 404),
        ("GET", f"/api/runs/{2**70}", 422),
        ("GET", "/api/schedules?limit=1001", 422),
        ("GET", "/api/schedules?cursor=nonsense", 422),
        ("DELETE", "/api/chains/nothing", 404),
        ("GET", "/api/portfolios/7/settings", 404),
    ]:
        answer = await stage.api.request(method, path)
        assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json"), (
            path
        )


async def test_a_body_past_its_limit_is_refused_whether_or_not_it_says_its_length(stage):
    async def in_pieces():
        for _ in range(17):
            yield b" " * 2**16

    await stage.open("coordinator")
    for body in (b" " * (2**20 + 1), in_pieces()):
        problem = await stage.call("PUT", "/api/chains/mine", 413, content=body)
        assert "1 MB" in problem["detail"]
    deep = await stage.api.put(
        "/api/chains/mine", content="[" * 100_000, headers={"Content-Type": "application/json"}
    )
    assert deep.is_client_error


async def test_a_misspelt_index_is_refused_with_the_nearest_names(system):
    await system.start("coordinator")
    await system.db.execute("INSERT INTO index_levels VALUES ('NIFTY BANK', '2026-08-18', 56000)")
    path = f"/api/portfolios/{await system.portfolio()}/settings"
    refusal = await system.call("PATCH", path, 422, json={"benchmark": "Nifty Bnak"})
    assert refusal["detail"] == "benchmark: there is no index 'Nifty Bnak'; the nearest are NIFTY BANK"
    assert (await system.call("PATCH", path, json={"benchmark": "Nifty Bank"}))["benchmark"] == "Nifty Bank"
