"""From an uploaded file to the figures, through the broker and the API."""


async def test_a_tradebook_is_worth_the_days_closes(system, replay, shared):
    await system.set_time("2026-08-18T18:50:00+05:30")
    await system.start("coordinator")
    path = f"/api/portfolios/{await system.portfolio()}"
    tradebook = (shared / "imports/zerodha-tradebook-eq.csv").read_bytes()
    imported = await system.call("POST", f"{path}/imports", files={"file": tradebook})

    at_cost = (await system.get(f"{path}/holdings"))["items"]
    assert [(h["symbol"], h["value"], h["flags"][0]["label"]) for h in at_cost] == [
        ("TCS", "20605.20", "no price"),
        ("RELIANCE", "19294.00", "no price"),
        ("M&M", "12273.60", "no price"),
    ]

    await system.start("prices", sources_url=replay.url)
    await system.quiet()
    first = await system.get(f"{path}/holdings", limit=2)
    rest = await system.get(f"{path}/holdings", cursor=first["next"])
    assert [
        (h["isin"], h["quantity"], h["price"], h["price_date"]) for h in first["items"] + rest["items"]
    ] == [
        ("INE002A01018", "16", "1322.00", "2026-08-18"),
        ("INE101A01026", "4", "3421.50", "2026-08-18"),
        ("INE467B01029", "6", "2280.00", "2026-08-18"),
    ]
    first = await system.get(f"{path}/snapshots", limit=4)
    [last] = (await system.get(f"{path}/snapshots", cursor=first["next"]))["items"]
    assert (first["items"][0]["date"], last["date"], last["net_worth"]) == (
        "2026-08-14",
        "2026-08-18",
        "48518.00",
    )
    summary = await system.get(f"{path}/summary")
    assert (summary["net_worth"], summary["gain"]) == ("48518.00", "-3654.80")
    assert summary["index"]["value"] == last["in_index"]
    assert (first["items"][-1]["net_worth"], summary["change"]["amount"]) == ("48496.80", "21.20")

    await system.call("DELETE", f"{path}/imports/{imported['id']}")
    assert (await system.get(f"{path}/holdings"))["items"] == []
    await system.quiet()
    assert [point["net_worth"] for point in (await system.get(f"{path}/snapshots"))["items"]] == ["0.00"]
    await system.call("GET", f"{path}/holdings", 422, params={"cursor": "nonsense"})
