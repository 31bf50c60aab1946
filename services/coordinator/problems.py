"""Errors as RFC 9457 problem details."""

import reprlib
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import asyncpg
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from ebenezer.runtime.faults import DatabaseAway

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


_SCHEMA = {
    "type": "object",
    "required": ["type", "title", "status", "detail"],
    "properties": {"status": {"type": "integer"}}
    | {n: {"type": "string"} for n in ("type", "title", "detail")},
}
# For the API's description.
RESPONSES: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "What went wrong.",
        "content": {"application/problem+json": {"schema": _SCHEMA}},
    }
}


class Problem(HTTPException):
    def __init__(
        self, status: int, detail: str, headers: Mapping[str, str] | None = None, **extra: Any
    ) -> None:
        # What a caller sent may be quoted here, and need not be encodable.
        super().__init__(status, detail.encode(errors="backslashreplace").decode(), headers)
        self.extra = extra

    def response(self) -> JSONResponse:
        about = {
            "type": "about:blank",
            "title": HTTPStatus(self.status_code).phrase,
            "status": self.status_code,
        }
        body = about | {"detail": self.detail} | self.extra
        return JSONResponse(body, self.status_code, self.headers, "application/problem+json")


EXPECTED = (
    HTTPException,
    RequestValidationError,
    DatabaseAway,
    asyncpg.DataError,
    asyncpg.ForeignKeyViolationError,
    asyncpg.DeadlockDetectedError,
)


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case HTTPException():
            return Problem(error.status_code, str(error.detail), error.headers)
        case RequestValidationError() | ValidationError():
            return Problem(422, explain(error.errors()))
        case DatabaseAway():
            return Problem(503, "the database is away; try again shortly", {"Retry-After": "2"})
        case asyncpg.DataError():
            return Problem(422, f"a value cannot be stored: {error}")
        case asyncpg.ForeignKeyViolationError() | asyncpg.DeadlockDetectedError():
            return Problem(409, "something that this depends on was changed meanwhile; try again")
    return Problem(500, "something went wrong; the coordinator's log has the details")


def explain(errors: Sequence[Any]) -> str:
    """Name each field, the value it was given, and what is allowed."""
    told = []
    for error in errors[:10]:
        where = ".".join(str(part)[:80] for part in error["loc"] if part not in ("body", "query", "path"))
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] not in ("missing", "value_error", "json_invalid"):  # Ours name the value themselves.
            message = f"{_short.repr(error['input'])} is not allowed: {message}"
        told.append(f"{where}: {message}" if where else message)
    return "; ".join(dict.fromkeys(told))
