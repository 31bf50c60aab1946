-- Books. Owner: coordinator.

CREATE TABLE imports (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    portfolio_id bigint NOT NULL REFERENCES portfolios ON DELETE CASCADE,
    imported_at  timestamptz NOT NULL DEFAULT app_now()
);

CREATE TABLE trades (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    portfolio_id bigint NOT NULL REFERENCES portfolios ON DELETE CASCADE,
    day          date NOT NULL,
    seq          bigint NOT NULL DEFAULT 0, -- Trades apply in the order (day, seq, id).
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
    opening      boolean NOT NULL DEFAULT false
);
CREATE INDEX trades_in_order ON trades (portfolio_id, day, seq, id);

-- What an account stood at from a day on. Something owed is negative.
CREATE TABLE balances (
    portfolio_id bigint NOT NULL REFERENCES portfolios ON DELETE CASCADE,
    account      text NOT NULL,
    day          date NOT NULL,
    amount       numeric NOT NULL,
    PRIMARY KEY (portfolio_id, account, day)
);
