from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from teamup.board.models import Comment, WorkItem
from teamup.ground.web.markdown import render_markdown

register = template.Library()
register.filter("can_be_edited_by", Comment.can_be_edited_by)
register.filter("can_be_deleted_by", Comment.can_be_deleted_by)


@register.filter
def prose(written: WorkItem | Comment) -> SafeString:
    """A card's description or a comment's body, as HTML. Every page shows them through this.

    A customer's message is not Markdown: as that, `2*3*4` would read 234.
    """
    if isinstance(written, Comment):
        return _render(written.body, is_plain=written.is_from_outside)
    return _render(written.description, is_plain=written.has_plain_description)


def _render(text: str, *, is_plain: bool) -> SafeString:
    return format_html('<p class="plain">{}</p>', text) if is_plain else render_markdown(text)
