"""Alerts to an ntfy topic. Its address works as a password, so no error repeats it."""

import base64
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from ebenezer.sources.errors import Refused, SourceError, for_status
from ebenezer.sources.fetcher import MB, Fetcher, Party
from ebenezer.sources.reading import line_of

NAME = "ntfy"
MAX_BYTES = 4096  # Anything longer arrives as an attachment, or is refused.


async def publish(
    web: Fetcher,
    url: str,
    token: str | None,
    *,
    title: str,
    message: str,
    priority: int = 3,
    tags: Sequence[str] = (),
) -> None:
    if not re.search(r"/[\w-]{1,64}$", urlsplit(url).path.rstrip("/"), re.ASCII):
        raise Refused(NAME, "EBENEZER_NTFY_URL must end in a topic of 1 to 64 letters, digits, - or _")
    headers = {
        "Title": _header(title),
        "Priority": str(priority),
        "Content-Type": "text/plain; charset=utf-8",
    }
    if tags:
        headers["Tags"] = _header(",".join(tags))
    if token:
        headers["Authorization"] = f"Bearer {token}"
    party = Party(NAME, headers, pace=(12, 60), max_bytes=MB, seconds=15, mirrored=False, explain=_explain)
    await web.read(party, url.rstrip("/"), bytes, content=_fitted(message))


def _header(text: str) -> str:
    text = line_of(text, 200)
    return (
        text if text.isascii() else f"=?UTF-8?B?{base64.b64encode(text.encode(errors='replace')).decode()}?="
    )


def _fitted(message: str) -> bytes:
    body = message.encode(errors="replace")
    if len(body) < MAX_BYTES:
        return body
    return (body[: MAX_BYTES - 4].decode(errors="ignore") + "…").encode()


def _explain(status: int, _body: bytes) -> SourceError:
    return for_status(NAME, status, "check EBENEZER_NTFY_TOKEN" if status in (401, 403) else "")
