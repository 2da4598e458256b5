"""Secrets at rest. Columns named `encrypted_*` hold these values, and nothing displays them."""

import hashlib

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

MAX_SECRET_LENGTH = 4000


class UnreadableSecret(Exception):
    """None of TEAMUP_ENCRYPTION_KEYS opens this value."""


def _cipher() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in settings.TEAMUP_ENCRYPTION_KEYS])


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def decrypt(stored: str) -> str:
    try:
        return _cipher().decrypt(stored).decode() if stored else ""
    except InvalidToken:
        raise UnreadableSecret from None


def token_hash(token: str) -> str:
    """Tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
