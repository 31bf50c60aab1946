"""The `with` of an `http` step. The coordinator checks it, and the webhooks service acts on it."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from contracts.bodies import Body

# `${EBENEZER_SECRET_X}`, with or without its `$` and braces.
SECRET = re.compile(r"\$\{(EBENEZER_SECRET_\w+)\}|\$?(EBENEZER_SECRET_\w+)", re.ASCII)

_HOLDS_A_SECRET = re.compile("authorization|cookie|token|secret|password|api-?key", re.IGNORECASE)
_SET_FOR_YOU = ("content-length", "transfer-encoding", "idempotency-key")

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(usable) and not re.search(r"[\0- ]", url)


class HttpCall(Body):
    url: str = Field(max_length=2000)
    method: Annotated[Method, BeforeValidator(lambda m: m.upper() if isinstance(m, str) else m)] = "GET"
    headers: dict[str, str] = Field(default={}, max_length=50)
    body: JsonValue = Field(default=None, description="Text is sent as it is, and anything else as JSON.")
    timeout_seconds: float = Field(default=30, gt=0, le=3600)

    @field_validator("url")
    @classmethod
    def _callable(cls, url: str) -> str:
        if re.match("[^/]*//[^/?#]*@", url):
            raise ValueError("a password may not be stored in the URL; name an EBENEZER_SECRET_* in a header")
        if not _is_web_address(url):
            raise ValueError(f"{url!r:.80} is not a URL such as https://example.com/hook")
        return url

    @model_validator(mode="after")
    def _sendable_headers(self) -> Self:
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch("[ -~]*", value):
                raise ValueError(
                    f"the header {name!r:.80} must be one line of ASCII, with no space in its name"
                )
            if name.lower() in _SET_FOR_YOU:
                raise ValueError(f"the header {name!r} is set for you")
            if _HOLDS_A_SECRET.search(name) and not SECRET.search(value):
                raise ValueError(
                    f"the header {name!r:.80} would store a secret; put the value in a variable, "
                    "and name it here, as in 'Bearer ${EBENEZER_SECRET_MY_HOOK}'"
                )
        return self
