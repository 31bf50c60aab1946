"""Who holds a token or a cookie. Asked afresh on every request, so that a revocation holds at once."""

from datetime import timedelta
from hmac import compare_digest

from asyncpg import Record

from ebenezer.runtime.context import Context
from services.coordinator.access.person import OWNER, Person
from services.coordinator.access.tokens import digest, new_secret, seal

COOKIE = "ebenezer_session"
LIFETIME = timedelta(days=30)

_PERSON = """
    m.id, m.name, m.token_digest,
    ARRAY(SELECT portfolio_id FROM member_portfolios WHERE member_id = m.id) AS portfolios
"""
_BY_TOKEN = f"SELECT {_PERSON} FROM members m WHERE token_digest = $1"
_BY_COOKIE = f"""
    SELECT token_seal, {_PERSON} FROM sessions LEFT JOIN members m ON m.id = member_id
    WHERE cookie_digest = $1 AND expires_at > app_now()
"""
_OPEN = """
    WITH expired AS (DELETE FROM sessions WHERE expires_at <= app_now())
    INSERT INTO sessions VALUES ($1, $2, $3, app_now() + $4::interval)
"""
_CLOSE = "DELETE FROM sessions WHERE cookie_digest = $1"
_CLOSE_ALL = """
    DELETE FROM sessions s USING sessions mine
    WHERE mine.cookie_digest = $1 AND s.member_id IS NOT DISTINCT FROM mine.member_id
"""


def _owner_digest(context: Context) -> bytes:
    assert context.settings.owner_token is not None  # The coordinator does not start without one.
    return digest(context.settings.owner_token.get_secret_value())


def _member(row: Record) -> Person:
    return Person(row["name"], frozenset(row["portfolios"]), row["id"])


async def holder_of_token(context: Context, token: str) -> Person | None:
    if compare_digest(digest(token), _owner_digest(context)):
        return OWNER
    row = await context.db.fetchrow(_BY_TOKEN, digest(token))
    return None if row is None else _member(row)


async def holder_of_cookie(context: Context, cookie: str) -> Person | None:
    row = await context.db.fetchrow(_BY_COOKIE, digest(cookie))
    if row is None:
        return None
    person, current = (_member(row), row["token_digest"]) if row["id"] else (OWNER, _owner_digest(context))
    return person if compare_digest(row["token_seal"], seal(cookie, current)) else None


async def open_session(context: Context, token: str) -> str | None:
    """The new session's cookie, if the token is anyone's."""
    if (person := await holder_of_token(context, token)) is None:
        return None
    cookie = new_secret()
    await context.db.execute(_OPEN, digest(cookie), person.member_id, seal(cookie, digest(token)), LIFETIME)
    return cookie


async def close_session(context: Context, cookie: str, *, everywhere: bool = False) -> None:
    await context.db.execute(_CLOSE_ALL if everywhere else _CLOSE, digest(cookie))
