"""Holds the lease, records due times, and emits due and catch-up events."""
