"""The sample's model server. Each process starts its own on loopback when first asked, so restarts lose nothing."""

import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from assembler.providers.presets import PRESETS, Preset
from assembler.providers.tokens import count_tokens
from assembler.sample.script import reply_to

PROVIDER = "scripted_sample"
_starting = threading.Lock()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        asked = self.rfile.read(int(self.headers["Content-Length"])).decode()
        message = {"role": "assistant", **reply_to(json.loads(asked))}
        usage = {"prompt_tokens": count_tokens(asked), "completion_tokens": count_tokens(json.dumps(message))}
        body = json.dumps(
            {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
        ).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The run's page is the record."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@cache
def _start() -> str:
    server = _Server(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, name="sample-model", daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def base_url() -> str:
    with _starting:
        return _start()


PRESETS[PROVIDER] = Preset(PROVIDER, "Scripted sample", needs_key=False, locate=base_url)
