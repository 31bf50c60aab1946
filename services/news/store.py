"""The news service's queries."""

# A mark from the future means that the clock was set back.
PORTFOLIO = """
    SELECT news_judge, news_rules, news_skip, news_days, news_stories, story_ids, verdict_ids,
           CASE WHEN checked_at <= app_now() THEN checked_at END AS checked_at,
           (SELECT started_at FROM runs WHERE id = $2) AS run_started_at
    FROM portfolios LEFT JOIN news_feeds ON portfolio_id = id WHERE id = $1
"""

KNOWN_STORIES = """
    SELECT key, title, url, publisher, published_at, summary, category FROM stories
    WHERE isin = $1 AND source = $2 AND published_at >= $3
"""

# A story dated in the future would stay the newest for good.
ADD_STORIES = """
    INSERT INTO stories (isin, source, company, key, title, url, publisher, published_at, summary, category)
    SELECT $1, $2, $3, key, title, url, publisher, least(published_at, app_now()), summary, category
    FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::timestamptz[], $9::text[], $10::text[])
        AS new (key, title, url, publisher, published_at, summary, category)
    ON CONFLICT DO NOTHING
"""

# The newest from each source for each company, and those of earlier runs that are still recent.
CHOOSE_STORIES = """
    SELECT newest.* FROM unnest($1::text[]) AS held (isin), unnest('{google,bse}'::text[]) AS feed (source),
    LATERAL (
        SELECT id, isin, title || ' ' || category AS text FROM stories
        WHERE isin = held.isin COLLATE "C" AND source = feed.source COLLATE "C" AND published_at >= $2
        ORDER BY published_at DESC, id LIMIT $3
    ) newest
    UNION ALL
    SELECT id, isin, title || ' ' || category FROM stories WHERE id = ANY($4::bigint[]) AND published_at >= $5
"""

STORIES = """
    SELECT id, key, title, url, publisher, published_at, summary, category FROM stories
    WHERE id = ANY($1::bigint[]) ORDER BY id
"""

VERDICTS = "SELECT story_id, id FROM verdicts WHERE story_id = ANY($1::bigint[]) AND rules = $2"

ADD_VERDICTS = """
    INSERT INTO verdicts (story_id, rules, verdict, reason)
    SELECT story_id, $1, verdict, reason
    FROM unnest($2::bigint[], $3::text[], $4::text[]) AS new (story_id, verdict, reason) ORDER BY story_id
    ON CONFLICT DO NOTHING
"""

SAVE_FEED = """
    INSERT INTO news_feeds SELECT id, $2, $3, app_now() FROM portfolios WHERE id = $1 FOR KEY SHARE
    ON CONFLICT (portfolio_id) DO UPDATE SET story_ids = $2, verdict_ids = $3, checked_at = app_now()
"""

MARK_CHECKED = "UPDATE news_feeds SET checked_at = app_now() WHERE portfolio_id = $1"

PRUNE = """
    WITH errands AS (DELETE FROM news_errands WHERE done_at < app_now() - interval '7 days')
    DELETE FROM stories WHERE id IN (
        SELECT id FROM stories
        WHERE published_at < app_now()
            - make_interval(days => 7 + (SELECT greatest($1, max(news_days)) FROM portfolios))
        FOR UPDATE SKIP LOCKED
    )
"""

ERRANDS = "SELECT * FROM news_errands WHERE key = ANY($1::text[]) AND done_at <= app_now()"

RECORD_ERRAND = """
    INSERT INTO news_errands VALUES ($1, app_now(), $2, $3, $4)
    ON CONFLICT (key) DO UPDATE SET done_at = app_now(), reach = $2, fault = $3, retry_after = $4
"""

DROP_LAPSED_TURNS = """
    DELETE FROM news_turns
    WHERE key IN (SELECT key FROM news_turns WHERE held_until < clock_timestamp() FOR UPDATE SKIP LOCKED)
"""

# In order, so that two takers cannot wait for each other.
TAKE_TURNS = """
    INSERT INTO news_turns
    SELECT key, $2, clock_timestamp() + make_interval(secs => $3) FROM unnest($1::text[]) AS key ORDER BY key
    ON CONFLICT DO NOTHING RETURNING key
"""

RENEW_TURNS = (
    "UPDATE news_turns SET held_until = clock_timestamp() + make_interval(secs => $2) WHERE holder = $1"
)

RELEASE_TURN = "DELETE FROM news_turns WHERE key = $1 AND holder = $2"

RELEASE_TURNS = "DELETE FROM news_turns WHERE holder = $1"

ANY_TURN_HELD = """
    SELECT EXISTS (SELECT FROM news_turns WHERE key = ANY($1::text[]) AND held_until >= clock_timestamp())
"""
