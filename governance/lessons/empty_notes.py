"""Notes that ask for nothing, and so make no lesson. When in doubt, a note is advice."""

import re

_TYPO = re.compile(
    r"((just|fix|fixed|a|an|the|small|minor|one|some) )*(typos?|spelling|whitespace)( (fix|fixed|only|mistake))?\W*",
    re.IGNORECASE,
)
# Whole phrases, since their words alone can be advice: "Correct this", "Answer all", "Thank them".
_AGREEMENT = re.compile(
    r"""
    \+1\b
    | \b(
        ((this|that|it)(\ is|['’]s)?\ )? (all\ )? ((looks|sounds|seems)\ )? ((very|really)\ )?
        (good|great|fine|perfect|nice|excellent|awesome|ok|okay|correct|right)
        (\ (job|work|one|reply|answer|to\ me|to\ go))?
        | lgtm | yes | yep | sure | approved? | agreed? | well\ done | spot\ on | love\ it
        | ship\ it | send\ it | go\ ahead
        | (many\ )?thanks(\ a\ lot)? | thank\ you(\ very\ much)? | thx | cheers
        | danke(\ schön)? | vielen\ dank | merci | gracias | grazie | obrigad[oa] | bedankt
    )\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
# "Looks good?" is a doubt.
_WORD_OR_QUESTION = re.compile(r"[\w?]")


def only_says_typo(note: str) -> bool:
    return bool(_TYPO.fullmatch(note))


def only_agrees(note: str) -> bool:
    """Such as "Good job, thanks!", or an emoji."""
    return not _WORD_OR_QUESTION.search(_AGREEMENT.sub("", note))
