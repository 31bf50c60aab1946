"""Members: people who see only the portfolios shared with them."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field

from ebenezer.runtime.database import Connection, Queries
from services.coordinator.access.tokens import digest, new_secret
from services.coordinator.api.deps import Config, Db, Id, only_owner
from services.coordinator.api.fields import Body, Name
from services.coordinator.api.paging import Page, Paging, page_of
from services.coordinator.problems import Problem

router = APIRouter(prefix="/api/members", tags=["members"], dependencies=[Depends(only_owner)])

Shared = Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], Field(max_length=1000)]

_MEMBERS = """
    SELECT id, name, added_at,
        ARRAY(SELECT portfolio_id FROM member_portfolios WHERE member_id = m.id ORDER BY 1) AS portfolios
    FROM members m
"""
_LIST = f"{_MEMBERS} WHERE id > $1 ORDER BY id LIMIT $2"
_ONE = f"{_MEMBERS} WHERE id = $1"
_ADD = "INSERT INTO members (name, token_digest) VALUES ($1, $2) RETURNING id"
_RENAME = "UPDATE members SET name = coalesce($2, name) WHERE id = $1 RETURNING true"
_NEW_TOKEN = "UPDATE members SET token_digest = $2 WHERE id = $1"
_REMOVE = "DELETE FROM members WHERE id = $1 RETURNING true"
_UNSHARE = "DELETE FROM member_portfolios WHERE member_id = $1"
_SHARE = """
    INSERT INTO member_portfolios SELECT $1, id FROM portfolios WHERE id = ANY($2) RETURNING portfolio_id
"""


class NewMember(Body):
    name: Name
    portfolios: Shared = Field(default=[])


class MemberPatch(Body):
    name: Name | None = None
    portfolios: Shared | None = None


class Member(BaseModel):
    id: int
    name: str
    portfolios: list[int]
    added_at: datetime


class MemberWithToken(Member):
    token: str = Field(description="Shown only this once.")
    link: str = Field(description="Signs a browser in with that token.")


def _unknown(member_id: int) -> Problem:
    return Problem(404, f"there is no member {member_id}")


async def _member(db: Queries, member_id: int) -> Member:
    if (row := await db.fetchrow(_ONE, member_id)) is None:
        raise _unknown(member_id)
    return Member(**row)


async def _share(db: Connection, member_id: int, portfolios: list[int]) -> None:
    await db.execute(_UNSHARE, member_id)
    shared = {row["portfolio_id"] for row in await db.fetch(_SHARE, member_id, portfolios)}
    if missing := set(portfolios) - shared:
        raise Problem(422, f"portfolios: there is no portfolio {min(missing)}")


def _with_token(member: Member, token: str, request: Request, settings: Config) -> MemberWithToken:
    site = settings.public_url or str(request.base_url).rstrip("/")
    return MemberWithToken(**dict(member), token=token, link=f"{site}/sign-in?token={token}")


@router.get("")
async def list_members(db: Db, paging: Paging) -> Page[Member]:
    rows = await db.fetch(_LIST, paging.after(int) or 0, paging.limit + 1)
    return page_of([Member(**row) for row in rows], paging, lambda member: member.id)


@router.post("", status_code=201)
async def add_member(new: NewMember, request: Request, settings: Config, db: Db) -> MemberWithToken:
    token = new_secret()
    async with db.transaction() as connection:
        member_id = await connection.fetchval(_ADD, new.name, digest(token))
        await _share(connection, member_id, new.portfolios)
        return _with_token(await _member(connection, member_id), token, request, settings)


@router.get("/{member_id}")
async def get_member(member_id: Id, db: Db) -> Member:
    return await _member(db, member_id)


@router.patch("/{member_id}")
async def change_member(member_id: Id, patch: MemberPatch, db: Db) -> Member:
    """`portfolios` takes the place of the whole list."""
    async with db.transaction() as connection:
        # This locks the row too, so two changes to the list take turns.
        if not await connection.fetchval(_RENAME, member_id, patch.name):
            raise _unknown(member_id)
        if patch.portfolios is not None:
            await _share(connection, member_id, patch.portfolios)
        return await _member(connection, member_id)


@router.post("/{member_id}/token", status_code=201)
async def replace_token(member_id: Id, request: Request, settings: Config, db: Db) -> MemberWithToken:
    """The old token stops working, and so does every browser that signed in with it."""
    token = new_secret()
    await db.execute(_NEW_TOKEN, member_id, digest(token))
    return _with_token(await _member(db, member_id), token, request, settings)


@router.delete("/{member_id}", status_code=204)
async def remove_member(member_id: Id, db: Db) -> None:
    if not await db.fetchval(_REMOVE, member_id):
        raise _unknown(member_id)
