"""Reads the titles of sub-tasks out of a model's plain text."""

import re

from teamup.board.models import MAX_TITLE_LENGTH
from teamup.ground.decoding import unix_lines
from teamup.ground.text import one_line

_BOX = r"(?:\[[ xX]?\]|[☐☑☒✅])"
_NUMBER = r"\(?\d{1,3}[.)]"
_ENTRY = re.compile(rf"( *)(?:([-*+•‣◦–]) +|({_NUMBER})(?: +|(?=[^\d\s]))|(?={_BOX} ))(.+)")
_BOLD_LINE = re.compile(r"( *)(?:\*\*|__)(.+?)(?:\*\*|__)\s*(?:[:–—-].*)?")
_NUMBERED_HEADING = re.compile(rf"()#{{1,6}} +((?:\*\*)?{_NUMBER} .+)")
_RULE = re.compile(r" *([-*_])(?: *\1){2,} *")


def list_titles(text: str) -> list[str]:
    """The top-level entries of the text's list: bullets, numbers, check boxes or bold lines."""
    entries = [entry for line in _lines(text) if (entry := _read_entry(line))]
    # One bold line above a list is its heading; bold lines that end in a colon or stand apart are sections.
    if any(kind != "bold" for _, kind, _ in entries) and not _bold_lines_lead(entries):
        entries = [entry for entry in entries if entry[1] != "bold"]
    if not entries:
        return []
    margin = min(indent for indent, _, _ in entries)
    # One space of difference is a slip or right-aligned numbers; nesting takes two.
    top = [(kind, words) for indent, kind, words in entries if indent <= margin + 1]
    # Models often leave the bullets under a numbered entry unindented.
    if top[0][0] != "bullet":
        top = [entry for entry in top if entry[0] == top[0][0]]
    lines = list(dict.fromkeys(words for _, words in top))
    titles = [_plain(words, lead_only=True) for words in lines]
    # Bold leads that repeat, such as "**Backend:**", are categories and not titles.
    if len(set(titles)) < len(titles):
        titles = [_plain(words, lead_only=False) for words in lines]
    return list(dict.fromkeys(filter(None, titles)))


def _lines(text: str) -> list[str]:
    lines = unix_lines(text).expandtabs(4).split("\n")
    outside, fenced = [], False
    for line in lines:
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif not fenced:
            outside.append(line)
    # Code is not the list, unless the whole list was wrapped in a fence.
    return outside if any(map(_read_entry, outside)) else lines


def _read_entry(line: str) -> tuple[int, str, str] | None:
    line = line[:2000].rstrip()
    if _RULE.fullmatch(line):
        return None
    if found := _ENTRY.fullmatch(line):
        return len(found[1]), "number" if found[3] else "bullet", found[4]
    if found := _NUMBERED_HEADING.fullmatch(line) or _BOLD_LINE.fullmatch(line):
        return len(found[1]), "heading" if re.match(rf"(\*\*)?{_NUMBER} ", found[2]) else "bold", found[2]
    return None


def _bold_lines_lead(entries: list[tuple[int, str, str]]) -> bool:
    """Whether bold lines are the entries, with their details indented below."""
    bold = [indent for indent, kind, _ in entries if kind == "bold"]
    return len(bold) > 1 and all(indent > max(bold) + 1 for indent, kind, _ in entries if kind != "bold")


def _plain(words: str, *, lead_only: bool) -> str:
    words = re.sub(rf"^{_BOX} *", "", words.strip())
    # "**Title**: why it matters" is a title with an explanation. "**Story 1:** Title" is only a label.
    lead = re.match(r"(\*\*|__)(.+?)(?::\1|\1 *(?::|[–—-] ))(.*)", words)
    if lead and lead_only:
        is_label = re.fullmatch(r"[\w-]+(?: story)? #?\d+", lead[2], re.IGNORECASE) and lead[3].strip()
        words = lead[3] if is_label else lead[2]
    words = re.sub(
        r"\*\*(.+?)\*\*|^__(.+)__$|^\*(.+)\*$", lambda mark: mark[mark.lastindex or 0], words.strip()
    )
    return one_line(re.sub(rf"^{_NUMBER} +", "", words).rstrip(" :"), MAX_TITLE_LENGTH)
