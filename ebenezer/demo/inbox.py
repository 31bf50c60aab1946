"""A mail server that delivers nothing, and a page for reading what it was given."""

import asyncio
import email.policy
import secrets
from collections.abc import Mapping, Sequence
from email.message import EmailMessage
from itertools import count
from typing import Self

from aiosmtpd.smtp import SMTP, Envelope
from jinja2 import Template

from ebenezer.demo.web import NOT_FOUND, Reply, Request, WebServer

KEPT = 100
_PAGE = """<!doctype html><html lang="en"><title>Demo inbox</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 42rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
article { border-top: 1px solid #8885; padding: .75rem 0 } small { display: block; opacity: .75 }
pre { font: inherit; white-space: pre-wrap; margin: 0 }
</style>
<h1>Demo inbox</h1>
<p>Nothing here leaves this machine, and it is gone when the demo stops. Reload to see more.</p>
<h2>Mail</h2>
{% for number, mail in mails|reverse %}
<article><a href="{{ number }}">{{ mail.subject or "No subject" }}</a>
<small>To {{ mail.to }} · {{ mail.date }} · <a href="{{ number }}.txt">plain text</a></small></article>
{% else %}<p>None yet. Send a report from a portfolio's settings.</p>{% endfor %}
<h2>Alerts</h2>
{% for alert in alerts|reverse %}<article><b>{{ alert.title }}</b><pre>{{ alert.message }}</pre></article>
{% else %}<p>None yet.</p>{% endfor %}
</html>"""


class Inbox:
    def __init__(self, alerts: Sequence[Mapping[str, str]] = ()) -> None:
        self.mails: dict[int, EmailMessage] = {}
        self._alerts = alerts
        self._numbers = count(1)
        # The demo may be tried with real holdings, so only whoever started it is told the address.
        self._path = f"/{secrets.token_urlsafe(12)}/"

    async def __aenter__(self) -> Self:
        self._smtp = await asyncio.get_running_loop().create_server(
            lambda: SMTP(self, hostname="localhost", data_size_limit=2 * 1024 * 1024), "127.0.0.1", 0
        )
        self._web = WebServer(self._answer)
        self.smtp_url = f"smtp://127.0.0.1:{self._smtp.sockets[0].getsockname()[1]}"
        self.url = self._web.url + self._path
        return self

    async def __aexit__(self, *_: object) -> None:
        self._smtp.close()
        await asyncio.to_thread(self._web.stop)

    async def handle_DATA(self, _server: SMTP, _session: object, envelope: Envelope) -> str:
        number = next(self._numbers)
        self.mails[number] = email.message_from_bytes(
            envelope.original_content or b"", policy=email.policy.default
        )
        self.mails.pop(number - KEPT, None)
        return "250 Kept in the demo inbox"

    def _answer(self, request: Request) -> Reply:
        if not request.path.startswith(self._path):
            return NOT_FOUND
        number, plain, _ = request.path.removeprefix(self._path).partition(".txt")
        if not number:
            page = Template(_PAGE, autoescape=True)
            return Reply(
                page.render(mails=list(self.mails.items()), alerts=self._alerts[-KEPT:]), "text/html"
            )
        mail = self.mails.get(int(number))
        part = mail.get_body(("plain",) if plain else ("html", "plain")) if mail else None
        return Reply(part.get_content(), part.get_content_type()) if part else NOT_FOUND
