import re
from difflib import SequenceMatcher
from typing import Literal

Piece = tuple[Literal["same", "removed", "added"], str]
# Matching is quadratic at worst, so longer stretches are shown as replaced whole.
_MAX_COMPARED = 1_000_000


def differences(before: str, after: str) -> list[Piece]:
    """Both texts as one list of pieces: compared by line, then by word within changed lines."""
    pieces: list[Piece] = []
    for same, old, new in _compare(before.splitlines(keepends=True), after.splitlines(keepends=True)):
        for same_words, old_words, new_words in (
            [(True, old, new)] if same else _compare(_words(old), _words(new))
        ):
            pieces += [("same", old_words)] if same_words else [("removed", old_words), ("added", new_words)]
    return [piece for piece in pieces if piece[1]]


def _words(text: str) -> list[str]:
    return re.findall(r"\S+[ \t]*|\s", text)


def _compare(old: list[str], new: list[str]) -> list[tuple[bool, str, str]]:
    if len(old) * len(new) > _MAX_COMPARED:
        return [(old == new, "".join(old), "".join(new))]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(tag == "equal", "".join(old[a:b]), "".join(new[c:d])) for tag, a, b, c, d in steps]
