"""Every request passes here before its body is read, so a new route is closed until it is listed."""

from hmac import compare_digest

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from ebenezer.runtime.context import Context
from services.coordinator.access.person import OWNER
from services.coordinator.problems import Problem

OPEN_PATHS = ("/healthz", "/readyz")


class Gate:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        assert context.settings.owner_token is not None
        self._app, self._owner_token = app, context.settings.owner_token.get_secret_value()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if scope["path"] not in OPEN_PATHS:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not compare_digest(token.encode(), self._owner_token.encode()):
                refusal = Problem(401, "send `Authorization: Bearer <token>`", {"WWW-Authenticate": "Bearer"})
                return await refusal.response()(scope, receive, send)
            request.state.person = OWNER
        return await self._app(scope, receive, send)
