"""The same chains in each peer. Each module is imported only by that peer's own processes."""
