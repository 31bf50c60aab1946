"""The mail server, and the envelope round a message."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from email.errors import MessageError
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr
from functools import cached_property
from typing import Self
from urllib.parse import unquote, urlsplit

import aiosmtplib

from ebenezer.report.render import Mail
from ebenezer.runtime.faults import CannotStart, Passing, Permanent
from ebenezer.runtime.settings import LOOPBACK, Settings

# Seven bits, so that no server has to support more.
_POLICY = SMTP.clone(cte_type="7bit", refold_source="none")


@dataclass(frozen=True)
class Postbox:
    host: str
    port: int
    tls_at_once: bool
    sender: Address
    seconds: float
    user: str | None = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def named_in(cls, settings: Settings) -> Self | None:
        if settings.smtp_url is None:
            return None
        try:
            url = urlsplit(settings.smtp_url.get_secret_value())
            host, port = url.hostname, url.port
        except ValueError:
            host = None
        if not host or url.path.strip("/") or url.query or url.fragment:
            raise CannotStart(
                "EBENEZER_SMTP_URL must be smtp://[user:password@]host:port; "
                "in a password, write / as %2F, ? as %3F and # as %23"
            )
        user = unquote(url.username) if url.username else None
        tls_at_once = url.scheme == "smtps" or port == 465
        port = port or (465 if tls_at_once else 587)
        sender = _sender(settings.mail_from or user or "")
        return cls(host, port, tls_at_once, sender, settings.smtp_seconds, user, unquote(url.password or ""))

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    @asynccontextmanager
    async def session(self) -> AsyncIterator[aiosmtplib.SMTP]:
        """Logged in, with the sender accepted. The server's faults come out as `Passing` or `Permanent`."""
        smtp = aiosmtplib.SMTP(
            hostname=self.host,
            port=self.port,
            use_tls=self.tls_at_once,
            start_tls=False,
            local_hostname=self.sender.domain,
            tls_context=await asyncio.to_thread(lambda: self._certificates),
            timeout=self.seconds,
        )
        try:
            await smtp.connect()
            if not self.tls_at_once:
                await self._secure(smtp)
            if self.user:
                await smtp.login(self.user, self.password)
            await smtp.mail(self.sender.addr_spec)
            yield smtp
            with suppress(aiosmtplib.SMTPException, OSError):
                await smtp.quit(timeout=2)
        except (aiosmtplib.SMTPException, OSError) as error:
            raise self._fault(error) from None
        finally:
            smtp.close()

    async def _secure(self, smtp: aiosmtplib.SMTP) -> None:
        # A relay on this machine seldom has a certificate that anyone trusts, and needs none.
        if self.host in LOOPBACK and not self.user:
            return
        with suppress(aiosmtplib.SMTPHeloError):
            await smtp.ehlo()
        if smtp.supports_extension("starttls"):
            await smtp.starttls()
        elif self.user:
            raise Permanent(f"{self.host} does not offer TLS (STARTTLS), so the password was not sent")

    def _fault(self, error: Exception) -> Passing | Permanent:
        for cause in (error, error.__cause__):
            if isinstance(cause, ssl.SSLCertVerificationError):
                return Permanent(f"The certificate of {self.host} is not trusted: {cause.verify_message}")
        if isinstance(error, aiosmtplib.SMTPResponseException):
            kind = Permanent if is_final(error) else Passing
            if isinstance(error, aiosmtplib.SMTPAuthenticationError):  # Its words may quote the login.
                return kind(f"{self.host} refused the user or password ({error.code})")
            whom = (
                f"the sender {error.sender}"
                if isinstance(error, aiosmtplib.SMTPSenderRefused)
                else "the mail"
            )
            return kind(f"{self.host} refused {whom}: {reply_of(error)}")
        if isinstance(error, OSError):
            why = "did not answer in time" if isinstance(error, TimeoutError) else "could not be reached"
            return Passing(f"The mail server {self.host}:{self.port} {why}")
        return Permanent(f"{self.host}: {error}")

    def letter(self, mail: Mail, to: Sequence[str], key: str, now: datetime) -> bytes:
        message = EmailMessage(_POLICY)
        message["From"] = self.sender
        message["To"] = ", ".join(to)
        # Encoded whole: the policy's own folding garbles spaces, and decodes what a portfolio's name holds.
        message.set_raw("Subject", Header(mail.subject, "utf-8", header_name="Subject").encode())
        message["Date"] = format_datetime(now)
        message["Message-ID"] = f"<{key}@{self.sender.domain}>"
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(mail.text, cte="quoted-printable")
        if mail.html:
            message.add_alternative(mail.html, subtype="html", cte="quoted-printable")
        return message.as_bytes()


def is_final(error: aiosmtplib.SMTPResponseException) -> bool:
    return 500 <= error.code < 600


def reply_of(error: aiosmtplib.SMTPResponseException) -> str:
    words = "".join(filter(str.isprintable, " ".join(error.message.split())))
    return f"{error.code} {words[:200]}"


def _sender(text: str) -> Address:
    name, address = parseaddr(text)
    with suppress(ValueError, IndexError, MessageError):
        if address.isascii():
            return Address(name or "Ebenezer", addr_spec=address)
    raise CannotStart("with EBENEZER_SMTP_URL, set EBENEZER_MAIL_FROM to an address such as me@example.com")
