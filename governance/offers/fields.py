"""What a field's name and values say about its kind. None of it belongs to one line of work."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from governance.actions.formats import name_in_words
from governance.gate.field_paths import FieldPath

REQUESTER = ("card", "requester")
LABELS = ("card", "labels")
PRIORITY = ("card", "priority")
CHECK_PASSED = ("check", "passed")
# Before a looked-up date's path, it names that date's age in days.
AGE = "age"

DAY_PATTERN = "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
DATE_PATTERN = f"^{DAY_PATTERN}([T ][0-9:.]{{5,18}}(Z|[+-][0-9:]{{4,5}})?)?$"
_DATE = re.compile(DATE_PATTERN)
_IDENTIFYING = frozenset(
    (
        *("id", "ids", "uuid", "guid", "key", "token", "hash", "number", "no", "ref", "reference", "sku"),
        *("name", "username", "login", "email", "phone", "address", "street", "city", "zip", "postcode"),
        *("account", "iban", "url", "link", "title", "subject", "description", "note", "notes"),
        *("date", "at", "on", "time", "timestamp", "created", "updated"),
    )
)
_KINDS = frozenset(("status", "state", "type", "kind", "plan", "tier", "category", "role", "group"))
_INSTRUCTING = frozenset(
    (
        *(
            "command",
            "cmd",
            "script",
            "shell",
            "code",
            "path",
            "file",
            "filename",
            "dir",
            "directory",
            "folder",
        ),
        *("url", "uri", "link", "host", "endpoint", "query", "q", "sql", "filter", "jql", "search"),
    )
)
_AMOUNTS = frozenset(("amount", "cents", "price", "total", "sum", "cost", "value", "credit", "quantity"))
_PARTIES = frozenset(
    (
        *("customer", "client", "vendor", "supplier", "payee", "merchant", "user", "employee", "member"),
        *("owner", "assignee", "recipient", "to", "from", "project", "channel", "order", "invoice", "code"),
    )
)
_UNITS = frozenset(("currency", "unit"))
_NUMERAL = re.compile(r"[0-9]{1,9}(\.[0-9]{1,6})?")
_RECIPIENTS = frozenset(("to", "recipient", "recipients"))


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_date(value: Any) -> bool:
    return isinstance(value, str) and bool(_DATE.fullmatch(value))


def moment_of(value: Any) -> datetime | None:
    """Only of the two forms that CEL can read: a day, and a time with its zone."""
    if is_date(value):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            if len(value) == len("2000-01-01"):
                return moment.replace(tzinfo=UTC)
            return moment if moment.tzinfo and value[10] == "T" else None
    return None


@lru_cache(maxsize=5000)
def _words_of(path: FieldPath) -> list[str]:
    return name_in_words(" ".join(path[1:])).split() or [""]


def is_identifying(path: FieldPath) -> bool:
    """Such a field says which record it is, and not what kind."""
    *earlier, last = _words_of(path)
    names_a_kind = last == "name" and bool(earlier) and earlier[-1] in _KINDS
    return last in _IDENTIFYING and not names_a_kind


def is_instruction(path: FieldPath, values: list[Any]) -> bool:
    """A command, a path, an address on the web or a query. Whoever chooses it chooses what happens."""
    is_plain = all(
        is_number(one) or (isinstance(one, str) and not re.search(r"[\s/\\]", one)) for one in values
    )
    return _words_of(path)[-1] in _INSTRUCTING or not is_plain


def is_named_as_amount(path: FieldPath) -> bool:
    return not _AMOUNTS.isdisjoint(_words_of(path))


def is_named_as_recipient(path: FieldPath) -> bool:
    return not _RECIPIENTS.isdisjoint(_words_of(path))


def is_named_as_party(path: FieldPath) -> bool:
    """A number there says who or which, and not how much."""
    return _words_of(path)[-1] in _PARTIES


def is_named_as_unit(path: FieldPath) -> bool:
    return not _UNITS.isdisjoint(_words_of(path))


def amount_as_number(path: FieldPath, value: Any) -> Any:
    """Many APIs write money as text, such as "42.50". Anything else is given back as it is."""
    is_numeral = isinstance(value, str) and _NUMERAL.fullmatch(value)
    return float(value) if is_numeral and _words_of(path)[-1] in _AMOUNTS else value
