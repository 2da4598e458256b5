"""Whether two lessons say the same, or may say the opposite.

It goes by words, so it is wrong at times. When in doubt it says neither, and then both lessons are used.
"""

import re
from dataclasses import dataclass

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
# Words that search ignores, but that change what a lesson asks for, or of whom.
_QUALIFIER = re.compile(
    r"\b(before|after|more|only|all|any|some|each|up|over|under|too|very|if|when|while|or|may|but|from"
    r"|we|us|our|you|your|they|them|their|my|me)\b",
    re.IGNORECASE,
)
# Whole, so that 1.5 is not 5.1, and $50 is not 50%.
_FIGURE = re.compile(r"[$€£¥]?\d+(?:[.,:]\d+)*[%€]?")
# With one of these, the order of the words matters.
_COMPARISON = re.compile(r"\b(to|over|than|instead|before|after|then|not|if|when)\b", re.IGNORECASE)
# The word that follows one of these picks one way among several: "use British spelling", "reply in German".
_CHOICE = re.compile(
    r"\b(?:use|prefer)\s+(?:an?\s+)?(?!the\b)(\w+)(?=\s+\w)|\b(?:in|as|be|is|are)\s+(\w+)", re.IGNORECASE
)
_OPPOSITES = [
    frozenset(terms(pair) or pair.split())
    for pair in (
        *("before after", "over under", "short long", "shorter longer", "first last", "start end"),
        *(
            "top bottom",
            "approve reject",
            "open close",
            "public private",
            "formal casual",
            "formal informal",
            "brief detailed",
        ),
    )
] + [frozenset(("more", "less")), frozenset(("more", "fewer"))]


@dataclass(frozen=True)
class Gist:
    words: tuple[str, ...]
    is_negative: bool
    # Those of its words that rule out any other in their place.
    choices: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Gist":
        figures = _FIGURE.findall(text)
        words = [word for word in terms(_FIGURE.sub(" ", text)) if word not in _FILLER]
        words += [word.lower() for word in _QUALIFIER.findall(text)]
        if not _COMPARISON.search(text):
            words.sort()
        chosen = " ".join(first or second for first, second in _CHOICE.findall(text))
        return cls(
            words=(*words, *figures) or (text.strip().casefold(),),
            is_negative=len(_NEGATION.findall(text)) % 2 == 1,
            choices=frozenset((*figures, *terms(chosen))),
        )

    def repeats(self, other: "Gist") -> bool:
        """One more word can narrow a lesson: "has complained twice" does not repeat "has complained"."""
        return self.words == other.words and self.is_negative == other.is_negative

    def may_contradict(self, other: "Gist") -> bool:
        ours = set(self.words)
        theirs = set(other.words)
        shared = len(ours & theirs)
        if self.is_negative != other.is_negative:
            shorter, longer = sorted((len(ours), len(theirs)))
            return shared >= 0.6 * shorter and shared >= 0.34 * longer
        if ours == theirs:
            # "Prefer tables to lists", and "prefer lists to tables".
            return len(self.words) == len(other.words) and self.words != other.words
        is_swap = len(ours - theirs) == len(theirs - ours) == 1 and shared >= min(len(ours) - 1, 2) > 0
        if not is_swap or self.is_negative:
            return False
        (our_word,) = ours - theirs
        (their_word,) = theirs - ours
        return (our_word in self.choices and their_word in other.choices) or _are_opposites(
            our_word, their_word
        )


def _are_opposites(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    is_negated = longer in (prefix + shorter for prefix in ("un", "in", "im", "dis", "non"))
    return is_negated or {one, other} in _OPPOSITES
