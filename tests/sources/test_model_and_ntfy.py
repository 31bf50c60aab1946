import json
from email.header import decode_header, make_header

import pytest
from pydantic import BaseModel

from ebenezer.sources import ntfy
from ebenezer.sources.errors import Refused, Unavailable, Unreadable
from ebenezer.sources.model import Model
from tests.sources.stub import answering, reply

KEY = "sk-a-secret-key"


class Item(BaseModel):
    id: int
    default: str = ""


class Items(BaseModel):
    items: list[Item]


def says(content, finish="stop"):
    return reply({"choices": [{"finish_reason": finish, "message": {"content": content}}]})


async def ask(site):
    return await Model(f"{site.url}/v1", "small", KEY).ask(site.web, "Rules", "Facts", Items)


@pytest.fixture
def on_openrouter(monkeypatch):
    monkeypatch.setattr(Model, "_host", "openrouter.ai")


@pytest.mark.parametrize(
    "layout", ["%s", "```json\n%s\n```", "Here it is:\n```\n%s```\nDone.", "<think>{hm}</think>\n%s"]
)
async def test_json_is_read_through_fences_and_chatter(layout):
    async with answering(says(layout % '{"items": [{"id": 1}]}')) as site:
        assert await ask(site) == Items(items=[Item(id=1)])


async def test_the_request_has_a_strict_schema_and_goes_straight_to_the_model():
    async with answering(says('{"items": []}')) as site:
        await ask(site)
    sent = json.loads(site.asked[0].body)
    assert (site.asked[0].path, site.asked[0].headers["authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
    )
    assert [message["content"] for message in sent["messages"]] == ["Rules", "Facts"]
    assert "provider" not in sent
    item = sent["response_format"]["json_schema"]["schema"]["$defs"]["Item"]
    assert (item["required"], item["additionalProperties"]) == (["id", "default"], False)
    assert "default" not in item["properties"]["default"]


async def test_a_server_without_schemas_is_asked_for_plain_json(on_openrouter):
    async with answering(reply({"error": {"message": "No endpoints"}}, 404), says('{"items": []}')) as site:
        assert await ask(site) == Items(items=[])
    first, second = (json.loads(asked.body) for asked in site.asked)
    assert first["provider"] == {"require_parameters": True}
    assert second["response_format"] == {"type": "json_object"}
    assert "json" in second["messages"][0]["content"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (says(""), "empty"),
        (says(None), "empty"),
        (says('{"items": []}', "length"), "cut off"),
        (says('{"items": [{"id": 1'), "not JSON"),
        (says("I cannot help with that."), "not JSON"),
        (says('{"items": [{"id": "one"}]}'), "unexpected shape at 'items.0.id'"),
        (says('[{"items": []}]'), "unexpected shape"),
        (says('{"items": [{"id": 1, "default": "\\u0000"}]}'), "NUL"),
        (says('{"items": [{"id": 1, "default": "\\ud800"}]}'), "not JSON"),
        (says("[" * 100_000), "not JSON"),
        (reply({"choices": []}), "no answer"),
        (reply(b"<html>"), "not JSON"),
    ],
    ids=range(12),
)
async def test_a_bad_answer_is_refused(answer, words):
    async with answering(answer) as site:
        with pytest.raises(Unreadable, match=f"^Model: .*{words}"):
            await ask(site)
    assert len(site.asked) == 1


@pytest.mark.parametrize(
    ("name", "status", "fault", "words"),
    [
        ("completion_200_cut_off", 200, Unreadable, "cut off"),
        ("error_402", 402, Refused, "Insufficient credits"),
        ("error_402", 200, Refused, "Insufficient credits"),
        ("error_in_choice_200", 200, Unavailable, "Provider disconnected"),
        ("error_inside_200", 200, Unavailable, "rate-limited upstream"),
    ],
)
async def test_recorded_errors(shared, name, status, fault, words):
    async with answering(
        reply((shared / f"sources/openrouter/written/{name}.json").read_bytes(), status)
    ) as site:
        with pytest.raises(fault, match=words):
            await ask(site)
    assert len(site.asked) == (3 if fault is Unavailable else 1)


async def test_the_recorded_answer_and_key(shared, on_openrouter):
    folder = shared / "sources/openrouter/written"
    async with answering(
        *(reply((folder / f"{n}_200.json").read_bytes()) for n in ("completion", "key"))
    ) as site:
        assert await ask(site) == Items(items=[])
        assert "$3.75 left" in await Model(site.url, "small", KEY).probe(site.web, None)
    assert site.asked[1].path == "/key"


async def test_a_key_at_its_cap_fails_the_probe(on_openrouter):
    async with answering(reply({"data": {"limit_remaining": 0}})) as site:
        with pytest.raises(Refused, match="spending cap"):
            await Model(site.url, "small", KEY).probe(site.web, None)


async def test_no_credit_is_not_retried_though_it_comes_as_a_429():
    async with answering(reply({"error": {"type": "insufficient_quota"}}, 429)) as site:
        with pytest.raises(Refused, match="no credit"):
            await ask(site)
    assert len(site.asked) == 1


@pytest.mark.parametrize("status", [401, 403])
async def test_an_error_that_quotes_the_key_is_shown_without_it(status):
    async with answering(reply({"error": {"message": f"Bad key {KEY}"}}, status)) as site:
        with pytest.raises(Refused, match=str(status)) as caught:
            await Model(site.url, "small", KEY).probe(site.web, None)
    assert KEY not in str(caught.value)


async def test_an_alert_carries_any_title_and_fits_ntfys_limit():
    async with answering(reply({})) as site:
        title = "Gold ₹\r\nTags: x"
        await ntfy.publish(
            site.web, f"{site.url}/topic", "tk_1", title=title, message="₹" * 2000, tags=["a", "b"]
        )
    (sent,) = site.asked
    assert (sent.method, sent.path, sent.headers["authorization"]) == ("POST", "/topic", "Bearer tk_1")
    assert (str(make_header(decode_header(sent.headers["title"]))), sent.headers["tags"]) == (
        "Gold ₹ Tags: x",
        "a,b",
    )
    assert len(sent.body) <= 4096
    assert sent.body.decode().endswith("₹…")


async def test_a_refused_alert_does_not_give_away_the_topic():
    async with answering(reply({"code": 40301}, 403)) as site:
        with pytest.raises(Refused, match=r"^ntfy: answered 403 \(check EBENEZER_NTFY_TOKEN\)$"):
            await ntfy.publish(site.web, f"{site.url}/private", None, title="A", message="B")
        with pytest.raises(Refused, match="must end in a topic"):
            await ntfy.publish(site.web, site.url, None, title="A", message="B")
