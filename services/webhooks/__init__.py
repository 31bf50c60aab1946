"""The `http` job: calls a URL for the owner's own chains."""
