"""Finds actions for template tags, which need their formats."""

from typing import Any

from django import template

from governance.actions.registry import Action, find_action


def action_on_page(name: str, context: template.Context) -> Action | None:
    """A page asks once for each action, however many rows it shows."""
    # The first of these lasts for the whole page, through its includes.
    found: Any = context.render_context.dicts[0]
    key = ("action", name)
    if key not in found:
        found[key] = find_action(name)
    return found[key]
