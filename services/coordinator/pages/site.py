"""Puts the pages on the coordinator's application."""

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

from services.coordinator.pages import admin, board, investor, sign_in


def add_pages(app: FastAPI) -> None:
    for router in (sign_in.router, investor.router, board.router, admin.router):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("services.coordinator.pages", "static")]))
    app.state.wrong_tokens = sign_in.wrong_token_limit()
