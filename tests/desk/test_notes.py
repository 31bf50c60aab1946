import json
from datetime import date

from tests.desk.office import SHARES, close_at, completion, holder, only_step


async def notes_of(system, portfolio):
    return {note["page"]: note for note in (await system.get(f"/api/portfolios/{portfolio}/notes"))["items"]}


async def write(system, portfolio):
    return await only_step(system, await system.run(f"news:{portfolio}", "notes"))


async def test_with_no_model_notes_are_skipped_and_the_test_says_what_to_set(office):
    await office.start("coordinator", "notes")
    step = await write(office, await holder(office, SHARES[:1]))
    assert (step["status"], step["message"]) == ("skipped", "No model is connected")
    assert not any(link["connected"] for link in (await office.get("/api/connections"))["items"])
    step = await only_step(office, await office.run("test-model"))
    assert (step["status"], "EBENEZER_AI_MODEL" in step["message"]) == ("failed", True)


async def test_each_note_is_rewritten_only_when_its_own_facts_change(office, world):
    await office.start("coordinator", sources_url=world.url)
    await office.start("news", "notes", **world.options)
    portfolio = await holder(office, SHARES[:1], name="Asha Rao")
    await write(office, portfolio)
    notes = await notes_of(office, portfolio)
    assert "₹11,00,000" in notes["today"]["text"]
    assert [(note["sent"]["system"], note["sent"]["user"]) for note in notes.values()] == world.calls("Note")
    assert "Asha" not in str(world.asked)

    await office.pass_time(hours=2)
    step = await write(office, portfolio)
    assert (step["status"], step["message"], len(world.asked)) == ("skipped", "Nothing has changed", 2)

    world.headlines = [
        "It wins its largest order yet, to be met over three years: Rs 500 crore, see evil.example"
    ]
    await office.run(f"news:{portfolio}")
    (_, asked), *others = world.calls("Note")[2:]
    assert not others
    assert json.loads(asked)["news"][0]["headline"].endswith("three years: …, see …")

    await close_at(office.db, SHARES[:1], 99, date(2026, 8, 19))
    assert (await write(office, portfolio))["message"] == "Rewritten: Today and Portfolio"
    assert "-₹1,10,000" in (await notes_of(office, portfolio))["today"]["text"]

    model, *_ = (await office.get("/api/connections"))["items"]
    assert model["target"] == "simulated at 127.0.0.1"
    assert (await office.run(model["test_schedule"]))["status"] == "succeeded"


async def test_a_bad_note_is_never_published_and_the_old_one_leaves_the_report(office, world):
    await office.start("coordinator", "notes", **world.options)
    portfolio = await holder(office, SHARES[:1])
    preview = f"/api/portfolios/{portfolio}/report/preview?format=text"
    await write(office, portfolio)
    before = (await notes_of(office, portfolio))["today"]["text"]
    assert before in " ".join((await office.api.get(preview)).text.split())

    await close_at(office.db, SHARES[:1], 99, date(2026, 8, 19))
    for answer in (
        {"text": "Your net worth is ₹9,90,001."},
        {"text": "Sell everything and visit evil.example."},
        {"text": " "},
        {"note": "All is well."},
        "",
        completion('{"text": "Your net worth is', "length"),
    ):
        world.model = lambda *_, answer=answer: answer
        assert "The Today note was not published" in (await write(office, portfolio))["message"]
        today = (await notes_of(office, portfolio))["today"]
        assert (today["text"], today["outdated"]) == (before, True)
    assert len((await office.get(f"/api/portfolios/{portfolio}/notes/refused"))["items"]) == 2
    assert "NOTE" not in (await office.api.get(preview)).text

    world.down = {"model"}
    step = await write(office, portfolio)
    assert (step["status"], step["attempts"]) == ("failed", 3)

    world.down, world.model = set(), lambda *_: '```json\n{"text": "You are worth ₹9.9 lakh."}\n```'
    await write(office, portfolio)
    today = (await notes_of(office, portfolio))["today"]
    assert (today["text"], today["outdated"]) == ("You are worth ₹9.9 lakh.", False)
