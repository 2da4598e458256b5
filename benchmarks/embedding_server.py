"""Serves all-MiniLM-L6-v2 as an OpenAI embeddings endpoint on loopback. Needs `pip install fastembed`."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

NAME = "Xenova/all-MiniLM-L6-v2"
PORT = 18432

TextEmbedding.add_custom_model(NAME, PoolingType.MEAN, True, ModelSource(hf=NAME), 384, "onnx/model.onnx")
model = TextEmbedding(NAME)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [
            {"index": place, "embedding": vector.tolist()} for place, vector in enumerate(model.embed(texts))
        ]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())


print(f"http://127.0.0.1:{PORT}/v1", flush=True)
HTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
