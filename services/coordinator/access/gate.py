"""Every request passes here before its body is read, so a new route is closed until it is listed."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ebenezer.runtime.context import Context
from ebenezer.runtime.faults import DatabaseAway
from services.coordinator.access import sessions, tokens
from services.coordinator.access.person import Person
from services.coordinator.problems import Problem

OPEN_PATHS = ("/healthz", "/readyz", "/sign-in")
STATIC = "/static/"
CSRF_HEADER = "X-CSRF-Token"

Refuse = Callable[[Request, Exception], Awaitable[Response]]


class Gate:
    def __init__(self, app: ASGIApp, context: Context, refuse: Refuse) -> None:
        self._app, self._context, self._refuse = app, context, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in OPEN_PATHS and not scope["path"].startswith(STATIC):
            request = Request(scope)
            try:
                request.state.person = await self._admit(request)
            except (Problem, DatabaseAway) as error:
                return await (await self._refuse(request, error))(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _admit(self, request: Request) -> Person:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        person = None
        if scheme.lower() == "bearer":
            person = await sessions.holder_of_token(self._context, token.strip())
        elif cookie := request.cookies.get(sessions.COOKIE):
            person = await sessions.holder_of_cookie(self._context, cookie)
            # A browser sends the cookie whichever site asks it to. Only our own pages know this header.
            proven = tokens.same(request.headers.get(CSRF_HEADER, ""), tokens.csrf_token(cookie))
            if person and request.method not in ("GET", "HEAD") and not proven:
                raise Problem(403, "this did not come from a current page of Ebenezer; reload and try again")
        if person is None:
            raise Problem(
                401, "sign in, or send `Authorization: Bearer <token>`", {"WWW-Authenticate": "Bearer"}
            )
        return person
