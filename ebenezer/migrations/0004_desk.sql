-- News, notes, reports and health.

-- Owner: news. One row for a story, however many portfolios hold the company or papers repeat it.
CREATE TABLE stories (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    isin         text COLLATE "C" NOT NULL,
    source       text COLLATE "C" NOT NULL CHECK (source IN ('google', 'bse')),
    key          text COLLATE "C" NOT NULL,
    company      text NOT NULL,
    title        text NOT NULL,
    url          text NOT NULL,
    publisher    text NOT NULL,
    published_at timestamptz NOT NULL,
    summary      text NOT NULL,
    category     text NOT NULL,
    UNIQUE (isin, source, key)
);
CREATE INDEX stories_newest_first ON stories (isin, source, published_at DESC, id);
CREATE INDEX stories_by_age ON stories (published_at);

-- Owner: news. Never updated.
CREATE TABLE verdicts (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    story_id bigint NOT NULL REFERENCES stories ON DELETE CASCADE,
    rules    text COLLATE "C" NOT NULL, -- A digest of the rules, or of the skip list's phrase.
    verdict  text NOT NULL CHECK (verdict IN ('signal', 'humbug', 'stale', 'unclear', 'offtopic', 'routine')),
    reason   text NOT NULL,
    UNIQUE (story_id, rules)
);

-- Owner: news. A portfolio's stories and, beside each, the verdict it was given (0: none yet).
-- Arrays, because a row for each pair would be millions of rows a day for a few thousand portfolios.
CREATE TABLE news_feeds (
    portfolio_id bigint PRIMARY KEY REFERENCES portfolios ON DELETE CASCADE,
    story_ids    bigint[] NOT NULL,
    verdict_ids  bigint[] NOT NULL,
    checked_at   timestamptz NOT NULL
);

-- Owner: news. How a request that portfolios share last went: a company's stories, or its verdicts.
CREATE TABLE news_errands (
    key         text COLLATE "C" PRIMARY KEY,
    done_at     timestamptz NOT NULL,
    reach       smallint NOT NULL, -- Days back.
    fault       text,
    retry_after real -- Set when the fault is a passing one.
);

-- Owner: news. Who is on an errand now. Losing these rows costs at most a repeated request.
CREATE UNLOGGED TABLE news_turns (
    key        text COLLATE "C" PRIMARY KEY,
    holder     bigint NOT NULL,
    held_until timestamptz NOT NULL
);

-- Owner: notes.
CREATE TABLE notes (
    portfolio_id   bigint NOT NULL REFERENCES portfolios ON DELETE CASCADE,
    page           text NOT NULL CHECK (page IN ('today', 'portfolio')),
    -- The published note, and what the model was sent for it. Null until one passes the checks.
    text           text,
    written_at     timestamptz,
    model          text,
    system         text,
    facts          text,
    -- A later attempt that was not published. Its words are never stored.
    refusal        text,
    refused_at     timestamptz,
    refused_system text,
    refused_facts  text,
    PRIMARY KEY (portfolio_id, page)
);

-- Owner: reports. `sending` is committed before the body leaves, and never leads to another copy.
CREATE TABLE deliveries (
    step_key     text COLLATE "C" NOT NULL,
    address      text NOT NULL, -- Lower case.
    portfolio_id bigint NOT NULL REFERENCES portfolios ON DELETE CASCADE,
    run_id       bigint NOT NULL,
    status       text NOT NULL CHECK (status IN ('sending', 'sent', 'unknown', 'deferred', 'refused')),
    detail       text NOT NULL DEFAULT '',
    token        bigint NOT NULL, -- Names the one try that may say how it ended.
    marked_at    timestamptz NOT NULL DEFAULT app_now(),
    PRIMARY KEY (step_key, address)
);
CREATE INDEX deliveries_of_a_portfolio ON deliveries (portfolio_id, marked_at);

-- Owner: health.
CREATE TABLE source_health (
    source        text PRIMARY KEY,
    position      smallint NOT NULL,
    detail        text NOT NULL,
    checked_at    timestamptz NOT NULL,
    checked_by    text NOT NULL, -- The step, so that one that is repeated counts once.
    failures      integer NOT NULL, -- In a row; 0 is healthy.
    failing_since timestamptz,
    alerted_at    timestamptz
);

-- Owner: health. Alerts that ntfy has not taken yet.
CREATE TABLE alerts_owed (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    title      text NOT NULL,
    message    text NOT NULL,
    good_news  boolean NOT NULL,
    raised_at  timestamptz NOT NULL DEFAULT app_now(),
    held_until timestamptz NOT NULL DEFAULT '-infinity' -- While one replica is sending it.
);

-- Owner of each row: the service that holds the secret, which says here at its start what it is connected to.
CREATE TABLE connections (
    name   text PRIMARY KEY CHECK (name IN ('model', 'mail', 'alerts')),
    target text -- Null: nothing is set.
);
