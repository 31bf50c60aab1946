"""A language model behind an OpenAI-compatible API. Nothing it says is used until it fits a given shape."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AliasPath, BaseModel, Field, ValidationError

from ebenezer.runtime.settings import Settings
from ebenezer.sources.errors import Refused, SourceError, for_status
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import Array, line_of

Shape = TypeVar("Shape", bound=BaseModel)

NAME = "Model"


class _Rejected(Refused):
    """The request itself was not understood, which is how a server without JSON schemas answers."""


class _Error(BaseModel):
    code: int | str | None = None
    type: str | None = None
    message: str | None = None
    cause: object = Field(None, validation_alias=AliasPath("metadata", "raw"))


class _Choice(BaseModel):
    content: str | None = Field(None, validation_alias=AliasPath("message", "content"))
    finish_reason: str | None = None
    error: _Error | str | None = None


class _Completion(BaseModel):
    choices: Array[_Choice] | None = None
    error: _Error | str | None = None


class _Key(BaseModel):
    remaining: Decimal | None = Field(validation_alias=AliasPath("data", "limit_remaining"))


@dataclass(frozen=True)
class Model:
    url: str
    name: str
    key: str | None = field(default=None, repr=False)

    @classmethod
    def named_in(cls, settings: Settings) -> Self | None:
        if not settings.ai_model:
            return None
        key = settings.ai_key.get_secret_value() if settings.ai_key else None
        return cls(settings.ai_url, settings.ai_model, key)

    async def ask(
        self, web: Fetcher, system: str, user: str, shape: type[Shape], max_tokens: int = 4000
    ) -> Shape:
        def parse(body: bytes) -> Shape:
            return self.parse(body, shape)

        schema = _strict(shape.model_json_schema())
        request = self._request(system, user, max_tokens)
        request["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": shape.__name__, "strict": True, "schema": schema},
        }
        if self._host == "openrouter.ai":
            request["provider"] = {"require_parameters": True}
        try:
            return await web.read(self._party, self._at("chat/completions"), parse, json=request)
        except _Rejected:
            system = f"{system}\n\nAnswer with one json object that fits this schema:\n{json.dumps(schema)}"
            request = self._request(system, user, max_tokens) | {"response_format": {"type": "json_object"}}
            return await web.read(self._party, self._at("chat/completions"), parse, json=request)

    async def probe(self, web: Fetcher, now: datetime) -> str:
        if self._host != "openrouter.ai":
            # No other server has a key check, so ask for a few tokens.
            request = self._request("Answer in one word.", "Are you there?", 16)
            await web.read(self._party, self._at("chat/completions"), self._choice, json=request)
            return f"{self.name} answers"
        remaining = (await web.read(self._party, self._at("key"), _Key.model_validate_json)).remaining
        if remaining is None:
            return "The key is accepted, and has no spending cap"
        if remaining <= 0:
            raise Refused(NAME, "the key has reached its spending cap")
        return f"The key is accepted, with ${remaining:.2f} left under its cap"

    def parse(self, body: bytes, shape: type[Shape]) -> Shape:
        choice = self._choice(body)
        if choice.finish_reason in ("length", "content_filter"):
            raise ValueError(f"the answer was cut off ({choice.finish_reason})")
        answer = (choice.content or "").rpartition("</think>")[2].strip()
        if not answer:
            raise ValueError("the answer is empty")
        if "\\u0000" in answer:
            raise ValueError("the answer holds a NUL character")
        if not answer.startswith(("{", "[")):
            # Some models put code fences or a few words around it.
            answer = answer[answer.find("{") : answer.rfind("}") + 1]
        return shape.model_validate_json(answer)

    @property
    def _host(self) -> str | None:
        return urlsplit(self.url).hostname

    @property
    def _party(self) -> Party:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return Party(NAME, headers, (5, 1), max_bytes=MB, seconds=180, mirrored=False, explain=self._explain)

    def _at(self, path: str) -> str:
        return f"{self.url.rstrip('/')}/{path}"

    def _request(self, system: str, user: str, max_tokens: int) -> dict[str, object]:
        # OpenAI's newer models refuse the name that every other server knows.
        cap = "max_completion_tokens" if self._host == "api.openai.com" else "max_tokens"
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return {"model": self.name, "messages": messages, cap: max_tokens}

    def _choice(self, body: bytes) -> _Choice:
        completion = _Completion.model_validate_json(body)
        choice = completion.choices[0] if completion.choices else None
        if error := completion.error or (choice and choice.error):
            code = error.code if isinstance(error, _Error) else None
            raise self._fault(code if isinstance(code, int) else 502, error)
        if choice is None:
            raise ValueError("the reply has no answer in it")
        if choice.finish_reason == "error":
            raise self._fault(502, "the answer ended in an error")
        return choice

    def _explain(self, status: int, body: bytes) -> SourceError:
        try:
            return self._fault(status, _Completion.model_validate_json(body).error or "")
        except ValidationError:
            return self._fault(status, "")

    def _fault(self, status: int, error: _Error | str) -> SourceError:
        error = _Error(message=error) if isinstance(error, str) else error
        if "insufficient_quota" in (error.type, error.code):
            return Refused(NAME, "the account has no credit")
        if status == 401:  # These replies often quote part of the key.
            return for_status(NAME, status, "check EBENEZER_AI_KEY")
        words = ": ".join(str(part) for part in (error.message, error.cause) if part)
        fault = for_status(NAME, status, line_of(words.replace(self.key, "…") if self.key else words, 200))
        return _Rejected(NAME, fault.reason) if status in (400, 404, 422) else fault


def _strict(schema: Any) -> Any:
    """Strict mode wants every property required, no others allowed, and no defaults."""
    if isinstance(schema, list):
        return [_strict(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {key: _strict(part) for key, part in schema.items() if key not in ("default", "properties")}
    if "properties" in schema:
        properties = {name: _strict(part) for name, part in schema["properties"].items()}
        strict |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return strict
