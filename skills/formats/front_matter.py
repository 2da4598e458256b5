"""YAML front matter as people really write it."""

import re
import textwrap
from typing import Any

import yaml

from teamup.ground.errors import Refused

MAX_FRONT_MATTER_LENGTH = 20_000
_OPENING = re.compile(r"\A\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_ENTRY = re.compile(r"^([A-Za-z][\w-]*)[ \t]*:(.*(?:\n(?![A-Za-z][\w-]*[ \t]*:).*)*)", re.MULTILINE)


class UnreadableSkill(Refused):
    code = "unreadable_skill"


def split(text: str, warnings: list[str]) -> tuple[dict[str, Any], str]:
    """The front matter's fields, and the body."""
    opening = _OPENING.match(text)
    if not opening:
        warnings.append("There is no front matter, so the name and description were taken from the text.")
        return {}, text
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise UnreadableSkill(
            "The front matter opens with --- on line 1 and never closes. Add a line with ---."
        )
    header = text[opening.end() : closing.start()]
    if len(header) > MAX_FRONT_MATTER_LENGTH:
        raise UnreadableSkill(f"The front matter is longer than {MAX_FRONT_MATTER_LENGTH:,} characters.")
    return _fields(header, opening.group().count("\n"), warnings), text[closing.end() :]


def _load(source: str) -> Any:
    # BaseLoader builds only strings, lists and mappings, and an alias is shared, never expanded.
    return yaml.load(source, yaml.BaseLoader)


def _fields(header: str, lines_before: int, warnings: list[str]) -> dict[str, Any]:
    try:
        fields = _load(header) or {}
    except RecursionError:
        raise UnreadableSkill("The front matter is nested too deeply.") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + lines_before + 1}" if mark else ""
        fields = _key_by_key(header)
        if not fields:
            raise UnreadableSkill(f"The front matter is not valid YAML{place}.") from None
        warnings.append(f"The front matter is not valid YAML{place}, so it was read key by key.")
    if not isinstance(fields, dict):
        raise UnreadableSkill("The front matter must be lines such as `name: my-skill`.")
    return {str(key).lower(): value for key, value in fields.items()}


def _key_by_key(header: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in _ENTRY.findall(header):
        try:
            fields[key] = _load(f"{key}: {value}\n")[key]
        except (yaml.YAMLError, ValueError, RecursionError, KeyError, TypeError):
            if key == "metadata":
                fields[key] = dict(_ENTRY.findall(textwrap.dedent(value)))
                continue
            plain = " ".join(value.split()).removeprefix("> ").removeprefix("| ")
            fields[key] = plain[1:-1] if len(plain) > 1 and plain[0] == plain[-1] in "'\"" else plain
    return fields
