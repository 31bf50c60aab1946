-- Members and browser sessions. Owner: coordinator. No token or cookie is stored, only digests of them.

CREATE TABLE members (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL,
    token_digest bytea NOT NULL UNIQUE,
    added_at     timestamptz NOT NULL DEFAULT app_now()
);

CREATE TABLE member_portfolios (
    member_id    bigint REFERENCES members ON DELETE CASCADE,
    portfolio_id bigint REFERENCES portfolios ON DELETE CASCADE,
    PRIMARY KEY (member_id, portfolio_id)
);
CREATE INDEX members_of_a_portfolio ON member_portfolios (portfolio_id);

-- A session is good only while the token that opened it is.
CREATE TABLE sessions (
    cookie_digest bytea PRIMARY KEY,
    member_id     bigint REFERENCES members ON DELETE CASCADE, -- Null for the owner.
    token_seal    bytea NOT NULL, -- That token's digest, keyed by the cookie, so it cannot be guessed at from here.
    expires_at    timestamptz NOT NULL
);
CREATE INDEX sessions_of_a_member ON sessions (member_id);
CREATE INDEX sessions_by_age ON sessions (expires_at);
