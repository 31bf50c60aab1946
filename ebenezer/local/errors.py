class LocalError(Exception):
    """Something on this machine that the user must put right. The message says what."""
