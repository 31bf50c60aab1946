"""Refusing a request body that is too large, before it is held in memory."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from services.coordinator.problems import Problem

_MB = 2**20


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_upload = headers.get("content-type", "").startswith("multipart/") and "/import" in scope["path"]
        # A megabyte is allowed for the form around a file.
        left, stated = (21 * _MB, "20 MB") if is_upload else (_MB, "1 MB")
        too_large = Problem(413, f"the request is larger than the limit of {stated}")
        if int(headers.get("content-length", 0)) > left:
            return await too_large.response()(scope, receive, send)

        async def counted() -> Message:
            nonlocal left
            message = await receive()
            left -= len(message.get("body", b""))
            if left < 0:
                raise too_large
            return message

        return await self._app(scope, counted, send)
