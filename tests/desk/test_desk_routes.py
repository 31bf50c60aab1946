from services.coordinator.api.paging import cursor_for


async def test_a_member_sees_only_their_own_and_no_cursor_breaks_a_list(office):
    await office.start("coordinator")
    own, other = await office.portfolio("Own"), await office.portfolio("Other")
    member = await office.call("POST", "/api/members", 201, json={"name": "Ravi", "portfolios": [own]})
    headers = {"Authorization": f"Bearer {member['token']}"}
    lists = ("news", "notes", "notes/refused", "report/deliveries")
    for part in (*lists, "report/preview"):
        assert (await office.api.get(f"/api/portfolios/{own}/{part}", headers=headers)).status_code == 200
        assert (await office.api.get(f"/api/portfolios/{other}/{part}", headers=headers)).status_code == 404
    for path in ("/api/health", "/api/connections"):
        assert (await office.api.get(path, headers=headers)).status_code == 403

    for key in (
        10**30,
        ["0001-01-01T00:00:00+23:00", 1],
        ["2026-08-19T00:00:00Z", 2**63],
        ["2026-08-19T00:00Z", "\0"],
    ):
        for part in lists:
            reply = await office.api.get(f"/api/portfolios/{own}/{part}", params={"cursor": cursor_for(key)})
            assert reply.status_code in (200, 422)
