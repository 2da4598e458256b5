"""A conversation as a model is shown it: the latest summary, then the items that it does not replace."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from assembler.conversations.models import Conversation, Item
from assembler.providers.exchange import Message, ToolCall
from assembler.providers.tokens import count_tokens, cut_to, fair_shares, fenced
from teamup.ground.text import BadJSON, parse_json

# What a provider adds around each message.
_FRAMING_TOKENS = 6
_LEFT_OUT = '{"note": "The arguments are left out for lack of room."}'


@dataclass(frozen=True)
class History:
    summary: Item | None
    # A person's message alone, or a model's turn with all its calls and their results. Never split.
    units: list[list[Item]]

    @property
    def covered_until(self) -> int:
        return self.summary.data["covers_until"] if self.summary else 0

    def messages(self) -> list[Message]:
        lead = (
            [Message("user", "So far, in summary:\n" + fenced("summary", self.summary.data["text"]))]
            if self.summary
            else []
        )
        return lead + as_messages(item for unit in self.units for item in unit)

    def tokens(self) -> int:
        return sum(map(tokens_of, [[self.summary] if self.summary else [], *self.units]))

    def fitted(self, budget: int) -> list[Message]:
        """The last resort when no summary made room: the oldest turns are left out of this request."""
        excess, dropped = self.tokens() - budget, 0
        # The last message of a person is the task, so it and the latest turn always stay.
        task = max((place for place, unit in enumerate(self.units) if unit[0].role == "user"), default=-1)
        kept = []
        for place, unit in enumerate(self.units):
            if excess > 0 and place not in (task, len(self.units) - 1):
                excess, dropped = excess - tokens_of(unit), dropped + 1
            else:
                kept.append(unit)
        messages = replace(self, units=kept).messages()
        if excess > 0:
            messages = _squeezed(messages, budget)
        return (
            [Message("user", "Some earlier turns are left out for lack of room."), *messages]
            if dropped
            else messages
        )


def _squeezed(messages: list[Message], budget: int) -> list[Message]:
    """Short texts stay whole. Arguments can't be cut and stay JSON, so long ones are left out."""
    sizes = [
        count_tokens(text) for one in messages for text in (one.text, *(call.arguments for call in one.calls))
    ]
    shares = iter(fair_shares(sizes, budget - _FRAMING_TOKENS * len(sizes)))
    squeezed = [
        replace(
            one,
            text=cut_to(one.text, next(shares)),
            calls=tuple(
                call if count_tokens(call.arguments) <= next(shares) else replace(call, arguments=_LEFT_OUT)
                for call in one.calls
            ),
        )
        for one in messages
    ]
    # A provider's state holds the turn whole, so a turn that was cut goes without.
    return [
        new if new == old else replace(new, state=None) for old, new in zip(messages, squeezed, strict=True)
    ]


def read_history(conversation: Conversation) -> History:
    summary, units = None, list[list[Item]]()
    for item in (
        conversation.items.filter(number__gte=conversation.history_start)
        .select_related("turn")
        .order_by("number")
    ):
        last = units[-1][-1] if units else None
        if item.kind == Item.Kind.SUMMARY:
            summary = item
        elif last and (item.kind == Item.Kind.RESULT or _same_turn(last, item)):
            units[-1].append(item)
        else:
            units.append([item])
    return History(summary, units)


def _same_turn(last: Item, item: Item) -> bool:
    return item.kind == Item.Kind.CALL and (last.kind == Item.Kind.CALL or last.role == "assistant")


def tokens_of(items: Iterable[Item]) -> int:
    return sum(
        count_tokens(item.data.get("text") or item.data.get("arguments", "")) + _FRAMING_TOKENS
        for item in items
    )


def as_messages(items: Iterable[Item]) -> list[Message]:
    messages: list[Message] = []
    for item in items:
        data, state = item.data, item.turn.provider_state if item.turn else None
        if item.kind == Item.Kind.MESSAGE:
            messages.append(Message(data["role"], data["text"], state=state))
        elif item.kind == Item.Kind.RESULT:
            messages.append(
                Message(
                    "tool", data["text"], call_id=data["id"], name=data["name"], is_error=data["is_error"]
                )
            )
        else:
            said = messages.pop() if messages and messages[-1].role == "assistant" else Message("assistant")
            call = ToolCall(data["id"], data["name"] or "unnamed", _replayable(data["arguments"]))
            messages.append(replace(said, calls=(*said.calls, call), state=state))
    return messages


def as_transcript(unit: list[Item], max_tokens: int) -> str:
    speakers = {Item.Kind.CALL: "Agent called", Item.Kind.RESULT: "Result of"}
    lines = [
        f"{speakers[Item.Kind(item.kind)]} {item.data['name']}: {item.data.get('text') or item.data['arguments']}"
        if item.kind in speakers
        else f"{'Person' if item.role == 'user' else 'Agent'}: {item.data['text']}"
        for item in unit
    ]
    return "\n".join(
        cut_to(line, max_tokens // len(lines)) if tokens_of(unit) > max_tokens else line for line in lines
    )


def _replayable(arguments: str) -> str:
    # Some servers fail a whole request whose history holds broken arguments. The call's result names the fault.
    try:
        return arguments if isinstance(parse_json(arguments), dict) else "{}"
    except BadJSON:
        return "{}"
