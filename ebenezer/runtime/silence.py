"""Replacing database connections that neither answer nor close, as after a failover.

Left alone, each would wait out its own time limit, one after another, and claims would lapse meanwhile.
"""

import asyncpg
import structlog

from ebenezer.runtime.database import Database

log = structlog.get_logger()

_SUSPECT_SECONDS = 1.5

# A slow query is not silence: the server says that it is working on it.
_HEARD_FROM = """
    SELECT pg_backend_pid(), array(
        SELECT pid FROM pg_stat_activity WHERE state <> 'idle' OR state_change > now() - interval '1 s'
    )
"""


async def replace_silent(url: str, *pools: Database) -> None:
    """Asks the server nothing unless a connection has been in use for a while."""
    suspects = [pool.lent_for(_SUSPECT_SECONDS) for pool in pools]
    if not any(suspects):
        return
    try:
        probe = await asyncpg.connect(url, statement_cache_size=0, timeout=3, command_timeout=3)
        try:
            [(own_pid, heard_from)] = await probe.fetch(_HEARD_FROM)
            pooled = own_pid != probe.get_server_pid()
        finally:
            probe.terminate()
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
        return  # It is away altogether.
    silent = [
        connection
        for pool, before in zip(pools, suspects, strict=True)
        for pid, connection in pool.lent_for(_SUSPECT_SECONDS).items()
        if before.get(pid) is connection and pid not in heard_from
    ]
    if not pooled:  # A pooler makes up its process ids, so they tell nothing.
        for connection in silent:
            log.warning("database.connection_silent")
            connection.terminate()
    if silent:
        for pool in pools:
            await pool.replace_idle_connections()
