"""Reads books and stored prices, and hands them to the ledger."""
