"""The sample's model and billing system. Each process starts its own server when first asked."""

import json
import threading
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from assembler.providers.presets import PRESETS, Preset
from assembler.providers.tokens import count_tokens
from assembler.sample import billing
from assembler.sample.script import reply_to
from teamup.ground.outbound.own_servers import OWN_SERVERS

PROVIDER = "scripted_sample"
BILLING_HOST = "billing.sample.invalid"
_starting = threading.Lock()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._answer(*billing.read_record(self.path))

    def do_POST(self) -> None:
        asked = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.headers["Host"].startswith("127.0.0.1:"):
            self._answer(HTTPStatus.OK, _completion(asked))
        else:
            self._answer(*billing.make_refund(json.loads(asked or "{}").get("charge_id")))

    def _answer(self, status: HTTPStatus, content: dict[str, Any]) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The run's page is the record."""


def _completion(asked: str) -> dict[str, Any]:
    message = {"role": "assistant", **reply_to(json.loads(asked))}
    usage = {"prompt_tokens": count_tokens(asked), "completion_tokens": count_tokens(json.dumps(message))}
    return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@cache
def _start() -> int:
    server = _Server(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, name="sample-server", daemon=True).start()
    return server.server_port


def port() -> int:
    with _starting:
        return _start()


def base_url() -> str:
    return f"http://127.0.0.1:{port()}/v1"


PRESETS[PROVIDER] = Preset(PROVIDER, "Scripted sample", needs_key=False, locate=base_url)
OWN_SERVERS[BILLING_HOST] = port
