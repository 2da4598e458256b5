"""Markdown from people and models, as HTML that can do nothing but be read."""

import re
from collections import Counter
from html import unescape
from typing import Any
from urllib.parse import unquote

import nh3
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

_TAGS = {
    *("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "code"),
    *("ul", "ol", "li", "strong", "em", "s", "a", "table", "thead", "tbody", "tr", "th", "td"),
}
# A few characters can ask for much: a short table row is filled up with cells, and a link by reference is
# written out each time. So the work may grow only with the text's length, up to these.
MAX_TABLE_CELLS = 30_000
MAX_STEPS = 100_000
_DELIMITER_ROW = re.compile(r"[ \t>|:-]*")
_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_cleaner = nh3.Cleaner(
    tags=_TAGS,
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def _image_as_link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    # Loading an image would send whatever a model put in its address to that server.
    image = tokens[index]
    return f'<a href="{escape(image.attrGet("src"))}">[image: {escape(image.content)}]</a>'


_parser.add_render_rule("image", _image_as_link)


class _TooMuchWork(Exception):
    pass


def _count_step(state: Any, *_: Any) -> bool:
    """A rule that matches nothing. The parser tries it first wherever it looks for markup."""
    state.env["steps_left"] -= 1
    if state.env["steps_left"] < 0:
        raise _TooMuchWork
    return False


_parser.block.ruler.before("table", "count_step", _count_step)
_parser.inline.ruler.before("text", "count_step", _count_step)


def render_markdown(text: str) -> SafeString:
    """What would take too much work is shown as it was typed."""
    try:
        return mark_safe(_cleaner.clean(_parser.renderer.render(_parse(text), _parser.options, {})))
    except _TooMuchWork:
        note = "This has too much formatting to lay out, so it is shown as it was typed."
        return format_html('<p class="soft small">{}</p><p class="plain">{}</p>', note, text)


def _parse(text: str) -> list[Any]:
    if _table_cells(text) > min(500 + len(text), MAX_TABLE_CELLS):
        raise _TooMuchWork
    tokens = _parser.parse(text, {"steps_left": min(2000 + 2 * len(text), MAX_STEPS)})
    attributes = (
        value for token in tokens for child in token.children or () for value in child.attrs.values()
    )
    if sum(len(str(value)) for value in attributes) > 20_000 + 10 * len(text):
        raise _TooMuchWork
    return tokens


def _table_cells(text: str) -> int:
    """At most. Each line up to the next empty one may be a row of the table above it."""
    cells = 0
    columns = 0
    for line in re.split(r"\r\n?|\n", text):
        if not line.strip(" \t"):
            columns = 0
        elif "|" in line and _DELIMITER_ROW.fullmatch(line):
            columns = max(columns, len(re.findall("-+", line)))
        cells += columns
    return cells


def render_whole(text: str) -> SafeString | None:
    """None if the rendering would lack words, such as a link's title, a spare cell or an unused reference."""
    rendered = render_markdown(text)
    shown = re.sub(r'<(?:a href="([^"]*)")?[^>]*>', lambda tag: f" {tag[1] or ''} ", rendered)
    # A list's numbers and a code block's language are syntax.
    source = re.sub(r"(?m)^[ \t>]*(?:\d{1,9}[.)]\s|(?:```|~~~) ?[\w+#.-]{1,20}[ \r]*$)", " ", text)
    return None if _words(source) - _words(shown) else rendered


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", unquote(unescape(text))))
