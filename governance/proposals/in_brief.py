"""A proposal's arguments on one line, for the journal."""

import json
from typing import Any

from teamup.ground.text import one_line

MAX_VALUE_LENGTH = 120
MAX_LENGTH = 600


def states_arguments(code: str) -> bool:
    """Whether a journal entry with this code says what was proposed or decided on."""
    return code in ("proposal.made", "proposal.received") or code.startswith("review.")


def arguments_in_brief(arguments: dict[str, Any]) -> str:
    """Such as "amount: 900 · order: A-17". The shortest come first, so that no long text cuts off an amount."""
    parts = [f"{name}: {_brief(value)}" for name, value in _flattened(arguments).items()]
    return one_line(" · ".join(sorted(parts, key=len)), MAX_LENGTH)


def _flattened(arguments: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def _brief(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return one_line(text[:MAX_LENGTH], MAX_VALUE_LENGTH)
