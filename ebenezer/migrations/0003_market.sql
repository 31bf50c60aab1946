-- Market data and net worth history. Owner: prices.

-- What each source calls an ISIN. Retired ISINs stay, because old trades still name them.
CREATE TABLE listings (
    isin    text COLLATE "C" NOT NULL,
    -- 'companies' is NSE's list of shares, the only source of a company's full name.
    source  text NOT NULL CHECK (source IN ('nse', 'bse', 'amfi', 'companies')),
    symbol  text COLLATE "C",
    code    text COLLATE "C", -- BSE's scrip code, AMFI's scheme code, or 'SME' on that board of NSE's.
    name    text NOT NULL,
    seen_on date NOT NULL, -- The day of the file that gave this wording; an older file never replaces it.
    PRIMARY KEY (isin, source)
);
CREATE INDEX listings_by_symbol ON listings (symbol) WHERE symbol IS NOT NULL;

CREATE TABLE symbol_changes (
    old text NOT NULL,
    day date NOT NULL,
    new text NOT NULL,
    PRIMARY KEY (old, day)
);

-- What a trade means when it gives only a ticker, a code or a name: an ISIN, or for a coin its id.
CREATE TABLE matches (
    kind       text NOT NULL,
    instrument text NOT NULL,
    target     text NOT NULL,
    PRIMARY KEY (kind, instrument)
);

CREATE TABLE closes (
    instrument text COLLATE "C" NOT NULL, -- An ISIN, 'GOLD', 'SILVER' (a gram, pure) or 'coin:<id>'.
    source     text COLLATE "C" NOT NULL, -- 'nse', 'bse', 'amfi', 'metals' or 'coins'.
    day        date NOT NULL,
    price      numeric NOT NULL CHECK (price > 0),
    PRIMARY KEY (instrument, source, day)
);

-- The days for which a source has stored any close. A new day can go in by COPY, with nothing to collide with.
CREATE TABLE priced_days (
    source text NOT NULL,
    day    date NOT NULL,
    PRIMARY KEY (source, day)
);

CREATE TABLE index_levels (
    name  text COLLATE "C" NOT NULL, -- Upper case.
    day   date NOT NULL,
    level numeric NOT NULL CHECK (level > 0),
    PRIMARY KEY (name, day)
);

-- Splits, bonuses, and actions that move a price but cannot be applied.
CREATE TABLE actions (
    symbol  text COLLATE "C" NOT NULL, -- NSE's on the ex-date, or BSE's scrip code.
    ex_date date NOT NULL,
    kind    text NOT NULL CHECK (kind IN ('split', 'bonus', 'flag')),
    subject text NOT NULL,
    factor  text NOT NULL, -- What the shares are multiplied by, as a fraction such as '4/3'.
    board   text NOT NULL CHECK (board IN ('equities', 'sme', 'mf', 'bse')), -- Whose list gave it.
    PRIMARY KEY (symbol, ex_date, kind, subject, board)
);

-- Dated files: those stored, and those known not to exist.
CREATE TABLE fetched_days (
    source     text NOT NULL CHECK (source IN ('nse', 'bse', 'indices', 'amfi')),
    day        date NOT NULL,
    prices     integer NOT NULL, -- How many the file had. 0: there is no file.
    fetched_on date NOT NULL,
    complete   boolean NOT NULL, -- False: ask again. It looked cut, or closes dropped from it are now needed.
    PRIMARY KEY (source, day)
);

-- The unbroken run of days for which something is done, such as 'actions:<board>' or 'index:<NAME>'.
CREATE TABLE fetched_spans (
    feed      text PRIMARY KEY,
    first_day date NOT NULL,
    last_day  date NOT NULL
);

-- Instruments in somebody's books, whose closes are kept for good.
CREATE TABLE tracked (
    instrument text COLLATE "C" PRIMARY KEY, -- For a company's shares, the nine characters its ISINs share.
    since      date NOT NULL
);

-- Each load that can change a net worth, and the first day that it touches. Versions commit in order.
CREATE TABLE market_changes (
    version bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    since   date NOT NULL
);

CREATE TABLE snapshots (
    portfolio_id bigint NOT NULL,
    day          date NOT NULL,
    net_worth    numeric NOT NULL,
    cost         numeric NOT NULL,
    unpriced     integer NOT NULL, -- Holdings counted at cost that day.
    PRIMARY KEY (portfolio_id, day)
);

-- What a portfolio's snapshots were computed from, so that a run redoes only the days that changed.
CREATE TABLE snapshot_marks (
    portfolio_id   bigint PRIMARY KEY REFERENCES portfolios ON DELETE CASCADE,
    books_version  bigint NOT NULL,
    market_version bigint NOT NULL,
    day            date NOT NULL,
    taken_at       timestamptz NOT NULL
);

-- A foreign key would cost a lookup for every day of every portfolio; the mark carries the cascade instead.
CREATE FUNCTION drop_snapshots() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM snapshots WHERE portfolio_id = OLD.portfolio_id;
    RETURN NULL;
END $$;
CREATE TRIGGER drop_snapshots AFTER DELETE ON snapshot_marks FOR EACH ROW EXECUTE FUNCTION drop_snapshots();
