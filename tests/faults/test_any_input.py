"""Schemathesis over every operation of the API. Only the coordinator runs, so no chain can call anything."""

import asyncio
import os
from collections import defaultdict

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from tests.chaos import workload
from tests.harness import TOKEN

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
# Left to chance, almost every request would name something that does not exist.
REAL = {
    "portfolio_id": 1,
    "run_id": 1,
    "import_id": 1,
    "trade_id": 1,
    "member_id": 1,
    "schedule_id": "prices",
    "job": "snapshot",
    "name": "mine",
}


def fuzz(url, description):
    """The statuses that each operation answered with, and each request that got a 5xx."""
    statuses, failures = defaultdict(list), []
    operations = [result.ok() for result in schemathesis.openapi.from_dict(description).get_all_operations()]
    operations.sort(
        key=lambda o: (o.method.upper() == "DELETE", -len(o.path))
    )  # What deletes most goes last.

    def send(case):
        response = case.call(base_url=url, session=session, headers={"Authorization": f"Bearer {TOKEN}"})
        statuses[case.operation.label].append(response.status_code)
        if response.status_code >= 500:
            failures.append(
                f"{response.request.method} {response.request.url} {response.request.body!r:.500}"
            )

    with requests.Session() as session:
        session.trust_env = False
        for operation in operations:
            for mode in schemathesis.GenerationMode:

                @settings(
                    max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
                )
                @given(operation.as_strategy(generation_mode=mode), st.integers(0, 3))
                def attempt(case, unreal):
                    if unreal < 3:
                        case.path_parameters = {k: REAL.get(k, v) for k, v in case.path_parameters.items()}
                    send(case)

                try:
                    attempt()
                except Unsatisfiable:  # It takes nothing that could be wrong.
                    assert mode is schemathesis.GenerationMode.NEGATIVE
    return statuses, failures


@pytest.mark.timeout(180 + EXAMPLES * 20)
async def test_no_request_gets_a_server_error(system):
    await workload.add_books(system.db, 1)
    await system.start("coordinator")
    await system.call("POST", "/api/portfolios/1/imports", files=workload.late_file(1))
    await system.call("POST", "/api/members", json={"name": "Asha", "portfolios": [1]})
    await system.call("PUT", "/api/chains/mine", json={"steps": [{"job": "health"}]})
    await system.run_now("prices")
    description = await system.get("/api/openapi.json")

    statuses, failures = await asyncio.to_thread(fuzz, system.url, description)

    print(f"{sum(map(len, statuses.values())):,} requests to {len(statuses)} operations")
    assert not failures
    assert len(statuses) == sum(map(len, description["paths"].values()))
    never_served = [label for label, seen in statuses.items() if min(seen) >= 400]
    assert len(never_served) < len(statuses) / 4, never_served
