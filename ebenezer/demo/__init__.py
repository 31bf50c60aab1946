"""Simulated sources, a local inbox and a sample portfolio, so that every job can run with no network."""
