"""Lists come a page at a time. A cursor is the last item's sort key, so a page costs the same anywhere."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Generic, TypeVar, cast

from fastapi import Depends, Query
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

from services.coordinator.problems import Problem

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@dataclass(frozen=True)
class Window:
    limit: int = 100
    cursor: str | None = None

    def after(self, kind: type[T]) -> T | None:
        if not self.cursor:
            return None
        try:
            key: T = _adapter(cast(Hashable, kind)).validate_json(urlsafe_b64decode(self.cursor + "=="))
        except ValueError:
            raise Problem(422, "cursor: use the `next` of an earlier page of this list") from None
        return key


async def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(max_length=2000)] = None,
) -> Window:
    return Window(limit, cursor)


Paging = Annotated[Window, Depends(_window)]


def cursor_for(key: object) -> str:
    return urlsafe_b64encode(to_json(key)).decode().rstrip("=")


def page_of(items: Sequence[T], paging: Window, key: Callable[[T], object]) -> Page[T]:
    """`items` holds one more than the limit if there is another page."""
    shown = list(items[: paging.limit])
    return Page(items=shown, next=cursor_for(key(shown[-1])) if len(items) > len(shown) else None)
