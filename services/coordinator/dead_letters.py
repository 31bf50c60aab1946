"""Messages that no service could read, kept where Admin can show them."""

from aio_pika.abc import AbstractIncomingMessage
from pydantic import ValidationError

from contracts.messages import MESSAGE
from ebenezer.runtime import metrics
from ebenezer.runtime.database import Database, insist

_KEEP = """
    WITH added AS (INSERT INTO dead_letters (queue, reason, body) VALUES ($1, $2, $3) RETURNING id)
    DELETE FROM dead_letters WHERE id <= (SELECT id - 1000 FROM added)
"""


async def keep(db: Database, delivery: AbstractIncomingMessage) -> None:
    try:
        MESSAGE.validate_json(delivery.body)
    except ValidationError as error:
        first = error.errors()[0]
        reason = ": ".join([*map(str, first["loc"]), first["msg"]])
    else:
        if delivery.headers.get("x-first-death-reason") != "rejected":
            return  # A queue overflowed or gave up on it. If it is still owed, the sweep sends it again.
        reason = "it is not a kind of message that this queue takes"
    queue = str(delivery.headers.get("x-first-death-queue", ""))
    texts = [
        text[:2000].replace("\0", "\\0") for text in (queue, reason, delivery.body.decode(errors="replace"))
    ]
    await insist(lambda: db.execute(_KEEP, *texts))
    metrics.DEAD_LETTERS.inc()
