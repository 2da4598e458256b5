"""Whether two lessons say the same. If they do, one of the texts is dropped, so any doubt means no.

They must have the same words in the same order. Only what can't change the meaning is ignored.
"""

import re

_POSSESSIVE = re.compile(r"\b(\w+)['’]s (\w+)")
_PROHIBITION = re.compile(r"\b(never|do not|don['’]?t)\b")
# Only at the start: "don't always apologise" is not "don't apologise".
_OPENING = re.compile(r"^((please|always),? )+")
_ARTICLE = re.compile(r"\b(the|an?) (?=\w)")
_ENDING = re.compile(r"(,? please)?[.! ]*$")
# A word needs a vowel to have a plural, so that "https" is not "http".
_PLURAL = re.compile(r"[a-z]*[aeiou][a-z]+s")
# Signs count too: "< 50" is not "> 50", and a comma ends what a "don't" applies to.
_WORD_OR_SIGN = re.compile(r"\w+|\S")


def say_the_same(one: str, other: str) -> bool:
    return _plain_words(one) == _plain_words(other)


def _plain_words(lesson: str) -> list[str]:
    text = " ".join(lesson.casefold().split())
    text = _OPENING.sub("", _ENDING.sub("", text))
    text = _PROHIBITION.sub("never", text)
    text = _POSSESSIVE.sub(r"\2 of \1", text)
    text = _ARTICLE.sub("", text)
    return [_singular(word) for word in _WORD_OR_SIGN.findall(text)]


def _singular(word: str) -> str:
    return word.removesuffix("s") if _PLURAL.fullmatch(word) else word
