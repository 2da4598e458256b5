"""Turns text into the terms that recall matches on."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

import Stemmer

# Han, kana, Thai, Lao, Myanmar and Khmer are written without spaces; Korean glues endings to words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
# Indic vowel signs are marks, which \w leaves out.
_TOKEN = re.compile(f"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}_])[\\w\u0900-\u0963\u0966-\u0dff])+)")
_PLAIN_WORD = re.compile("[a-z0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about after all also always am an and any are as at be because been before but by can could
        did do does each for from had has have he her his how i if in into is it its just may me more must
        my never no not of on only or our out over s she should so some such t than that the their them
        then there these they this those to too up us very was we were what when where which while who why
        will with would you your""",
    )
)


def terms(text: str) -> list[str]:
    if text.isascii():
        return [_stem(word[:60]) for word in _PLAIN_WORD.findall(text.lower()) if word not in _COMMON]
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).casefold()
    found: list[str] = []
    for unspaced, word in _TOKEN.findall(plain):
        if unspaced:
            found += ["".join(pair) for pair in pairwise(unspaced)] or [unspaced]
        elif word not in _COMMON:
            found.append(_stem(word[:60]))
    return found


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A new stemmer each time, because one can't be shared between threads.
    return Stemmer.Stemmer("english", 0).stemWord(word)
