"""Asking a person before a form takes away their own access."""

from collections.abc import Mapping
from typing import Any

from teamup.ground.web.edits import SHOWN_FIELD


def needs_confirming(data: Mapping[str, Any]) -> bool:
    """Whether an EditForm was posted from its page, and not yet confirmed. A script is not asked."""
    return SHOWN_FIELD in data and "confirmed" not in data
