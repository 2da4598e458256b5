from dataclasses import dataclass
from typing import Literal

Tone = Literal["", "good", "warn", "bad", "active"]


@dataclass(frozen=True)
class Label:
    """A state as every page words it. The `pill` filter shows it."""

    text: str
    tone: Tone = ""
    # What a page with room for a sentence adds.
    detail: str = ""

    def __str__(self) -> str:
        return self.text
