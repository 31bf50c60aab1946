"""A real mail server on loopback, which a test can make refuse, stall or hang up."""

import asyncio
import ssl
from contextlib import asynccontextmanager
from email import message_from_bytes, policy

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

PASSWORD = "open/sesame"


class PostOffice:
    def __init__(self):
        self.letters, self.logins = [], []
        self.to_recipient = {}  # The replies to give each address, before accepting it.
        self.to_body = []
        self.pause_at, self.paused, self.go_on = None, asyncio.Event(), asyncio.Event()

    def copies(self):
        return sorted(address for recipients, _ in self.letters for address in recipients)

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append((login.login.decode(), server.transport.get_extra_info("ssl_object") is not None))
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)

    async def _pause(self, stage):
        if self.pause_at == stage:
            self.pause_at = None
            self.paused.set()
            await self.go_on.wait()

    async def handle_RCPT(self, server, session, envelope, address, options):
        await self._pause("recipient")
        if replies := self.to_recipient.get(address):
            return replies.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.to_body:
            return self.to_body.pop(0)
        self.letters.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        await self._pause("body")
        return "250 OK"


@asynccontextmanager
async def post_office(authority: trustme.CA, tls="starttls"):
    office, context = PostOffice(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    starttls = tls == "starttls"

    def session():
        return SMTP(
            office,
            hostname="post.example",
            tls_context=context if starttls else None,
            require_starttls=starttls,
            auth_required=starttls,
            auth_require_tls=starttls,
            authenticator=office.authenticate,
        )

    loop = asyncio.get_running_loop()
    server = await loop.create_server(session, "127.0.0.1", 0, ssl=context if tls == "at once" else None)
    scheme, port = "smtps" if tls == "at once" else "smtp", server.sockets[0].getsockname()[1]
    office.options = {
        "smtp_url": f"{scheme}://clerk:open%2Fsesame@127.0.0.1:{port}",
        "mail_from": "books@example.com",
    }
    try:
        yield office
    finally:
        office.go_on.set()
        server.close()
