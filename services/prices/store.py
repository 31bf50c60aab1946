"""The prices service's queries. The caller opens the transaction."""

from datetime import date

from ebenezer.runtime.database import Connection

# Writers take turns, so that market versions commit in order.
_LOCK = "SELECT pg_advisory_xact_lock(hashtext('ebenezer.market'))"

IS_TRACKED = "EXISTS (SELECT FROM tracked WHERE tracked.instrument IN ({0}, left({0}, 9)))"

NAMED_IN_BOOKS = """
    SELECT kind, instrument, coin_id, min(symbol) AS symbol, min(day) AS since FROM trades
    WHERE $1::text IS NULL OR kind = $1 GROUP BY kind, instrument, coin_id
"""

BENCHMARKS = """
    SELECT benchmark, min((SELECT min(day) FROM trades WHERE portfolio_id = portfolios.id)) AS since
    FROM portfolios GROUP BY benchmark
"""

FETCHED_DAYS = "SELECT source, day, prices, fetched_on, complete FROM fetched_days"

# The day from which there is a history of prices: NSE's first file, else another source's.
HISTORY_START = """
    SELECT day FROM fetched_days WHERE prices > 0 AND source <> 'indices' ORDER BY source DESC, day LIMIT 1
"""

MARK_DAYS = """
    INSERT INTO fetched_days (source, day, prices, fetched_on, complete)
    SELECT $1, day, prices, $4, true FROM unnest($2::date[], $3::integer[]) AS fetched (day, prices)
    ON CONFLICT (source, day) DO UPDATE
    SET prices = greatest(fetched_days.prices, excluded.prices), fetched_on = $4, complete = true
"""

# A file far shorter than any near it may be cut between two rows. The same length on a later day
# settles it. The first file of all has nothing to go by, until the days before it come.
MARK_EXCHANGE_FILE = """
    WITH doubted AS (
        UPDATE fetched_days SET complete = false
        WHERE source = $1 AND day - $2::date BETWEEN 1 AND 5 AND prices > 0 AND prices < 0.6 * $3::integer
    )
    INSERT INTO fetched_days (source, day, prices, fetched_on, complete)
    VALUES ($1, $2, $3::integer, $4, $3::integer >= 0.6 * coalesce((
        SELECT min(prices) FROM fetched_days
        WHERE source = $1 AND prices > 0 AND complete AND abs(day - $2) < 10
    ), 0))
    ON CONFLICT (source, day) DO UPDATE
    SET prices = $3, fetched_on = $4,
        complete = excluded.complete OR (fetched_days.prices = $3 AND fetched_days.fetched_on < $4)
    RETURNING complete
"""

ASK_AGAIN = """
    UPDATE fetched_days SET complete = false
    FROM unnest($1::text[], $2::date[]) AS needed (instrument, since)
    WHERE prices > 0 AND day >= needed.since - 7 AND day < $3 AND source IN (
        SELECT source FROM listings WHERE isin >= needed.instrument AND isin < needed.instrument || '~'
    )
"""

EXTEND_SPAN = """
    INSERT INTO fetched_spans AS span VALUES ($1, $2, $3) ON CONFLICT (feed)
    DO UPDATE SET first_day = least(span.first_day, $2), last_day = greatest(span.last_day, $3)
"""

ALL_LISTINGS = "SELECT isin, source, symbol, code, name FROM listings ORDER BY seen_on, isin"

LAST_RATES = """
    SELECT DISTINCT ON (instrument) lower(instrument) AS metal, day, price,
        min(day) OVER (PARTITION BY instrument) AS first_day
    FROM closes WHERE instrument IN ('GOLD', 'SILVER') AND source = 'metals' AND day <= $1
    ORDER BY instrument, day DESC
"""

COIN_DAYS = "SELECT day FROM closes WHERE instrument = $1 AND source = 'coins' AND day >= $2"

SAVE_LEVELS = """
    INSERT INTO index_levels SELECT * FROM unnest($1::text[], $2::date[], $3::numeric[])
    ON CONFLICT (name, day) DO UPDATE SET level = excluded.level WHERE index_levels.level <> excluded.level
"""

# The first weekday from $2 that has no level and is not known to have had no market.
FIRST_DAY_WITHOUT_LEVEL = """
    SELECT min(asked) FROM (SELECT $2::date + generate_series(0, $3::date - $2::date) AS asked) AS days
    WHERE extract(isodow FROM asked) < 6
        AND NOT EXISTS (SELECT FROM index_levels WHERE name = $1 AND day = asked)
        AND NOT EXISTS (SELECT FROM fetched_days WHERE source = 'nse' AND day = asked AND prices = 0)
"""

SAVE_SYMBOL_CHANGES = """
    INSERT INTO symbol_changes SELECT * FROM unnest($1::text[], $2::date[], $3::text[])
    ON CONFLICT DO NOTHING RETURNING day
"""

# Makes the stored actions of each symbol and day in a reply from board $8 those of the reply, so that a
# reworded one does not count twice, and drops any that were announced for after $6 and have been put off.
SAVE_ACTIONS = f"""
    WITH given AS (
        SELECT * FROM unnest($1::text[], $2::date[], $3::text[], $4::text[], $5::text[])
            AS given (symbol, ex_date, kind, subject, factor)
    ), dropped AS (
        DELETE FROM actions
        WHERE board = $8
            AND (ex_date > $6 AND ex_date <= $7 OR (symbol, ex_date) IN (SELECT symbol, ex_date FROM given))
            AND (symbol, ex_date, kind, subject) NOT IN (SELECT symbol, ex_date, kind, subject FROM given)
        RETURNING symbol, ex_date
    ), added AS (
        INSERT INTO actions SELECT *, $8 FROM given ON CONFLICT DO NOTHING RETURNING symbol, ex_date
    )
    SELECT min(ex_date) FROM (TABLE dropped UNION ALL TABLE added) AS changed
    WHERE $8 = 'bse' OR symbol IN (SELECT old FROM symbol_changes)
        OR EXISTS (SELECT FROM listings WHERE symbol = changed.symbol AND {IS_TRACKED.format("isin")})
"""

SAVE_MATCHES = """
    INSERT INTO matches SELECT * FROM unnest($1::text[], $2::text[], $3::text[])
    ON CONFLICT (kind, instrument) DO UPDATE SET target = excluded.target
    WHERE matches.target <> excluded.target
    RETURNING instrument
"""

COIN_MATCHES = "SELECT instrument, target FROM matches WHERE kind = 'coin'"

TRACKED = "SELECT instrument, since FROM tracked"

TRACK = """
    INSERT INTO tracked SELECT * FROM unnest($1::text[], $2::date[])
    ON CONFLICT (instrument) DO UPDATE SET since = excluded.since
"""

UNTRACK = "DELETE FROM tracked WHERE instrument = ANY($1)"

DROP_OLD_CLOSES = f"""
    DELETE FROM closes WHERE source IN ('nse', 'bse', 'amfi') AND day < $1
        AND NOT {IS_TRACKED.format("closes.instrument")}
"""

# A change is not needed once a later one reaches at least as far back.
_NOTE_CHANGE = """
    WITH superseded AS (DELETE FROM market_changes WHERE since >= $1)
    INSERT INTO market_changes (since) VALUES ($1)
"""


async def lock(db: Connection) -> None:
    await db.execute(_LOCK)


async def note_change(db: Connection, since: date | None) -> None:
    """Make snapshots from that day on stale. The caller holds the lock."""
    if since is not None:
        await db.execute(_NOTE_CHANGE, since)
