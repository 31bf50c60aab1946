"""The few things that the pages read and the API has no route for."""

from services.coordinator.api.runs import STEP_COLUMNS

# $2 is the portfolios that may be seen, or null for all.
LAST_OR_FIRST = """
    (SELECT id, name FROM portfolios WHERE id = $1 AND ($2::bigint[] IS NULL OR id = ANY($2)))
    UNION ALL (SELECT id, name FROM portfolios WHERE $2 IS NULL ORDER BY id LIMIT 1)
    UNION ALL (SELECT id, name FROM portfolios WHERE id = ANY($2) ORDER BY id LIMIT 1)
    LIMIT 1
"""

NAMES = "SELECT id, name FROM portfolios WHERE id = ANY($1) ORDER BY id"

LISTED_NAMES = """
    SELECT DISTINCT ON (isin) isin, name FROM listings WHERE isin = ANY($1) AND name <> ''
    ORDER BY isin, source IN ('companies', 'amfi') DESC
"""

IS_BEING_PRICED = """
    SELECT EXISTS (SELECT FROM refreshes_owed WHERE portfolio_id = $1) OR EXISTS (
        SELECT FROM runs WHERE schedule_id = 'import' AND status = 'running' AND $1 = ANY(portfolios)
    )
"""

STORED_PRICES = """
    SELECT source, min(day) AS first, max(day) AS last, count(*) AS days FROM priced_days GROUP BY source
"""

_SOUGHT = """
    run_id = $1 AND portfolio_id <> 0
    AND ($2 = '' OR (SELECT strpos(lower(name), lower($2)) > 0 FROM portfolios WHERE id = portfolio_id))
"""

# One lane for each portfolio: those that failed, then those that warned or are running, then the rest.
# Only as many of the rest are read as could reach the page.
LANES = f"""
    SELECT portfolio_id FROM (
        SELECT portfolio_id,
            CASE WHEN status IN ('failed', 'interrupted') THEN 1 WHEN warning THEN 2 ELSE 3 END AS rank
        FROM steps WHERE {_SOUGHT} AND (status IN ('failed', 'interrupted', 'running') OR warning)
        UNION ALL
        SELECT portfolio_id, 4 FROM unnest($5::smallint[]) AS k (position) CROSS JOIN LATERAL (
            SELECT portfolio_id FROM steps WHERE {_SOUGHT} AND position = k.position
            ORDER BY portfolio_id LIMIT $3::bigint + $4::bigint
        ) first
    ) ranked
    GROUP BY portfolio_id ORDER BY min(rank), portfolio_id OFFSET $3 LIMIT $4
"""

STEPS_IN_LANES = f"""
    SELECT {STEP_COLUMNS} FROM steps
    WHERE run_id = $1 AND position = ANY($2::smallint[]) AND portfolio_id = ANY($3::bigint[])
    ORDER BY position
"""
