"""The snapshot's queries."""

# For each portfolio, the first day whose snapshot may be wrong or missing: null if none is.
STALE = """
    SELECT id, portfolios.books_version,
        (SELECT coalesce(max(version), 0) FROM market_changes) AS market_version,
        CASE WHEN mark.books_version = portfolios.books_version THEN least(
            (SELECT min(since) FROM market_changes WHERE version > mark.market_version),
            CASE WHEN mark.day <> $2 THEN least(mark.day + 1, $2) END
        ) ELSE '-infinity' END AS since
    FROM portfolios LEFT JOIN snapshot_marks AS mark ON mark.portfolio_id = id
    WHERE id = ANY($1)
"""

# Holds off the deletion of those portfolios until the commit, and answers with the ones that still exist.
MARK = """
    INSERT INTO snapshot_marks (portfolio_id, books_version, market_version, day, taken_at)
    SELECT id, taken.books_version, taken.market_version, $4, $5
    FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) AS taken (id, books_version, market_version)
        JOIN portfolios USING (id)
    ORDER BY id FOR KEY SHARE OF portfolios
    ON CONFLICT (portfolio_id) DO UPDATE SET books_version = excluded.books_version,
        market_version = excluded.market_version, day = excluded.day, taken_at = excluded.taken_at
    RETURNING portfolio_id
"""

CLEAR = """
    DELETE FROM snapshots WHERE ctid = ANY(ARRAY(
        SELECT found.ctid FROM unnest($1::bigint[], $2::date[]) AS stale (id, since), LATERAL (
            SELECT ctid FROM snapshots WHERE portfolio_id = stale.id AND day >= stale.since OFFSET 0
        ) AS found
    ))
"""
