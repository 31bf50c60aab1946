-- Books. Owner: coordinator.

-- A file's name is not kept, because it often holds a client id.
CREATE TABLE imports (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    portfolio_id bigint NOT NULL REFERENCES portfolios ON DELETE CASCADE,
    imported_at  timestamptz NOT NULL DEFAULT app_now(),
    added        integer NOT NULL,
    duplicates   integer NOT NULL,
    left_out     integer NOT NULL,
    first_day    date,
    last_day     date,
    -- All that the file holds, added or not. A row stays until every import that holds it is undone.
    trade_ids    bigint[] NOT NULL,
    balance_ids  bigint[] NOT NULL
);
CREATE INDEX imports_by_portfolio ON imports (portfolio_id, id);

CREATE TABLE trades (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    portfolio_id bigint NOT NULL REFERENCES portfolios ON DELETE CASCADE,
    day          date NOT NULL,
    seq          bigint NOT NULL DEFAULT 0, -- The second of the day. Trades apply in the order (day, seq, id).
    kind         text NOT NULL CHECK (kind IN ('share', 'fund', 'bond', 'coin', 'gold', 'silver')),
    instrument   text NOT NULL,
    side         text NOT NULL CHECK (side IN ('buy', 'sell')),
    quantity     numeric NOT NULL CHECK (quantity > 0),
    amount       numeric CHECK (amount >= 0),
    charges      numeric NOT NULL DEFAULT 0,
    symbol       text,
    name         text,
    folio        text,
    karat        numeric,
    coin_id      text,
    opening      boolean NOT NULL DEFAULT false,
    ref          text, -- 't' and a trade id, 'o' and an order id, 'l' and a sold lot's dates, or 'u': an unsold lot.
    by_hand      boolean NOT NULL DEFAULT false
);
CREATE INDEX trades_in_order ON trades (portfolio_id, day, seq, id);

-- What an account stood at from a day on. Something owed is negative.
CREATE TABLE balances (
    portfolio_id bigint NOT NULL REFERENCES portfolios ON DELETE CASCADE,
    account      text NOT NULL,
    day          date NOT NULL,
    amount       numeric NOT NULL,
    id           bigint GENERATED ALWAYS AS IDENTITY,
    by_hand      boolean NOT NULL DEFAULT false,
    PRIMARY KEY (portfolio_id, account, day)
);
