"""A portfolio's trades and balances: imports, entry by hand, and export."""
