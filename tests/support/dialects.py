"""How each protocol streams a turn, and what a request in it says. The official clients check these."""

import json


def halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def counts(say):
    usage = say.usage or {}
    return (
        usage.get("prompt_tokens"),
        usage.get("completion_tokens"),
        usage.get("prompt_tokens_details", {}).get("cached_tokens", 0),
    )


class Chat:
    @staticmethod
    def events(say):
        deltas = [{"role": "assistant"}, *({"reasoning_content": half} for half in halves(say.thought))]
        deltas += [{"content": half} for half in halves(say.text)]
        for index, one in enumerate(say.calls):
            deltas.append(
                {
                    "tool_calls": [
                        {
                            **one,
                            "index": index,
                            "function": {"name": one["function"]["name"], "arguments": ""},
                        }
                    ]
                }
            )
            deltas += [
                {"tool_calls": [{"index": index, "function": {"arguments": half}}]}
                for half in halves(one["function"]["arguments"])
            ]
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": say.finish}]
        usage = say.usage and {**say.usage, "total_tokens": sum(counts(say)[:2])}
        return [
            *({**head, "choices": [{"index": 0, **choice}]} for choice in choices),
            {**head, "choices": [], "usage": usage},
            "[DONE]",
        ]

    @staticmethod
    def exchanges(request):
        """The ids that calls were made under, and each result with its id."""
        messages = request["messages"]
        calls = [one["id"] for message in messages for one in message.get("tool_calls", ())]
        return calls, [
            (message["tool_call_id"], message["content"]) for message in messages if message["role"] == "tool"
        ]

    @staticmethod
    def output_limit(request):
        return request["max_tokens"]


class Responses:
    @staticmethod
    def events(say):
        part = (
            {"type": "refusal", "refusal": "No."}
            if say.finish == "content_filter"
            else {"type": "output_text", "text": say.text, "annotations": []}
        )
        items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": say.thought}] * bool(
            say.thought
        )
        items += [
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
        ] * bool(say.text)
        items += [
            {"type": "function_call", "id": f"fc_{one['id']}", "call_id": one["id"], **one["function"]}
            for one in say.calls
        ]
        tokens_in, tokens_out, cached = counts(say)
        usage = say.usage and {
            "input_tokens": tokens_in,
            "output_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        head = {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": "scripted",
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }
        events = [{"type": "response.created", "response": {**head, "status": "in_progress", "output": []}}]
        for index, item in enumerate(items):
            at = {"output_index": index, "item_id": item["id"]}
            emptied = {
                name: type(item[name])()
                for name in ("encrypted_content", "content", "arguments")
                if name in item
            }
            events.append(
                {"type": "response.output_item.added", "output_index": index, "item": item | emptied}
            )
            if item["type"] == "message":
                events.append(
                    {
                        "type": "response.content_part.added",
                        **at,
                        "content_index": 0,
                        "part": {**part, "text": ""},
                    }
                )
                events += [
                    {
                        "type": "response.output_text.delta",
                        **at,
                        "content_index": 0,
                        "delta": half,
                        "logprobs": [],
                    }
                    for half in halves(say.text)
                ]
            events += [
                {"type": "response.function_call_arguments.delta", **at, "delta": half}
                for half in halves(item.get("arguments", ""))
            ]
            events.append({"type": "response.output_item.done", "output_index": index, "item": item})
        end = (
            {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
            if say.finish == "length"
            else {"status": "completed"}
        )
        events.append(
            {
                "type": f"response.{end['status']}",
                "response": {**head, **end, "output": items, "usage": usage},
            }
        )
        return [{**event, "sequence_number": number} for number, event in enumerate(events)]

    @staticmethod
    def exchanges(request):
        calls = [item["call_id"] for item in request["input"] if item["type"] == "function_call"]
        return calls, [
            (item["call_id"], item["output"])
            for item in request["input"]
            if item["type"] == "function_call_output"
        ]

    @staticmethod
    def output_limit(request):
        return request["max_output_tokens"]


class Anthropic:
    @staticmethod
    def events(say):
        tokens_in, tokens_out, cached = counts(say)
        thinking = [
            {"type": "thinking_delta", "thinking": "Hm."},
            {"type": "signature_delta", "signature": say.thought},
        ]
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thinking)] * bool(say.thought)
        blocks += [
            (
                {"type": "text", "text": ""},
                [{"type": "text_delta", "text": half} for half in halves(say.text)],
            )
        ] * bool(say.text)
        for one in say.calls:
            pieces = [
                {"type": "input_json_delta", "partial_json": half}
                for half in halves(one["function"]["arguments"])
            ]
            blocks.append(
                ({"type": "tool_use", "id": one["id"], "name": one["function"]["name"], "input": {}}, pieces)
            )
        usage = say.usage and {
            "input_tokens": tokens_in - cached,
            "cache_read_input_tokens": cached,
            "output_tokens": 1,
        }
        message = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": usage,
        }
        events = [{"type": "message_start", "message": message}, {"type": "ping"}]
        for index, (block, deltas) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        reason = {
            "stop": "end_turn",
            "tool_calls": "tool_use",
            "length": "max_tokens",
            "content_filter": "refusal",
        }.get(say.finish, say.finish)
        return [
            *events,
            {
                "type": "message_delta",
                "delta": {"stop_reason": reason},
                "usage": {"output_tokens": tokens_out},
            },
            {"type": "message_stop"},
        ]

    @staticmethod
    def exchanges(request):
        blocks = [block for message in request["messages"] for block in message["content"]]
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        return calls, [
            (block["tool_use_id"], block["content"]) for block in blocks if block["type"] == "tool_result"
        ]

    output_limit = Chat.output_limit


class Gemini:
    @staticmethod
    def events(say):
        tokens_in, tokens_out, cached = counts(say)
        calls = [
            {
                "functionCall": {
                    "name": one["function"]["name"],
                    "args": json.loads(one["function"]["arguments"]),
                }
            }
            for one in say.calls
        ]
        if calls and say.thought:
            calls[0]["thoughtSignature"] = say.thought
        usage = say.usage and {
            "promptTokenCount": tokens_in,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": tokens_out - 5,
            "thoughtsTokenCount": 5,
        }
        reason = {
            "stop": "STOP",
            "tool_calls": "STOP",
            "length": "MAX_TOKENS",
            "content_filter": "SAFETY",
        }.get(say.finish, say.finish)
        events = [
            {"candidates": [{"content": {"role": "model", "parts": [{"text": half}]}}]}
            for half in halves(say.text)
        ]
        last = {"content": {"role": "model", "parts": calls or [{"text": ""}]}, "finishReason": reason}
        return [*events, {"candidates": [last], "usageMetadata": usage}]

    @staticmethod
    def exchanges(request):
        parts = [part for content in request["contents"] for part in content["parts"]]
        answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
        calls = [part["functionCall"]["name"] for part in parts if "functionCall" in part]
        return calls, [(answer["name"], *answer["response"].values()) for answer in answers]

    @staticmethod
    def output_limit(request):
        return request["generationConfig"]["maxOutputTokens"]


def dialect_of(path):
    return {"completions": Chat, "responses": Responses, "messages": Anthropic}.get(
        path.rpartition("/")[2], Gemini
    )
