"""The health service's queries."""

STANDINGS = "SELECT source, checked_by, failures, failing_since, alerted_at FROM source_health"

SAVE_CHECK = """
    INSERT INTO source_health VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
    ON CONFLICT (source) DO UPDATE
    SET position = $2, detail = $3, checked_at = $4, checked_by = $5,
        failures = $6, failing_since = $7, alerted_at = $8
"""

FORGET_OTHERS = "DELETE FROM source_health WHERE source <> ALL($1::text[])"

OWE = "INSERT INTO alerts_owed (title, message, good_news) VALUES ($1, $2, $3)"

# Only the oldest, so that "working again" never overtakes "failing".
HOLD_OLDEST = """
    UPDATE alerts_owed SET held_until = clock_timestamp() + interval '90 seconds'
    WHERE id = (SELECT min(id) FROM alerts_owed) AND held_until < clock_timestamp()
    RETURNING *, app_now() - raised_at AS age
"""

LET_GO = "UPDATE alerts_owed SET held_until = '-infinity' WHERE id = $1"

SENT = "DELETE FROM alerts_owed WHERE id = $1"

DROP_OLD = "DELETE FROM alerts_owed WHERE raised_at < app_now() - interval '7 days'"

ANY_OWED = "SELECT EXISTS (SELECT FROM alerts_owed)"

# The owner's own chain may fail every minute, so its failures wait an hour after it was last in an alert.
_RIPE = """
    sent_at IS NULL AND NOT (schedule_id LIKE 'chain:%' AND schedule_id IN (
        SELECT schedule_id FROM run_alerts WHERE sent_at BETWEEN app_now() - interval '1 hour' AND app_now()
    ))
"""

# More may be coming while runs that were due at the same time have yet to start or end.
FAILED_RUNS = f"""
    WITH ripe AS (SELECT run_id, raised_at FROM run_alerts WHERE {_RIPE}),
    times AS (SELECT DISTINCT due_at FROM ripe JOIN runs ON id = run_id)
    SELECT count(*) AS ripe, EXISTS (SELECT FROM run_alerts WHERE sent_at IS NULL) AS any_owed,
           app_now() - min(raised_at) AS oldest, app_now() - max(raised_at) AS newest,
           EXISTS (SELECT FROM runs JOIN times USING (due_at) WHERE status = 'running')
           OR EXISTS (SELECT FROM dues JOIN times USING (due_at) WHERE outcome IS NULL AND NOT held)
           AS more_coming
    FROM ripe
"""

TAKE_FAILED_RUNS = f"""
    WITH taken AS (UPDATE run_alerts SET sent_at = app_now() WHERE {_RIPE} RETURNING run_id, label, text)
    SELECT label, text FROM taken ORDER BY run_id
"""

DISMISS_FAILED_RUNS = "UPDATE run_alerts SET sent_at = app_now() WHERE sent_at IS NULL"
