"""Whether two lessons may say the opposite.

It goes by words, so it is wrong at times. When in doubt it says no, and then both lessons are used.
"""

import re
from dataclasses import dataclass

from django.conf.locale import LANG_INFO

from teamup.memory.terms import terms

_NEGATION = re.compile(
    r"\b(no|not|never|without|avoid|stop|omit|skip|drop|remove|exclude|\w+n['’]t|dont|cannot"
    r"|(?:leave|take|keep)(?: \w+){0,6} (?:out|off))\b",
    re.IGNORECASE,
)
# A negation applies up to the next of these.
_CLAUSE_END = re.compile(r"[,;:.!]\s|\n|\b(?:and|but)\b", re.IGNORECASE)
_FILLER = frozenset(
    terms(
        "please don't dont doesn't avoid stop omit skip drop remove exclude without leave off"
        " include add use make sure"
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
# The word that follows one of these may pick one way among several: "use British spelling", "reply in German".
_CHOICE = re.compile(
    r"\b(?:use|prefer)\s+(?:an?\s+)?(?!the\b)(\w+)(?=\s+\w)|\b(?:in|as|be|is|are)\s+(\w+)", re.IGNORECASE
)
_LANGUAGES = frozenset(terms(" ".join(["American", *(one.get("name", "") for one in LANG_INFO.values())])))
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
            "metric imperial",
        ),
    )
] + [frozenset(("more", "less")), frozenset(("more", "fewer"))]


@dataclass(frozen=True)
class Gist:
    words: tuple[str, ...]
    is_negative: bool
    # Each clause's words, and whether it forbids them.
    clauses: frozenset[tuple[frozenset[str], bool]]
    # Those of its words that rule out any other of their kind in their place, with that kind.
    choices: dict[str, str]

    @classmethod
    def of(cls, text: str) -> "Gist":
        figures = _FIGURE.findall(text)
        words = _words(_FIGURE.sub(" ", text))
        words += [word.lower() for word in _QUALIFIER.findall(text)]
        if not _COMPARISON.search(text):
            words.sort()
        clauses = [(frozenset(_words(part)), _is_negative(part)) for part in _CLAUSE_END.split(text)]
        return cls(
            words=(*words, *figures) or (text.strip().casefold(),),
            is_negative=_is_negative(text),
            clauses=frozenset(clause for clause in clauses if clause[0]),
            choices=_named_choices(text) | dict.fromkeys(figures, "figure"),
        )

    def may_contradict(self, other: "Gist") -> bool:
        ours = set(self.words)
        theirs = set(other.words)
        shared = len(ours & theirs)
        if self.is_negative != other.is_negative:
            shorter, longer = sorted((len(ours), len(theirs)))
            return shared >= 0.6 * shorter and shared >= 0.34 * longer
        if ours == theirs:
            return self._is_rearranged(other)
        is_swap = len(ours - theirs) == len(theirs - ours) == 1 and shared >= min(len(ours) - 1, 2) > 0
        if not is_swap or self.is_negative:
            return False
        (our_word,) = ours - theirs
        (their_word,) = theirs - ours
        # "In German" rules out "in English", but not "in detail".
        is_other_choice = our_word in self.choices and self.choices[our_word] == other.choices.get(their_word)
        return is_other_choice or _are_opposites(our_word, their_word)

    def _is_rearranged(self, other: "Gist") -> bool:
        if len(self.clauses) == len(other.clauses) > 1 and self.clauses != other.clauses:
            # "Don't apologise, give the date", and "apologise, don't give the date".
            return True
        # "Prefer tables to lists", and "prefer lists to tables".
        return len(self.words) == len(other.words) and self.words != other.words


def _words(text: str) -> list[str]:
    return [word for word in terms(text) if word not in _FILLER]


def _is_negative(text: str) -> bool:
    return len(_NEGATION.findall(text)) % 2 == 1


def _named_choices(text: str) -> dict[str, str]:
    choices = {}
    for after_verb, after_preposition in _CHOICE.findall(text):
        chosen = after_verb or after_preposition
        for word in terms(chosen):
            if word in _LANGUAGES:
                choices[word] = "language"
            elif chosen[0].isupper():
                choices[word] = "name"
    return choices


def _are_opposites(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    is_negated = longer in (prefix + shorter for prefix in ("un", "in", "im", "dis", "non"))
    return is_negated or {one, other} in _OPPOSITES
