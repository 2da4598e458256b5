"""Checks an exported journal with nothing but its public key."""

import base64
from collections.abc import Iterable
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from teamup.ground.errors import Refused
from teamup.ground.journal import format
from teamup.ground.text import BadJSON, parse_json


class Unverified(Refused):
    code = "unverified"


def verify_file(*, file: str, key: str) -> None:
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as lines:
            count = verify(lines, read_key(key))
    except OSError as error:
        raise Unverified(f"{file} can't be read: {error.strerror}.") from None
    print(f"All {count:,} entries verify.")


def read_key(text: str) -> Ed25519PublicKey:
    try:
        return Ed25519PublicKey.from_public_bytes(base64.b64decode(text.strip(), validate=True))
    except ValueError:
        raise Unverified("The key is not an Ed25519 public key in base64.") from None


def verify(lines: Iterable[str], key: Ed25519PublicKey) -> int:
    """Returns the number of entries, or raises at the first bad one."""
    heads: dict[str, tuple[int, str]] = {}
    organization = None
    for number, text in enumerate(lines, start=1):
        if not text.strip():
            continue
        try:
            entry = parse_json(text)
            organization = entry["organization"] if organization is None else organization
            problem = _problem(entry, key, organization, *heads.get(entry["chain"], (0, "")))
        except (BadJSON, KeyError, TypeError, AttributeError):
            raise Unverified(f"Line {number} is not a journal entry.") from None
        if problem:
            raise Unverified(f"Line {number} (entry {entry['position']} of {entry['chain']}): {problem}")
        heads[entry["chain"]] = (entry["position"] + 1, entry["hash"])
    if not heads:
        raise Unverified("The file holds no journal entries.")
    return sum(length for length, _ in heads.values())


def _problem(entry: Any, key: Ed25519PublicKey, organization: str, position: int, previous: str) -> str:
    if format.entry_hash(entry) != entry["hash"]:
        return "it was changed."
    try:
        key.verify(base64.b64decode(entry["signature"]), bytes.fromhex(entry["hash"]))
    except (InvalidSignature, ValueError):
        return "it was not signed with this key."
    if "content" in entry and format.content_hash(entry["salt"], entry["content"]) != entry["content_hash"]:
        return "its content was changed."
    if entry["organization"] != organization:
        return "it belongs to another organization."
    if (entry["position"], entry["previous"]) != (position, previous):
        return f"entry {position} belongs here, so one was removed, repeated or reordered."
    return ""
