"""One module for each outside party: fetch, parse, probe.

A parser is a pure function of a reply's bytes. It raises `ValueError` for what it cannot read, and the
fetcher turns that into an error that names the source.
"""
