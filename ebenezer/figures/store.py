"""Queries that read books and market data. Nothing here writes."""

TRADES = """
    SELECT portfolio_id, day, kind, instrument, side, quantity, amount, charges, symbol, name, folio, karat,
        coin_id, opening
    FROM trades WHERE portfolio_id = ANY($1) AND day <= $2 ORDER BY portfolio_id, day, seq, id
"""

BALANCES = "SELECT portfolio_id, account, day, amount FROM balances WHERE portfolio_id = ANY($1) ORDER BY day"

BENCHMARKS = "SELECT id, benchmark FROM portfolios WHERE id = ANY($1)"

MATCHES = """
    SELECT kind, instrument, target
    FROM unnest($1::text[], $2::text[]) AS asked (kind, instrument) JOIN matches USING (kind, instrument)
"""

# The listings of ISINs that start with any of $1, and of ETFs that have their symbol or one of $2.
LISTINGS = """
    WITH own AS (
        SELECT found.* FROM unnest($1::text[]) AS start, LATERAL (
            SELECT isin, source, symbol FROM listings WHERE isin >= start AND isin < start || '~' OFFSET 0
        ) AS found
    ), isins AS (
        SELECT isin FROM own
        UNION
        SELECT isin FROM listings
        WHERE source = 'nse' AND isin LIKE 'INF%' AND symbol = ANY(
            ARRAY(SELECT symbol FROM own WHERE source = 'nse' AND isin LIKE 'INF%') || $2::text[]
        )
    )
    SELECT isin, source, symbol, code, name FROM listings
    WHERE isin = ANY(ARRAY(SELECT isin FROM isins)) ORDER BY seen_on, isin
"""

SYMBOL_CHANGES = "SELECT old, day, new FROM symbol_changes"

# Only the changes that led to the symbols $1, and those that gave any of their earlier symbols away.
SYMBOL_CHANGES_BEHIND = """
    WITH RECURSIVE behind (symbol) AS (
        SELECT unnest($1::text[]) UNION SELECT old FROM symbol_changes JOIN behind ON new = symbol
    )
    SELECT old, day, new FROM symbol_changes JOIN behind ON old = symbol
"""

ACTIONS = """
    SELECT symbol, ex_date, kind, factor, subject FROM actions
    WHERE symbol = ANY($1) AND ex_date <= $2 ORDER BY ex_date, kind DESC, subject
"""

SPAN = "SELECT first_day, last_day FROM fetched_spans WHERE feed = $1"

SPANS = "SELECT feed, first_day, last_day FROM fetched_spans WHERE feed = ANY($1)"

NSE_DAYS = (
    "SELECT array_agg(day) FROM fetched_days WHERE source = 'nse' AND prices > 0 AND complete AND day <= $1"
)

# Each instrument's closes from a day on, and the few before it, however old they are.
CLOSES = """
    SELECT asked.instrument, asked.source, found.days, found.prices
    FROM unnest($1::text[], $2::text[], $3::date[]) AS asked (instrument, source, since), LATERAL (
        SELECT array_agg(day) AS days, array_agg(price::text) AS prices FROM (
            (
                SELECT day, price FROM closes
                WHERE instrument = asked.instrument AND source = asked.source AND day <= asked.since
                ORDER BY day DESC LIMIT $5
            ) UNION ALL (
                SELECT day, price FROM closes
                WHERE instrument = asked.instrument AND source = asked.source
                    AND day > asked.since AND day <= $4
            )
        ) AS run
    ) AS found
    WHERE found.days IS NOT NULL
"""

# An index's last level by each of the days $2.
INDEX_LEVELS = """
    SELECT DISTINCT found.day, found.level FROM unnest($2::date[]) AS asked, LATERAL (
        SELECT day, level FROM index_levels WHERE name = $1 AND day <= asked ORDER BY day DESC LIMIT 1
    ) AS found
    ORDER BY found.day
"""

INDEX_NAMES = """
    WITH RECURSIVE names (name) AS (
        SELECT min(name) FROM index_levels
        UNION ALL
        SELECT (SELECT min(name) FROM index_levels WHERE name > names.name) FROM names WHERE name IS NOT NULL
    )
    SELECT name FROM names WHERE name IS NOT NULL
"""

SNAPSHOTS = """
    SELECT day, net_worth, cost, unpriced FROM snapshots
    WHERE portfolio_id = $1 AND day > $2 AND day <= $3 ORDER BY day LIMIT $4
"""

LATEST_SNAPSHOTS = """
    SELECT id, found.* FROM unnest($1::bigint[]) AS id, LATERAL (
        SELECT day, net_worth, cost, unpriced FROM snapshots WHERE portfolio_id = id ORDER BY day DESC LIMIT 1
    ) AS found
"""
