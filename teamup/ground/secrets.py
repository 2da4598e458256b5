"""Secrets at rest. Columns named `encrypted_*` hold these values, and nothing displays them."""

import hashlib
import os

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from teamup import installation

MAX_SECRET_LENGTH = 4000


class UnreadableSecret(Exception):
    """None of TEAMUP_ENCRYPTION_KEYS opens this value."""


def _cipher() -> MultiFernet:
    """Keys in the data folder are read afresh, so that one can be added while TeamUp runs."""
    keys = settings.TEAMUP_ENCRYPTION_KEYS
    if not os.environ.get("TEAMUP_ENCRYPTION_KEYS"):
        keys = installation.load_keys(settings.TEAMUP_HOME, generate=False)["TEAMUP_ENCRYPTION_KEYS"].split(
            ","
        )
    return MultiFernet([Fernet(key.strip()) for key in keys])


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
