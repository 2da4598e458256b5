"""The OpenAI-compatible chat protocol."""

import json
from collections.abc import Iterable
from typing import Any

from assembler.providers.exchange import Message, OnText, Reply, Request, ToolCall, Usage
from assembler.providers.failures import ProviderFailure, classify
from assembler.providers.models import ModelConnection

PATH = "/chat/completions"


def request_body(connection: ModelConnection, request: Request) -> dict[str, Any]:
    system = [{"role": "system", "content": request.instructions}] if request.instructions else []
    body = {
        "model": connection.model,
        "messages": [*system, *map(_message, request.messages)],
        connection.preset.output_limit_field: request.max_output_tokens or connection.max_output_tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        body["tool_choice"] = request.tool_choice
    return body


def _message(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.calls:
        wire["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    return wire


def read_reply(events: Iterable[Any], on_text: OnText) -> Reply:
    """Reads a stream's chunks, or the one body of a server that does not stream. None marks `[DONE]`."""
    text: list[str] = []
    calls: list[dict[str, Any]] = []
    finish, usage, is_complete = None, None, False
    for event in events:
        if event is None:
            is_complete = True
            break
        if error := event.get("error"):
            status = error.get("code") if isinstance(error, dict) else None
            raise classify(
                status if isinstance(status, int) and status >= 400 else 500, json.dumps(error), {}
            )
        # Some servers repeat running totals, so the last one counts.
        usage = event.get("usage") or usage
        for choice in (event.get("choices") or [])[:1]:
            is_whole = "delta" not in choice
            part = choice.get("message" if is_whole else "delta") or {}
            finish = "content_filter" if part.get("refusal") else finish or choice.get("finish_reason")
            is_complete = is_complete or is_whole or bool(choice.get("finish_reason"))
            if piece := _text(part.get("content")):
                text.append(piece)
                on_text(piece)
            for fragment in part.get("tool_calls") or []:
                _add_fragment(calls, fragment, is_whole)
    if finish == "content_filter":
        raise ProviderFailure("model_refusal")
    if not is_complete or finish == "error":
        raise ProviderFailure("provider_unavailable")
    made = tuple(ToolCall(call["id"], call["name"], "".join(call["arguments"])) for call in calls)
    return Reply("".join(text), made, finish in ("length", "model_length"), _usage(usage))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return "" + (content or "")


def _add_fragment(calls: list[dict[str, Any]], fragment: dict[str, Any], is_whole: bool) -> None:
    """A new id starts a call; otherwise the index finds it; otherwise the last one goes on."""
    key, index, function = (
        str(fragment.get("id") or ""),
        fragment.get("index"),
        fragment.get("function") or {},
    )
    earlier = (
        [] if is_whole else [c for c in calls if (not key or c["id"] == key) and index in (None, c["index"])]
    )
    # With neither id nor a fresh index, a second name is the only sign of a second call.
    if not earlier or (not key and function.get("name") and earlier[-1]["arguments"]):
        calls.append({"id": key, "index": index, "name": "", "arguments": []})
        earlier = calls
    call = earlier[-1]
    call["name"] = call["name"] or str(function.get("name") or "")
    if arguments := function.get("arguments"):
        call["arguments"].append(arguments if isinstance(arguments, str) else json.dumps(arguments))


def _usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"))
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    if all(isinstance(count, int) and 0 <= count < 100_000_000 for count in (*counts, cached)):
        return Usage(usage["prompt_tokens"], usage["completion_tokens"], cached)
    return None
