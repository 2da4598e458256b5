"""Fits a prompt's parts into a budget of tokens."""

import re
from dataclasses import dataclass, field
from typing import Any

# Cautious for English, which has about four, and near the mark for code and other scripts.
BYTES_PER_TOKEN = 3
CUT_MARK = "\n[Cut to fit the model's context.]"


@dataclass
class Part:
    kind: str
    name: str
    text: str
    # Names the fence around text that is to be read as data.
    fence: str = ""
    heading: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    cut_tokens: int = 0

    def render(self) -> str:
        body = fenced(self.fence, self.text) if self.fence else self.text
        return f"{self.heading}\n{body}" if self.heading else body

    def trace(self) -> dict[str, Any]:
        sizes = {"tokens": count_tokens(self.text), "cut_tokens": self.cut_tokens}
        return {"kind": self.kind, "name": self.name, **self.facts, **sizes}


def count_tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


def cut_to(text: str, tokens: int) -> str:
    if count_tokens(text) <= tokens:
        return text
    return (
        text.encode()[: max(tokens * BYTES_PER_TOKEN - len(CUT_MARK), 0)].decode(errors="ignore") + CUT_MARK
    )


def fenced(kind: str, text: str) -> str:
    """Nothing inside can close the fence or open another."""
    inside = re.sub(r"<(?=\s{0,20}/?\s{0,20}data\b)", "&lt;", text, flags=re.IGNORECASE)
    return f'<data kind="{kind}">\n{inside}\n</data>'


def fit(parts: list[Part], budget: int) -> None:
    """Short parts stay whole and long ones share the rest, so a huge card can't push out a lesson."""
    left = budget - sum(count_tokens(part.render()) - count_tokens(part.text) + 1 for part in parts)
    by_size = sorted(parts, key=lambda part: count_tokens(part.text))
    for done, part in enumerate(by_size):
        wanted = count_tokens(part.text)
        part.text = cut_to(part.text, max(left, 0) // (len(parts) - done))
        part.cut_tokens = max(wanted - count_tokens(part.text), 0)
        left -= count_tokens(part.text)
