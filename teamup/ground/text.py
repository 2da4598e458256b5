"""Checks that keep unstorable text and JSON out of the database. Needs no Django."""

import json
import re
from decimal import Decimal
from typing import Any

MAX_JSON_DEPTH = 32
MAX_JSON_VALUES = 500_000
# The largest integer that JSON carries exactly, and so the largest that RFC 8785 can hash.
MAX_JSON_NUMBER = 2**53 - 1
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class BadJSON(ValueError):
    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(f"{path}: {problem}" if path else problem)
        self.problem = problem
        self.path = path


def text_problem(text: str) -> str:
    if found := _UNSTORABLE.search(text):
        return "Contains a NUL character." if found.group() == "\0" else "Contains a lone surrogate."
    return ""


def scrub(text: str) -> str:
    """For text whose author can't be asked to fix it."""
    if not _UNSTORABLE.search(text):
        return text
    # A stream can split a surrogate pair between two chunks; the round trip joins the halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)].rstrip() + "…"


def one_line(text: str, length: int) -> str:
    return shorten(" ".join(text.split()), length)


def parse_json(source: str | bytes) -> Any:
    """JSON that both databases can store and that can be hashed."""
    if _has_too_many_values(source):
        raise BadJSON(f"At most {MAX_JSON_VALUES:,} values.")
    try:
        value = json.loads(source, parse_int=lambda digits: int(digits) if len(digits) < 20 else float("inf"))
    except RecursionError:
        raise BadJSON(f"Nested deeper than {MAX_JSON_DEPTH} levels.") from None
    except ValueError as error:
        raise BadJSON(f"Not valid JSON: {error}.") from None
    check_json(value)
    return value


def _has_too_many_values(source: str | bytes) -> bool:
    """By the commas and brackets outside strings, before anything is built."""
    if len(source) <= MAX_JSON_VALUES:
        return False
    data = source.encode(errors="replace") if isinstance(source, str) else source
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    return sum(map(outside_strings.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES


def check_json(value: Any, path: str = "", depth: int = 0) -> None:
    if depth > MAX_JSON_DEPTH:
        raise BadJSON(f"Nested deeper than {MAX_JSON_DEPTH} levels.", path.partition(".")[0])
    if isinstance(value, str):
        if problem := text_problem(value):
            raise BadJSON(problem, path)
    elif isinstance(value, int | float):
        if not abs(value) <= MAX_JSON_NUMBER:
            raise BadJSON(f"Numbers must lie within ±{MAX_JSON_NUMBER}.", path)
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            check_json(key, path)
            check_json(child, f"{path}.{key}" if path else str(key), depth + 1)


def dollars(amount: Decimal) -> str:
    """A small amount keeps two figures that are not zero, so that it never looks free."""
    places = 1 - amount.adjusted() if 0 < amount < Decimal("0.1") else 2
    return f"${amount:,.{places}f}" if amount != round(amount, 2) else f"${amount:,.2f}"
