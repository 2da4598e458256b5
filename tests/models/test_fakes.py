"""The official clients read the fake servers, so that the adapters are not only tested against our own beliefs."""

import anthropic
import openai
from google import genai

from assembler.providers.presets import PRESETS
from tests.support.api import KEY
from tests.support.model import USAGE, Say, call

SAY = Say(
    "Hello",
    [call("comment", body="Hi")],
    "tool_calls",
    {**USAGE, "prompt_tokens_details": {"cached_tokens": 60}},
    thought="U0lHTkVE",
)
ASKED = [{"role": "user", "content": "Hi"}]


def openai_client(server):
    return openai.OpenAI(base_url=server.url, api_key=KEY, max_retries=0, _strict_response_validation=True)


def test_chat(model):
    model.will(SAY)
    with openai_client(model).chat.completions.stream(model="m", messages=ASKED) as stream:
        whole = stream.get_final_completion()
    message = whole.choices[0].message
    assert (message.content, message.tool_calls[0].function.arguments) == ("Hello", '{"body": "Hi"}')
    assert whole.usage.prompt_tokens_details.cached_tokens == 60


def test_responses(model):
    model.will(SAY)
    with openai_client(model).responses.stream(model="m", input="Hi") as stream:
        whole = stream.get_final_response()
    assert (whole.output[0].encrypted_content, whole.output_text, whole.output[2].arguments) == (
        SAY.thought,
        "Hello",
        '{"body": "Hi"}',
    )
    assert whole.usage.input_tokens_details.cached_tokens == 60


def test_anthropic(model):
    model.will(SAY)
    client = anthropic.Anthropic(
        base_url=model.url.removesuffix("/v1"), api_key=KEY, max_retries=0, _strict_response_validation=True
    )
    with client.messages.stream(model="m", max_tokens=100, messages=ASKED) as stream:
        whole = stream.get_final_message()
    assert (whole.content[0].signature, whole.content[1].text, whole.content[2].input) == (
        SAY.thought,
        "Hello",
        {"body": "Hi"},
    )
    assert (whole.usage.input_tokens, whole.usage.cache_read_input_tokens, whole.usage.output_tokens) == (
        40,
        60,
        20,
    )
    assert model.headers[0]["anthropic-version"] == PRESETS["anthropic"].headers["anthropic-version"]


def test_gemini(model):
    model.will(SAY)
    client = genai.Client(api_key=KEY, http_options={"base_url": model.url.removesuffix("/v1")})
    *texts, last = client.models.generate_content_stream(model="m", contents="Hi")
    (part,) = last.candidates[0].content.parts
    assert ("".join(one.text for one in texts), part.function_call.args, part.thought_signature) == (
        "Hello",
        {"body": "Hi"},
        b"SIGNED",
    )
    assert last.usage_metadata.thoughts_token_count == 5


def test_agents(agents_api):
    agents_api.will(call("comment", body="Hi"), "Hello")
    sessions = openai_client(agents_api).beta.agents.sessions
    made = sessions.create(
        agent={"model": "m", "tools": [], "multi_agent": {"enabled": False}},
        environment={"type": "none"},
        input="Hi",
    )
    (asked,) = made.required_actions
    with sessions.events.stream(made.id) as stream:
        result = {
            "type": "agent.session.input.tool_result",
            "call_id": asked.call_id,
            "turn_id": asked.turn_id,
            "success": True,
            "output": "Ok",
        }
        sessions.events.create(made.id, events=[result])
        assert next(stream).delta == "Hello"
    assert [item.type for item in sessions.items.list(made.id, order="asc")] == [
        "message",
        "function_call",
        "function_call_output",
        "message",
    ]
    assert sessions.turns.retrieve(asked.turn_id, session_id=made.id).usage.total_tokens == 120
    assert sessions.delete(made.id).deleted
