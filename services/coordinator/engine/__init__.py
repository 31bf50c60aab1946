"""Starts, advances and ends runs. `chains` and `verdicts` decide; the other modules load and save."""
