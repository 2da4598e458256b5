"""The governed run in LangGraph or Google ADK. `benchmarks.governed_run` starts this with their own Python.

Each line of input is a number of runs to do, and is answered when they are done. Both call the instant
model through one kept HTTP client, with no provider SDK, and their effect is one INSERT.
"""

import asyncio
import json
import logging
import operator
import sys
import uuid
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any, TypedDict

import httpx
import psycopg

PEER, DATABASE_URL, MODEL_URL = sys.argv[1:]
client = httpx.Client(trust_env=False)
effects = psycopg.connect(DATABASE_URL, autocommit=True)
TASK = "Export rides as CSV"


def ask_model(messages: list[dict[str, Any]]) -> dict[str, Any]:
    stream = client.post(
        f"{MODEL_URL}/chat/completions", json={"model": "scripted", "messages": messages}
    ).text
    deltas = [
        choice["delta"]
        for line in stream.splitlines()
        if line.startswith("data: {")
        for choice in json.loads(line[6:])["choices"]
    ]
    calls = [call["function"] for delta in deltas for call in delta.get("tool_calls") or ()]
    return {
        "role": "assistant",
        "content": "".join(delta.get("content") or "" for delta in deltas),
        "arguments": "".join(call.get("arguments", "") for call in calls),
    }


def comment(body: str) -> dict[str, str]:
    """Comment on the work item."""
    effects.execute("INSERT INTO effect VALUES (%s)", [body])
    return {"status": "executed"}


class State(TypedDict):
    messages: Annotated[list[dict[str, Any]], operator.add]


def langgraph() -> Callable[[], None]:
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.graph import END, START, StateGraph
    from langgraph.types import Command, interrupt

    def tool(state: State) -> State:
        arguments = json.loads(state["messages"][-1]["arguments"])
        assert interrupt(arguments) == "approved"
        return {"messages": [{"role": "tool", "content": json.dumps(comment(**arguments))}]}

    saver = PostgresSaver(
        psycopg.connect(DATABASE_URL, autocommit=True, prepare_threshold=0, row_factory=psycopg.rows.dict_row)
    )
    saver.setup()
    builder = (
        StateGraph(State)
        .add_node("model", lambda state: {"messages": [ask_model(state["messages"])]})
        .add_node("tool", tool)
    )
    builder.add_edge(START, "model").add_edge("tool", "model")
    builder.add_conditional_edges(
        "model", lambda state: "tool" if state["messages"][-1]["arguments"] else END
    )
    graph = builder.compile(checkpointer=saver)

    def run() -> None:
        thread = {"configurable": {"thread_id": str(uuid.uuid4())}}
        assert "__interrupt__" in graph.invoke(
            {"messages": [{"role": "user", "content": TASK}]}, thread, durability="sync"
        )
        assert (
            graph.invoke(Command(resume="approved"), thread, durability="sync")["messages"][-1]["content"]
            == "Done."
        )

    return run


def adk() -> Callable[[], None]:
    from google.adk.agents import LlmAgent
    from google.adk.models import BaseLlm, LlmResponse
    from google.adk.runners import Runner
    from google.adk.sessions import DatabaseSessionService
    from google.adk.tools import FunctionTool
    from google.genai.types import Content, FunctionCall, FunctionResponse, Part

    class Instant(BaseLlm):
        async def generate_content_async(
            self, llm_request: Any, stream: bool = False
        ) -> AsyncIterator[LlmResponse]:
            parts = [part for content in llm_request.contents for part in content.parts]
            reply = ask_model(
                [
                    {"role": "tool" if part.function_response else "user", "content": part.text or ""}
                    for part in parts
                ]
            )
            call = reply["arguments"] and FunctionCall(name="comment", args=json.loads(reply["arguments"]))
            yield LlmResponse(
                content=Content(
                    role="model", parts=[Part(function_call=call) if call else Part(text=reply["content"])]
                )
            )

    sessions = DatabaseSessionService(DATABASE_URL.replace("postgres://", "postgresql+asyncpg://"))
    agent = LlmAgent(
        name="writer",
        model=Instant(model="scripted"),
        tools=[FunctionTool(comment, require_confirmation=True)],
    )
    runner, loop = (
        Runner(app_name="benchmark", agent=agent, session_service=sessions),
        asyncio.new_event_loop(),
    )

    async def run() -> None:
        session = await sessions.create_session(app_name="benchmark", user_id="sample")

        async def say(part: Part) -> list[Any]:
            message = Content(role="user", parts=[part])
            return [
                event
                async for event in runner.run_async(
                    user_id="sample", session_id=session.id, new_message=message
                )
            ]

        (asked,) = [
            call
            for event in await say(Part(text=TASK))
            for call in event.get_function_calls()
            if call.name != "comment"
        ]
        events = await say(
            Part(
                function_response=FunctionResponse(id=asked.id, name=asked.name, response={"confirmed": True})
            )
        )
        assert events[-1].content.parts[0].text == "Done."

    return lambda: loop.run_until_complete(run())


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    effects.execute("CREATE TABLE effect (body text)")
    one_run = {"langgraph": langgraph, "adk": adk}[PEER]()
    for line in sys.stdin:
        for _ in range(int(line)):
            one_run()
        print(effects.execute("SELECT count(*) FROM effect").fetchall()[0][0], flush=True)
