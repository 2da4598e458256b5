"""An empty value equals nothing: an order with no e-mail does not belong to a card with no requester.

CEL says that two empty values are equal, so a condition that reads a card or a lookup is rewritten before it
runs. Asking outright, as in `card.requester == ""`, still works.
"""

import re

from governance.gate.field_paths import STRING

_FIELD = rf"[A-Za-z_]\w* (?: \.\w+ | \[ (?:{STRING}|[0-9]+) \] )+ (?: \(\) )?"
_TIE = re.compile(
    rf"""
    {STRING} | //[^\n]*
    | (?P<before> (?:^|[(,?:&|]) \s* )
      (?P<left>{_FIELD}) \s* (?P<test>[=!]=) \s* (?P<right>{_FIELD})
      (?= \s* (?:$|[),?:&|]|//) )
    """,
    re.VERBOSE,
)
_REQUESTER = re.compile(
    rf"""
    (?:""|'') \s* [=!]= \s* card\.requester\b
    | {STRING} | //[^\n]*
    | size\( \s* card\.requester \s* \)
    | (?P<use> (?<![\w.]) card\.requester\b (?! \s* (?: [=!]= \s* (?:""|'') | \.size\( ) ) )
    """,
    re.VERBOSE,
)
# No argument or lookup can have a NUL, so nothing contains this, starts with it or lists it.
_REQUESTER_OR_NOBODY = r'(card.requester == "" ? "\u0000" : card.requester)'


def with_empty_equal_to_nothing(source: str) -> str:
    return _REQUESTER.sub(_requester_or_nobody, _TIE.sub(_strict_tie, source))


def _strict_tie(found: re.Match[str]) -> str:
    if not found["left"]:
        return found[0]
    left = found["left"]
    tie = f'({left} == {found["right"]} && {left} != "" && {left} != null)'
    return found["before"] + (tie if found["test"] == "==" else f"!{tie}")


def _requester_or_nobody(found: re.Match[str]) -> str:
    return _REQUESTER_OR_NOBODY if found["use"] else found[0]
