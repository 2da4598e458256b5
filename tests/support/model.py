"""A scripted model on a real loopback socket. It answers in the protocol that it is asked in."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support.dialects import dialect_of

_call_numbers = count(1)
USAGE = {"prompt_tokens": 100, "completion_tokens": 20}


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"id": f"call_{next(_call_numbers)}", "type": "function", "function": function}


@dataclass
class Say:
    text: str = ""
    calls: tuple = ()
    finish: str = "stop"
    usage: dict | None = field(default_factory=USAGE.copy)

    # Makes the turn carry reasoning state, which the provider then wants back.
    thought: str = ""

    def send(self, handler):
        Raw.stream(*dialect_of(handler.path).events(self)).send(handler)


@dataclass
class Raw:
    body: bytes | str | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)

    @classmethod
    def stream(cls, *events):
        named = (
            (f"event: {one['type']}\n" if "type" in one else "", json.dumps(one))
            if isinstance(one, dict)
            else ("", one)
            for one in events
        )
        lines = (f"{name}data: {data}\n\n" for name, data in named)
        return cls("".join(lines), headers={"Content-Type": "text/event-stream"})

    def send(self, handler):
        body = json.dumps(self.body) if isinstance(self.body, dict | list) else self.body
        handler.send_response(self.status)
        for name, value in {"Content-Type": "application/json", **self.headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body.encode() if isinstance(body, str) else body)


class Trickle:
    """Sends the start of its text, and the rest when the test lets it go."""

    def __init__(self, start, rest):
        self.start, self.rest, self.release = start, rest, threading.Event()

    def send(self, handler):
        Raw.stream({"choices": [{"delta": {"content": self.start}}]}).send(handler)
        self.release.wait(120)
        end = {"choices": [{"delta": {"content": self.rest}, "finish_reason": "stop"}], "usage": USAGE}
        handler.wfile.write(Raw.stream(end, "[DONE]").body.encode())


class Stall:
    """Keeps the call in flight until the test lets it go."""

    def __init__(self, then="Done."):
        self.then, self.reached, self.release = then, threading.Event(), threading.Event()

    def send(self, handler):
        self.reached.set()
        self.release.wait(120)
        as_reply(self.then, handler.asked).send(handler)


def as_reply(step, request):
    """A step is text, a call, a list of calls, a reply, or a function from the request to one of those."""
    if callable(step):
        return as_reply(step(request), request)
    if isinstance(step, str):
        return Say(step)
    if isinstance(step, dict | list):
        return Say(calls=step if isinstance(step, list) else [step], finish="tool_calls")
    return step


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.otherwise, self.listings = deque(), "Done.", deque()
        self.requests, self.headers, self.paths = [], [], []
        self.wording, self.wording_requests = "", []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def will(self, *steps):
        self.script.extend(steps)

    def text(self, number=-1):
        """Everything that one request said to the model."""
        return "\n".join(message["content"] or "" for message in self.requests[number]["messages"])

    def results(self, number=-1):
        return [json.loads(m["content"]) for m in self.requests[number]["messages"] if m["role"] == "tool"]

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Tests kill the caller in mid-reply on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        self.server.listings.popleft().send(self)

    def do_POST(self):
        model = self.server
        self.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # A lesson is worded at a moment of its own, so it has a script of its own.
        if "A reviewer corrected an AI agent" in json.dumps(self.asked):
            model.wording_requests.append(self.asked)
            as_reply(model.wording, self.asked).send(self)
            return
        model.headers.append(self.headers)
        model.paths.append(self.path)
        model.requests.append(self.asked)
        try:
            step = model.script.popleft()
        except IndexError:
            step = model.otherwise
        as_reply(step, self.asked).send(self)

    def log_message(self, *args):
        pass
