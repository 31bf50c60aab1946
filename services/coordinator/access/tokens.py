"""Tokens and cookies, and what is derived from them. Ours are random, so a fast digest is enough."""

import hmac
import secrets
from hashlib import sha256


def new_secret() -> str:
    return secrets.token_hex(24)


def digest(secret: str) -> bytes:
    return sha256(secret.encode(errors="backslashreplace")).digest()


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(digest(given), digest(expected))


def seal(cookie: str, message: bytes) -> bytes:
    return hmac.digest(cookie.encode(), message, "sha256")


def csrf_token(cookie: str) -> str:
    return seal(cookie, b"csrf").hex()
