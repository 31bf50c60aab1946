"""Advances or halts each chain per portfolio, and serves the API and the pages."""
