"""Signing a browser in and out."""

import re
from typing import Annotated

from aiolimiter import AsyncLimiter
from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from services.coordinator.access import sessions
from services.coordinator.api.deps import TheEngine
from services.coordinator.pages.frame import render

router = APIRouter()

WRONG_TOKENS_A_MINUTE = 10


def wrong_token_limit() -> AsyncLimiter:
    return AsyncLimiter(WRONG_TOKENS_A_MINUTE, 60)


def _on_this_site(path: str) -> str:
    return path if re.fullmatch(r"(/[\w:.-]+){1,8}", path, re.ASCII) else "/"


async def _form(request: Request, status: int, next: str, error: str = "") -> Response:
    return await render(request, "sign_in.html", status, next=_on_this_site(next), error=error)


@router.get("/sign-in")
async def sign_in_by_link(request: Request, engine: TheEngine, token: str = "", next: str = "/") -> Response:
    return await sign_in(request, engine, token, next) if token else await _form(request, 200, next)


@router.post("/sign-in")
async def sign_in(
    request: Request,
    engine: TheEngine,
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    context = engine.context
    # People paste the whole link as often as the token.
    cookie = await sessions.open_session(context, token.split("/sign-in?token=")[-1].strip())
    if cookie is None:
        return await _turn_away(request, next)
    if earlier := request.cookies.get(sessions.COOKIE):
        await sessions.close_session(context, earlier)
    # Behind a proxy that ends TLS, only the public address tells us that the browser used it.
    secure = request.url.scheme == "https" or f"https://{request.url.netloc}" == context.settings.public_url
    response = RedirectResponse(_on_this_site(next), 303)
    lifetime = int(sessions.LIFETIME.total_seconds())
    response.set_cookie(sessions.COOKIE, cookie, lifetime, secure=secure, httponly=True, samesite="lax")
    return response


async def _turn_away(request: Request, next: str) -> Response:
    """Only wrong tokens meet the limit, so nobody can use it to lock another out."""
    limit: AsyncLimiter = request.app.state.wrong_tokens
    if limit.has_capacity():
        await limit.acquire()
        return await _form(request, 401, next, "That token is not right, or it has been replaced.")
    error = f"Too many wrong tokens: the limit is {WRONG_TOKENS_A_MINUTE} a minute. A right one still works."
    response = await _form(request, 429, next, error)
    response.headers["Retry-After"] = str(60 // WRONG_TOKENS_A_MINUTE)
    return response


@router.post("/sign-out", status_code=204)
async def sign_out(request: Request, response: Response, engine: TheEngine, everywhere: bool = False) -> None:
    cookie = request.cookies.get(sessions.COOKIE, "")
    await sessions.close_session(engine.context, cookie, everywhere=everywhere)
    response.delete_cookie(sessions.COOKIE)
