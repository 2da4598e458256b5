"""An MCP server on the official SDK, over streamable HTTP on loopback."""

import json
import socket
import threading

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import JSONResponse

from tests.support.api import eventually


class ToolServer:
    def __init__(self, *, legacy=False, json_response=False):
        self.legacy, self.calls, self.methods, self.refusal, self.guard = legacy, [], [], None, None
        self.descriptions = {"notes.add": "Adds a note.", "look": "Looks."}
        server = Server("sample", on_list_tools=self.list_tools, on_call_tool=self.call_tool)
        self.manager = StreamableHTTPSessionManager(server, json_response=json_response)
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        self.web = uvicorn.Server(uvicorn.Config(self, lifespan="off", log_config=None, interface="asgi3"))
        threading.Thread(target=anyio.run, args=[self._serve, listener], daemon=True).start()
        eventually(lambda: self.web.started)

    async def _serve(self, listener):
        async with self.manager.run():
            await self.web.serve([listener])

    async def __call__(self, scope, receive, send):
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        message = await receive()
        method = json.loads(message.get("body") or "{}").get("method")
        self.methods.append(method)
        unread = [message]

        async def again():
            return unread.pop() if unread else await receive()

        if self.guard and (answer := self.guard(scope["path"], headers)):
            await answer(scope, again, send)
        elif self.legacy and method == "server/discover":
            await JSONResponse({}, 400)(scope, again, send)
        elif self.refusal and method == "tools/call":
            await JSONResponse({}, self.refusal, {"Location": "/mcp/"})(scope, again, send)
        else:
            await self.manager.handle_request(scope, again, send)

    async def list_tools(self, context, params):
        """One to a page."""
        place = int(params.cursor) if params and params.cursor else 0
        name, description = list(self.descriptions.items())[place]
        hints = types.ToolAnnotations(read_only_hint=name == "look")
        tool = types.Tool(
            name=name, description=description, input_schema={"type": "object"}, annotations=hints
        )
        return types.ListToolsResult(
            tools=[tool], next_cursor=str(place + 1) if place + 1 < len(self.descriptions) else None
        )

    async def call_tool(self, context, params):
        headers = context.request.headers
        self.calls.append((params.name, params.arguments, headers.get("idempotency-key")))
        await anyio.sleep(params.arguments.get("sleep", 0))
        text = f"Noted for {headers.get('authorization')}" + "x" * params.arguments.get("size", 0)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            is_error="fail" in params.arguments,
            structured_content=params.arguments.get("structured"),
        )

    def close(self):
        self.web.should_exit = self.web.force_exit = True
