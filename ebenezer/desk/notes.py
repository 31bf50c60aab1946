"""A portfolio's notes, and exactly what the model was sent for each."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from ebenezer.runtime.database import Queries

NotePage = Literal["today", "portfolio"]

NOTES = "SELECT * FROM notes WHERE portfolio_id = $1 AND text IS NOT NULL ORDER BY page DESC"
REFUSALS = "SELECT * FROM notes WHERE portfolio_id = $1 AND refusal IS NOT NULL ORDER BY page DESC"


class Sent(BaseModel):
    system: str
    user: str


class Note(BaseModel):
    page: NotePage
    text: str
    written_at: datetime
    model: str
    sent: Sent
    outdated: bool  # The facts have changed since, and the rewrite was not published.


class Refusal(BaseModel):
    page: NotePage
    reason: str
    refused_at: datetime
    sent: Sent


async def load_notes(db: Queries, portfolio_id: int) -> list[Note]:
    return [
        Note(**row, sent=Sent(system=row["system"], user=row["facts"]), outdated=row["refusal"] is not None)
        for row in await db.fetch(NOTES, portfolio_id)
    ]


async def load_refusals(db: Queries, portfolio_id: int) -> list[Refusal]:
    return [
        Refusal(
            page=row["page"],
            reason=row["refusal"],
            refused_at=row["refused_at"],
            sent=Sent(system=row["refused_system"], user=row["refused_facts"]),
        )
        for row in await db.fetch(REFUSALS, portfolio_id)
    ]
