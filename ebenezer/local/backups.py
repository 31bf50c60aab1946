"""Backup and restore, with PostgreSQL's own tools."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from ebenezer.local import programs
from ebenezer.local.errors import LocalError

HAS_SCHEMA = "SELECT to_regclass('portfolios') IS NOT NULL"
HOLDS_DATA = "SELECT EXISTS (SELECT FROM portfolios) OR EXISTS (SELECT FROM chains)"

# A backup does not know what was mailed or called after it was taken. So what was under way then is
# stopped, and due times since then are passed over wherever running twice would be seen outside.
# Prices and news are left to catch up.
PASS_OVER_THE_GAP = """
    RESET ALL;
    INSERT INTO deliveries (step_key, address, portfolio_id, run_id, status, detail, token)
    SELECT DISTINCT concat_ws('-', r.lineage, at - 1, p.id), lower(address), p.id, r.id, 'unknown',
        'under way when the backup was taken', 0
    FROM runs r JOIN portfolios p ON p.id = ANY(r.portfolios), unnest(p.report_to) AS address,
        json_array_elements(r.plan::json -> 'steps') WITH ORDINALITY AS planned (step, at)
    WHERE r.status = 'running' AND step -> 'job' ->> 'name' = 'report'
    ON CONFLICT (step_key, address) DO UPDATE SET status = 'unknown' WHERE deliveries.status = 'deferred';
    UPDATE runs SET status = 'stopped', finished_at = app_now(), open_steps = 0,
                    summary = 'Under way when the backup was taken'
    WHERE status = 'running';
    UPDATE steps SET phase = 'settled', refreshes = NULL, finished_at = coalesce(finished_at, app_now()),
                     status = CASE WHEN finished_at IS NULL THEN 'stopped' ELSE status END
    WHERE phase <> 'settled';
    UPDATE run_alerts SET sent_at = app_now() WHERE sent_at IS NULL;
    DELETE FROM alerts_owed;
    UPDATE dues SET outcome = 'a backup was restored' WHERE outcome IS NULL;

    -- The clock finds this due time already settled, and goes on to the next.
    WITH passed AS (
        UPDATE schedules SET owed_from = NULL, owed_at = NULL, next_due_at = greatest(next_due_at, app_now())
        WHERE wake_at <= app_now() AND (kind = 'chain' OR chain = 'report')
        RETURNING id, next_due_at
    )
    INSERT INTO dues (schedule_id, due_at, first_at, missed, outcome)
    SELECT id, next_due_at, next_due_at, true, 'a backup was restored'
    FROM passed WHERE next_due_at = app_now();

    DELETE FROM control_firings;
    UPDATE scheduleControl SET currentState = 'stopped - nextRunTs is earlier than lastRunTs'
    WHERE currentState = 'running' OR (currentState = 'notRunning' AND nextRunTs <= app_now());
    ANALYZE;
"""


def client(program: str, url: str | None) -> tuple[list[str], dict[str, str]]:
    """The command and the environment with which one of PostgreSQL's programs reaches `url`."""
    command, environment = [str(programs.postgres(program))], {"PGCONNECT_TIMEOUT": "10", **os.environ}
    if url:
        # Anyone on the machine can read a command line.
        parts = urlsplit(url)
        if parts.password:
            environment["PGPASSWORD"] = unquote(parts.password)
            url = url.replace(f":{parts.password}@", "@", 1)
        command += ["--no-password", f"--dbname={url}"]
    return command, environment


def _run(program: str, *arguments: str, url: str | None = None, stdout: IO[bytes] | None = None) -> str:
    command, environment = client(program, url)
    done = subprocess.run(
        [*command, *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=stdout or subprocess.PIPE,
        stderr=subprocess.PIPE,
        check=False,
    )
    if done.returncode != 0:
        raise LocalError(done.stderr.decode(errors="replace").strip() or f"{program} was stopped.")
    return (done.stdout or b"").decode(errors="replace")


def _is_true(url: str, query: str) -> bool:
    return _run("psql", "--no-psqlrc", "--tuples-only", f"--command={query}", url=url).strip() == "t"


def dump(url: str, file: IO[bytes]) -> None:
    if not _is_true(url, HAS_SCHEMA):
        raise LocalError("There is nothing to back up: Ebenezer has never run on this database.")
    _run("pg_dump", "--format=custom", url=url, stdout=file)


def restore(url: str, backup: Path) -> None:
    """All or nothing, in one transaction, so a running clock never sees the gap as downtime."""
    try:
        contents = _run("pg_restore", "--list", str(backup.absolute()))
    except programs.MissingProgram:
        raise
    except LocalError as error:
        raise LocalError(f"This is not a backup that can be read. {error}") from None
    if " schema_migrations " not in contents or " portfolios " not in contents:
        raise LocalError("This is a PostgreSQL dump, but not of Ebenezer.")
    if _is_true(url, HAS_SCHEMA) and _is_true(url, HOLDS_DATA):
        raise LocalError(
            "This instance has portfolios or chains, which a restore would destroy. "
            "Restore into an empty one: a new EBENEZER_HOME, or a new database."
        )
    with tempfile.NamedTemporaryFile() as script:
        options = ("--clean", "--if-exists", "--no-owner", "--no-privileges", "--file=-")
        _run("pg_restore", *options, str(backup.absolute()), stdout=script)
        _apply(url, script.name)


def _apply(url: str, script: str) -> None:
    options = ("--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=verbose")
    for attempts_left in reversed(range(5)):
        try:
            _run("psql", *options, f"--file={script}", f"--command={PASS_OVER_THE_GAP}", url=url)
        except LocalError as error:
            # Running services take the same tables' locks in another order.
            if not (attempts_left and "40P01" in str(error)):
                raise LocalError(f"Nothing was restored. {error}") from None
        else:
            return
