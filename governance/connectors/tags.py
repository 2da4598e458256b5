from django import template

from governance.connectors.models import Connector

register = template.Library()
_ICONS = {"github": "git-pull-request", "slack": "hash", "email": "mail", "mcp": "blocks"}


@register.filter
def icon_of_kind(kind: str) -> str:
    return _ICONS.get(kind, "globe")


@register.filter
def action_count(connector: Connector) -> int:
    """`visible_connectors` has loaded them."""
    return len(connector.actions.all())
