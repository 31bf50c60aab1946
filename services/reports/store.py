"""The reports service's queries."""

ADDRESSES = "SELECT report_to FROM portfolios WHERE id = $1"

# Only this step sends under its key, so a `sending` found at its start was left by a try that was cut.
EARLIER = """
    WITH cut AS (
        UPDATE deliveries SET status = 'unknown', detail = $2 WHERE step_key = $1 AND status = 'sending'
    )
    SELECT address, run_id, CASE status WHEN 'sending' THEN 'unknown' ELSE status END AS status,
           CASE status WHEN 'sending' THEN $2 ELSE detail END AS detail
    FROM deliveries WHERE step_key = $1
"""

# Replaces only a mark that says for certain that no copy was taken, or this try's own.
MARK = """
    INSERT INTO deliveries (step_key, portfolio_id, run_id, token, address, status, detail)
    SELECT $1, $2, $3, $4, * FROM unnest($5::text[], $6::text[], $7::text[])
    ON CONFLICT (step_key, address) DO UPDATE
    SET run_id = $3, token = $4, status = excluded.status, detail = excluded.detail, marked_at = app_now()
    WHERE deliveries.status IN ('deferred', 'refused') OR deliveries.token = $4
    RETURNING address
"""

SETTLE = """
    UPDATE deliveries SET status = $4, detail = $5
    WHERE step_key = $1 AND token = $2 AND address = ANY($3::text[])
"""

# A mark is kept for as long as its schedule has a run that could be resumed into the same key.
PRUNE = """
    DELETE FROM deliveries
    WHERE portfolio_id = $1 AND marked_at < app_now() - make_interval(days => $2) AND step_key <> $3
      AND NOT EXISTS (SELECT FROM runs WHERE id = run_id)
"""
