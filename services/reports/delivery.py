"""Sending one step's report, at most once to each address.

An address is marked `sending`, under the step's claim, just before the body leaves. Only a clear
refusal from the server takes that mark off. So a retry, a resume or a worker that wakes from a freeze
can leave a copy in doubt, but can never send a second.
"""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import aiosmtplib

from ebenezer.desk.deliveries import Status
from ebenezer.report.render import Mail
from ebenezer.runtime.database import Connection, insist
from ebenezer.runtime.jobs import Passing, Step
from services.reports import store
from services.reports.postbox import Postbox, is_final, reply_of

CUT = "the sending was cut short"


class Fate(NamedTuple):
    status: Status
    detail: str = ""


async def settled_before(step: Step[Any]) -> dict[str, Fate]:
    """By address in lower case. A refusal holds for its run, and a resume asks again."""
    return {
        row["address"]: Fate(row["status"], row["detail"])
        for row in await step.write(lambda db: db.fetch(store.EARLIER, step.key, CUT))
        if row["status"] in ("sent", "unknown") or (row["status"], row["run_id"]) == ("refused", step.run_id)
    }


async def deliver(step: Step[Any], postbox: Postbox, mail: Mail, to: Sequence[str]) -> dict[str, Fate]:
    token = secrets.randbits(63)
    async with postbox.session() as smtp:
        fates = {address: await _offer(smtp, address) for address in to}
        accepted = [address for address in to if fates[address].status == "sending"]
        letter = (
            await asyncio.to_thread(postbox.letter, mail, accepted, step.key, step.now) if accepted else b""
        )
        await step.write(partial(_mark, step, token, fates))
        if accepted:
            fate = await _hand_over(smtp, letter)
            fates |= dict.fromkeys(accepted, fate)
            # Not under the claim: what the server said is true even if this worker was given up for dead.
            keys = [address.lower() for address in accepted]
            await insist(lambda: step.db.execute(store.SETTLE, step.key, token, keys, *fate))
    return {address.lower(): fate for address, fate in fates.items()}


async def _offer(smtp: aiosmtplib.SMTP, address: str) -> Fate:
    try:
        await smtp.rcpt(address)
    except aiosmtplib.SMTPRecipientRefused as error:
        return _refusal(error)
    except ValueError:
        return Fate("refused", "it is not an address that mail can be sent to")
    return Fate("sending")


async def _mark(step: Step[Any], token: int, fates: Mapping[str, Fate], db: Connection) -> None:
    columns = [address.lower() for address in fates], *zip(*fates.values(), strict=True)
    marked = await db.fetch(store.MARK, step.key, step.portfolio_id, step.run_id, token, *columns)
    if len(marked) < len(fates):
        raise Passing("another worker has sent this report meanwhile")


async def _hand_over(smtp: aiosmtplib.SMTP, letter: bytes) -> Fate:
    try:
        await smtp.data(letter)
    except aiosmtplib.SMTPResponseException as error:
        if 400 <= error.code < 600:
            return _refusal(error)
        return Fate("unknown", "the server's reply could not be read")
    except (aiosmtplib.SMTPException, OSError):
        smtp.close()
        return Fate("unknown", "the server did not say whether it took the mail")
    return Fate("sent")


def _refusal(error: aiosmtplib.SMTPResponseException) -> Fate:
    return Fate("refused" if is_final(error) else "deferred", reply_of(error))
