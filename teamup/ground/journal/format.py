"""What is hashed and signed. Shared by the writer and the verifier, so it needs no Django."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any

import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

VERSION = 1
SIGNED_FIELDS = (
    "version",
    "organization",
    "chain",
    "position",
    "at",
    "code",
    "actor",
    "subject",
    "team",
    "content_hash",
    "previous",
    "key_id",
)


def digest(value: Any) -> str:
    """SHA-256 of the RFC 8785 JSON."""
    return hashlib.sha256(rfc8785.dumps(value)).hexdigest()


def entry_hash(line: Mapping[str, Any]) -> str:
    return digest({name: line[name] for name in SIGNED_FIELDS})


def content_hash(salt: str, content: Any) -> str:
    return hashlib.sha256(salt.encode() + rfc8785.dumps(content)).hexdigest()


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def key_text(key: Ed25519PublicKey) -> str:
    return base64.b64encode(key.public_bytes_raw()).decode()
