"""Makes lookups such as `icontains` ignore the case of every letter. SQLite's LIKE does so only for ASCII.

Other text is matched by a GLOB pattern that lists each letter's cases: `%é%` becomes `*[Éé]*`.
Folding the column in a Python function instead would call it for every row,
and each call would wait its turn behind the worker's threads.
"""

import re
from collections import defaultdict
from functools import cache
from typing import Any

from django.db.models import lookups

_WILDCARDS = {"%": "*", "_": "?"}
# No later plane of Unicode has letters with cases.
_END_OF_CASED_LETTERS = 0x20000


def ignore_any_case() -> None:
    for lookup in (lookups.IExact, lookups.IContains, lookups.IStartsWith, lookups.IEndsWith):
        # Django prefers a method that is named after the database.
        lookup.as_sqlite = _as_sqlite  # type: ignore[union-attr]


def _as_sqlite(lookup: Any, compiler: Any, connection: Any) -> Any:
    # LIKE is several times faster, so it keeps what it gets right.
    if not isinstance(lookup.rhs, str) or lookup.rhs.isascii():
        return lookup.as_sql(compiler, connection)
    column, params = lookup.process_lhs(compiler, connection)
    _, (like_pattern,) = lookup.process_rhs(compiler, connection)
    return f"{column} GLOB %s", (*params, _as_glob(like_pattern))


def _as_glob(like_pattern: str) -> str:
    # A piece is one character, with the backslash that escapes it.
    pieces = re.findall(r"\\?.", like_pattern, re.DOTALL)
    return "".join(_WILDCARDS.get(piece) or _in_any_case(piece[-1]) for piece in pieces)


def _in_any_case(character: str) -> str:
    if character in "*?[":
        return f"[{character}]"
    cases = _letters_by_folded_form().get(character.casefold())
    return f"[{cases}]" if cases else character


@cache
def _letters_by_folded_form() -> dict[str, str]:
    """Some letters have more than two forms, such as the Greek sigma."""
    letters: dict[str, str] = defaultdict(str)
    for letter in map(chr, range(_END_OF_CASED_LETTERS)):
        if letter.lower() != letter.upper():
            letters[letter.casefold()] += letter
    return dict(letters)
