"""Bring the schema up to date, one process at a time."""

from importlib.resources import files

from ebenezer.runtime.database import Database
from ebenezer.runtime.faults import CannotStart

_MIGRATION_LOCK = 0xEBE_0001

_CREATE_LEDGER = """
    CREATE TABLE IF NOT EXISTS schema_migrations (
        version    integer PRIMARY KEY,
        applied_at timestamptz NOT NULL DEFAULT now()
    )
"""


def migrations() -> dict[int, str]:
    scripts = (path for path in files("ebenezer.migrations").iterdir() if path.name.endswith(".sql"))
    return dict(sorted((int(path.name.partition("_")[0]), path.read_text("utf-8")) for path in scripts))


async def migrate(database: Database) -> None:
    known = migrations()
    async with database.transaction(lock=_MIGRATION_LOCK) as db:
        await db.execute(_CREATE_LEDGER)
        applied = {row["version"] for row in await db.fetch("SELECT version FROM schema_migrations")}
        if newer := applied - known.keys():
            raise CannotStart(
                f"the database has schema version {max(newer)}, and this Ebenezer knows only up to "
                f"{max(known)}; upgrade it to the version that last used this database"
            )
        for version, script in known.items():
            if version not in applied:
                await db.execute(script)
                await db.execute("INSERT INTO schema_migrations (version) VALUES ($1)", version)
