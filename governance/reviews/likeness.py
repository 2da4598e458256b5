"""Whether two lessons say the same, or may say the opposite. It goes by words, so a person has the last one."""

import re
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from teamup.memory.terms import terms

_NEGATION = re.compile(
    r"\b(no|not|never|without|avoid|stop|omit|skip|drop|remove|leave out|\w+n['’]t|dont|cannot)\b",
    re.IGNORECASE,
)
_FILLER = frozenset(
    terms(
        "please don't dont doesn't avoid stop omit skip drop remove without leave include add use make sure"
    )
)
# Words that search ignores, but that turn a lesson around.
_TURNING = re.compile(r"\b(before|after|more|only|all|up|over|under)\b", re.IGNORECASE)


# With one of these, the order of the words matters.
_COMPARISON = re.compile(r"\b(to|over|than|instead|before|after|then|not)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Gist:
    words: tuple[str, ...]
    is_negative: bool

    @classmethod
    def of(cls, text: str) -> "Gist":
        words = [
            *(word for word in terms(text) if word not in _FILLER),
            *map(str.lower, _TURNING.findall(text)),
        ]
        if not _COMPARISON.search(text):
            words.sort()
        return cls(tuple(words) or (text.strip().casefold(),), len(_NEGATION.findall(text)) % 2 == 1)

    def repeats(self, other: "Gist") -> bool:
        differing = set(self.words) ^ set(other.words)
        is_addition = set(self.words) <= set(other.words) or set(self.words) >= set(other.words)
        is_alike = Indel.normalized_similarity(self.words, other.words) >= 0.85
        return (
            self.is_negative == other.is_negative
            and is_addition
            and is_alike
            and not any(map(_has_digit, differing))
        )

    def may_contradict(self, other: "Gist") -> bool:
        ours, theirs = set(self.words), set(other.words)
        shared = len(ours & theirs)
        if self.is_negative != other.is_negative:
            return shared >= 0.6 * min(len(ours), len(theirs)) and shared >= 0.34 * max(
                len(ours), len(theirs)
            )
        # The same sentence with one word swapped for another, or with its words the other way round.
        is_swap = len(ours - theirs) == len(theirs - ours) == 1 and not self.is_negative
        return (is_swap and shared >= 1 + (len(ours) > 2)) or (ours == theirs and self.words != other.words)


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))
