"""The skills that ship with TeamUp. An organization gets its own copy of each one that it adds."""

from functools import cache
from pathlib import Path


@cache
def starter_sources() -> dict[str, str]:
    files = sorted(Path(__file__).parent.glob("*/SKILL.md"))
    return {file.parent.name: file.read_text(encoding="utf-8") for file in files}
