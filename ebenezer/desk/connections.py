"""Whether a model, a mail server and ntfy are set. Only the service that holds each secret can say."""

from typing import Literal

from pydantic import BaseModel

from ebenezer.runtime.database import Queries, insist

Name = Literal["model", "mail", "alerts"]

ANNOUNCE = "INSERT INTO connections VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET target = $2"
TARGETS = "SELECT name, target FROM connections"

_KINDS: dict[Name, tuple[str, tuple[str, ...]]] = {
    "model": ("Language model", ("EBENEZER_AI_MODEL", "EBENEZER_AI_URL", "EBENEZER_AI_KEY")),
    "mail": ("Mail", ("EBENEZER_SMTP_URL", "EBENEZER_MAIL_FROM")),
    "alerts": ("Alerts", ("EBENEZER_NTFY_URL", "EBENEZER_NTFY_TOKEN")),
}


class Link(BaseModel):
    name: Name
    label: str
    connected: bool
    target: str | None
    variables: tuple[str, ...]
    test_schedule: str


async def announce(db: Queries, name: Name, target: str | None) -> None:
    """`target` is shown to the owner, so it holds no secret."""
    await insist(lambda: db.execute(ANNOUNCE, name, target))


async def load_connections(db: Queries) -> list[Link]:
    targets = {row["name"]: row["target"] for row in await db.fetch(TARGETS)}
    return [
        Link(
            name=name,
            label=label,
            connected=targets.get(name) is not None,
            target=targets.get(name),
            variables=variables,
            test_schedule=f"test-{name}",
        )
        for name, (label, variables) in _KINDS.items()
    ]
