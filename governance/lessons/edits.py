"""What an edit changed: how much, which words, and whether it was only a typo."""

import re
from collections import Counter
from functools import lru_cache
from itertools import groupby

from rapidfuzz.distance import DamerauLevenshtein, Levenshtein

from governance.actions.registry import Arguments
from governance.proposals.tags import as_text, changed_arguments
from teamup.ground.text import one_line, shorten
from teamup.ground.web.differences import Stretch, compare

MAX_DIFFERENCE_LENGTH = 1200
MAX_TYPOS = 3
# Comparing characters is quadratic, so longer texts are compared word by word.
_MAX_CHARACTERS_COMPARED = 20_000

# One letter apart from a word that means something else.
_WEIGHTY = frozenset(("no", "not", "now", "nor", "never", "ever", "none", "can", "cant", "won", "wont"))


def edit_distance(before: Arguments | None, after: Arguments | None) -> float:
    """The Levenshtein distance over all arguments, as a share of the longer version: from 0 to 1."""
    before, after = before or {}, after or {}
    old, new = ("\n".join(as_text(one.get(name)) for name in {**before, **after}) for one in (before, after))
    if max(len(old), len(new)) > _MAX_CHARACTERS_COMPARED:
        # The hint lets it stop early where little has changed.
        return Levenshtein.normalized_distance(old.split(), new.split(), score_hint=0.001)
    return Levenshtein.normalized_distance(old, new)


def changed_words(before: Arguments, after: Arguments) -> tuple[list[str], list[str]]:
    """The words that went and those that came, without case or the punctuation around them."""
    removed: list[str] = []
    added: list[str] = []
    for _, old_text, new_text in changed_arguments(before, after):
        old, new = Counter(_words(old_text)), Counter(_words(new_text))
        removed += (old - new).elements()
        added += (new - old).elements()
    return removed, added


def is_typo_fix(before: Arguments, after: Arguments) -> bool:
    """A few misspelt words, or only spacing, case and punctuation. A number or an address is never a typo."""
    changes = changed_arguments(before, after)
    slips = []
    for _, old_text, new_text in changes:
        old, new = (_without_doubles(_words(text)) for text in (old_text, new_text))
        if len(old) != len(new):
            if "".join(old) != "".join(new):
                return False
        elif (
            old == new
            and Levenshtein.distance(old_text, new_text, score_cutoff=MAX_TYPOS + 2) > MAX_TYPOS + 2
        ):
            return False
        else:
            slips += [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
    return len(slips) <= MAX_TYPOS and all(_is_slip(*pair) for pair in slips)


def plain_difference(before: Arguments, after: Arguments) -> str:
    sentences = []
    for name, old_text, new_text in changed_arguments(before, after):
        stretches = compare(_lines(old_text), _lines(new_text))
        steps = [_worded(one) for one in stretches if not one.is_same]
        sentences.append(f"In {name}: {'; '.join(steps) or 'the layout changed'}.")
    return shorten(" ".join(sentences), MAX_DIFFERENCE_LENGTH)


def _worded(change: Stretch) -> str:
    old, new = _around_change(" / ".join(change.old), " / ".join(change.new))
    if change.old and change.new:
        return f"“{old}” became “{new}”"
    return f"removed “{old}”" if change.old else f"added “{new}”"


def _is_slip(old: str, new: str) -> bool:
    if not (old.isalpha() and new.isalpha()) or {old, new} & _WEIGHTY or min(len(old), len(new)) < 3:
        return False
    # "Unable" for "able" changes the meaning. A slip seldom touches the first letter.
    is_same_start = old[0] == new[0] or sorted(old) == sorted(new)
    return is_same_start and DamerauLevenshtein.distance(old, new) <= (1 if len(new) < 9 else 2)


# One edit's two texts are asked for several times, inside its review's transaction.
@lru_cache(maxsize=4)
def _words(text: str) -> list[str]:
    bare = (word.strip(".,;:!?\"'“”‘’()*_").casefold() for word in text.split())
    return [re.sub("['’]", "", word) for word in bare if word]


def _without_doubles(words: list[str]) -> list[str]:
    return [word for word, _ in groupby(words)]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _around_change(old: str, new: str) -> tuple[str, str]:
    """Long passages are cut to start just before they differ."""
    shared = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = shared - 40 if shared > 120 else 0
    lead = "…" if start else ""
    return lead + one_line(old[start:], 200), lead + one_line(new[start:], 400)
