"""What goes to a model and what comes back, in no provider's own terms."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from assembler.providers.tokens import count_tokens


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # As the model wrote them, so perhaps not valid JSON.
    arguments: str


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    # For a tool's result: the call that it answers.
    call_id: str = ""
    name: str = ""
    is_error: bool = False


@dataclass(frozen=True)
class Request:
    instructions: str
    messages: list[Message]
    # Each has a name, a description and parameters.
    tools: list[dict[str, Any]] = field(default_factory=list)
    tool_choice: Literal["auto", "none"] = "auto"
    max_output_tokens: int | None = None

    @property
    def tokens(self) -> int:
        """An estimate, on the cautious side."""
        said = (part for one in self.messages for part in (one.text, *(call.arguments for call in one.calls)))
        return count_tokens(self.instructions + json.dumps(self.tools)) + sum(
            count_tokens(part) + 4 for part in said
        )


@dataclass(frozen=True)
class Usage:
    # Includes the cached tokens.
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...]
    is_cut_off: bool
    # None when the provider did not say, which is not the same as nothing.
    usage: Usage | None
    latency_ms: int = 0


OnText = Callable[[str], None]
