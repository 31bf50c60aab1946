"""Ebenezer and its peers, side by side. `python -m bench --help` lists the benchmarks."""
