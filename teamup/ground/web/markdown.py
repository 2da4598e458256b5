"""Markdown from people and models, as HTML that can do nothing but be read."""

import re
from collections import Counter
from html import unescape
from typing import Any
from urllib.parse import unquote

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

_TAGS = {
    *("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "code"),
    *("ul", "ol", "li", "strong", "em", "s", "a", "table", "thead", "tbody", "tr", "th", "td"),
}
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


def render_markdown(text: str) -> SafeString:
    return mark_safe(_cleaner.clean(_parser.render(text)))


def render_whole(text: str) -> SafeString | None:
    """None if the rendering would lack words, such as a link's title, a spare cell or an unused reference."""
    rendered = render_markdown(text)
    shown = re.sub(r'<(?:a href="([^"]*)")?[^>]*>', lambda tag: f" {tag[1] or ''} ", rendered)
    # A list's numbers and a code block's language are syntax.
    source = re.sub(r"(?m)^[ \t>]*(?:\d{1,9}[.)]\s|(?:```|~~~) ?[\w+#.-]{1,20}[ \r]*$)", " ", text)
    return None if _words(source) - _words(shown) else rendered


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", unquote(unescape(text))))
