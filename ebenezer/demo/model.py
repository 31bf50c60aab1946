"""A stand-in for a language model: it knows the simulator's own headlines, and repeats the figures given."""

import json
from datetime import date

from ebenezer.demo.web import Reply, Request, as_json


def complete(request: Request, today: date) -> Reply:
    asked = json.loads(request.body)
    message = {"role": "assistant", "content": "Yes."}
    return as_json({"model": asked["model"], "choices": [{"finish_reason": "stop", "message": message}]})
