"""The notes service's queries."""

WRITTEN = "SELECT page, facts, refusal FROM notes WHERE portfolio_id = $1"

# A portfolio deleted meanwhile matches no row, and its lock keeps it from going before the commit.
PUBLISH = """
    INSERT INTO notes (portfolio_id, page, text, written_at, model, system, facts)
    SELECT id, $2, $3, app_now(), $4, $5, $6 FROM portfolios WHERE id = $1 FOR KEY SHARE
    ON CONFLICT (portfolio_id, page) DO UPDATE
    SET text = $3, written_at = app_now(), model = $4, system = $5, facts = $6,
        refusal = NULL, refused_at = NULL, refused_system = NULL, refused_facts = NULL
"""

REFUSE = """
    INSERT INTO notes (portfolio_id, page, refusal, refused_at, refused_system, refused_facts)
    SELECT id, $2, $3, app_now(), $4, $5 FROM portfolios WHERE id = $1 FOR KEY SHARE
    ON CONFLICT (portfolio_id, page) DO UPDATE
    SET refusal = $3, refused_at = app_now(), refused_system = $4, refused_facts = $5
"""

FORGET_REFUSAL = """
    UPDATE notes SET refusal = NULL, refused_at = NULL, refused_system = NULL, refused_facts = NULL
    WHERE portfolio_id = $1 AND page = $2
"""

FORGET_ALL = "DELETE FROM notes WHERE portfolio_id = $1"
