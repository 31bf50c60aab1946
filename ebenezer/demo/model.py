"""A stand-in for a language model: it knows the simulator's own headlines, and repeats the figures given."""

import json
from datetime import date
from typing import Any

from ebenezer.demo.press import HEADLINES
from ebenezer.demo.web import Reply, Request, as_json


def complete(request: Request, today: date) -> Reply:
    asked = json.loads(request.body)
    question = asked["messages"][-1]["content"]
    match asked.get("response_format", {}).get("json_schema", {}).get("name"):
        case "Verdicts":
            stories = json.loads(question)["stories"]
            content = json.dumps({key: _verdict(story) for key, story in stories.items()})
        case "Note":
            facts = json.loads(question)
            sentences = _today(facts) if facts["page"] == "today" else _portfolio(facts)
            content = json.dumps({"text": " ".join(sentences)})
        case _:
            content = "Yes."
    message = {"role": "assistant", "content": content}
    return as_json({"model": asked["model"], "choices": [{"finish_reason": "stop", "message": message}]})


def _verdict(story: dict[str, str]) -> dict[str, str]:
    for known in HEADLINES:
        if known.words in story["headline"]:
            return {"verdict": known.verdict, "reason": known.reason}
    if story.get("publisher") == "BSE":
        return {"verdict": "signal", "reason": "The company itself has told the exchange."}
    return {"verdict": "unclear", "reason": "The headline alone does not say enough."}


def _today(facts: dict[str, Any]) -> list[str]:
    sentences = [f"Your net worth stands at {facts['net_worth']}."]
    if "change_percent" in facts:
        sentences.append(
            f"The last market day changed it by {facts['change']}, or {facts['change_percent']}."
        )
    for mover in facts.get("movers", [])[:1]:
        sentences.append(f"{mover['name']} moved it most, by {mover['change']}.")
    for story in facts.get("news", [])[:1]:
        sentences.append(f"The news about {story['company']} is worth a minute.")
    return sentences


def _portfolio(facts: dict[str, Any]) -> list[str]:
    sentences = [f"Your net worth is {facts['net_worth']}."]
    if "gain" in facts:
        sentences = [f"Holdings that cost {facts['cost']} are now worth {facts['holdings_value']}."]
    if "yearly_return" in facts:
        sentences.append(f"That is a yearly return of {facts['yearly_return']}.")
    if index := facts.get("index"):
        sentences.append(f"The same money in the {index['name']} would be {index['same_money_value']}.")
    for holding in facts.get("largest", [])[:1]:
        sentences.append(f"{holding['name']} is the largest holding, at {holding['value']}.")
    return sentences
