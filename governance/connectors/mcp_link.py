"""The official MCP client, driven from a job's thread, with its HTTP going through our guarded transport.

The SDK is slow to import, so this module is imported only where it is needed.
"""

import json
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
import httpx
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from governance.actions.registry import Arguments
from governance.connectors.exchange import Credentials, Ending, Outcome
from governance.connectors.models import Connector
from governance.connectors.requests import outcome_of_error, outcome_of_status
from teamup.ground.db.connections import release_connection
from teamup.ground.outbound.addresses import AddressNotAllowed
from teamup.ground.outbound.transport import ReplyTooLarge, guarded_client

# JSON can't be used once it is cut, so this is more than for other replies.
MAX_REPLY_BYTES = 8 * 1024 * 1024
MAX_TOOLS = 500


class LinkFailed(Exception):
    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.message)
        self.outcome = outcome


class Link:
    def __init__(self, connector: Connector, credentials: Credentials, idempotency_key: str = "") -> None:
        self.connector, self.credentials, self.key = connector, credentials, idempotency_key
        self.deadline = time.monotonic() + connector.timeout_seconds
        self.stack = ExitStack()
        # What the transport saw go wrong. The SDK's own errors don't say whether a request was refused.
        self.trouble: Outcome | None = None
        self.has_called = False

    def __enter__(self) -> "Link":
        try:
            with self._explained():
                self.portal: BlockingPortal = self.stack.enter_context(start_blocking_portal())
                opening = Client(
                    self._transport(),
                    read_timeout_seconds=self.connector.timeout_seconds,
                    validate_tool_results=False,
                )
                self.session = self.stack.enter_context(
                    self.portal.wrap_async_context_manager(opening)
                ).session
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: Any) -> None:
        # Saying goodbye can fail, and changes nothing about what was done.
        with suppress(Exception):
            self.stack.close()

    def tools(self) -> dict[str, dict[str, Any]]:
        from mcp.types import PaginatedRequestParams

        found: dict[str, dict[str, Any]] = {}
        page = None
        for _ in range(MAX_TOOLS):
            listed = self._ask(self.session.list_tools, params=page)
            for tool in listed.tools:
                described = {"name", "title", "description", "input_schema", "annotations"}
                found[tool.name] = tool.model_dump(
                    mode="json", by_alias=True, exclude_none=True, include=described
                )
            if len(found) > MAX_TOOLS:
                break
            if listed.next_cursor is None:
                return found
            page = PaginatedRequestParams(cursor=listed.next_cursor)
        raise LinkFailed(Outcome(Ending.REFUSED, f"The server lists more than {MAX_TOOLS} tools."))

    def call(self, name: str, arguments: Arguments) -> dict[str, Any]:
        # The session's own method, because the client's may send a call again.
        result = self._ask(self.session.call_tool, name=name, arguments=arguments)
        return dict(result.model_dump(mode="json", by_alias=True, exclude_none=True))

    def _ask(self, method: Callable[..., Awaitable[Any]], **options: Any) -> Any:
        async def in_time() -> Any:
            with anyio.fail_after(self.deadline - time.monotonic()):
                return await method(**options)

        self.trouble = None
        with self._explained():
            return self.portal.call(in_time)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.trouble is None and time.monotonic() >= self.deadline:
                self.trouble = outcome_of_error(TimeoutError(), self.connector.timeout_seconds)
            unread = Outcome(Ending.UNKNOWN, "The server answered with an error, or not as MCP has it.")
            raise LinkFailed(self.trouble or unread) from error

    def _transport(self) -> Any:
        connector = self.connector
        if connector.command:
            release_connection()
            variables = {connector.header: self.credentials.secret} if connector.header else {}
            program = StdioServerParameters(
                command=connector.command[0], args=connector.command[1:], env=variables
            )
            return stdio_client(program, errlog=self.stack.enter_context(open(os.devnull, "w")))
        guarded = self.stack.enter_context(
            guarded_client(seconds=connector.timeout_seconds, max_bytes=MAX_REPLY_BYTES)
        )
        http = httpx2.AsyncClient(
            transport=_Bridge(self, guarded), headers=self.credentials.headers, trust_env=False
        )
        return streamable_http_client(connector.url, http_client=http, max_sse_event_size=MAX_REPLY_BYTES)


class _Bridge(httpx2.AsyncBaseTransport):
    def __init__(self, link: Link, guarded: httpx.Client) -> None:
        self.link, self.guarded = link, guarded

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # We listen for nothing unasked, and resume no broken stream.
        if request.method == "GET":
            return httpx2.Response(405)
        body = await request.aread()
        headers = {
            name: value
            for name, value in request.headers.items()
            if name not in ("accept-encoding", "user-agent")
        }
        is_call = bool(body) and json.loads(body).get("method") == "tools/call"
        # Once the call has left, what becomes of a ping or a notice says nothing about it.
        counts = is_call or not self.link.has_called
        if is_call:
            if self.link.has_called:
                raise httpx2.TransportError("A call is never sent twice.")
            self.link.has_called, headers["Idempotency-Key"] = True, self.link.key
        url = httpx.URL(str(request.url)).copy_merge_params(self.link.credentials.query)
        outgoing = self.guarded.build_request(request.method, url, content=body, headers=headers)
        response = await self.blocking(partial(self._send, outgoing, counts), counts)
        # Without a location, the SDK has no redirect to follow.
        kept = [
            pair for pair in response.headers.raw if pair[0].lower() not in (b"location", b"content-length")
        ]
        return httpx2.Response(response.status_code, headers=kept, stream=_Body(self, response, counts))

    def _send(self, outgoing: httpx.Request, counts: bool) -> httpx.Response:
        response = self.guarded.send(outgoing, stream=True)
        if counts and not response.is_success:
            body = response.read()
            self.link.trouble = replace(outcome_of_status(response), body=body)
        return response

    async def blocking(self, step: Callable[[], Any], counts: bool) -> Any:
        try:
            return await anyio.to_thread.run_sync(step, abandon_on_cancel=True)
        except (httpx.HTTPError, AddressNotAllowed, ReplyTooLarge) as error:
            trouble = outcome_of_error(error, self.link.connector.timeout_seconds)
            self.link.trouble = trouble if counts else self.link.trouble
            raise httpx2.TransportError(trouble.message) from None


class _Body(httpx2.AsyncByteStream):
    def __init__(self, bridge: _Bridge, response: httpx.Response, counts: bool) -> None:
        self.bridge, self.response, self.counts = bridge, response, counts

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self.response.iter_bytes()
        while (chunk := await self.bridge.blocking(partial(next, chunks, None), self.counts)) is not None:
            yield chunk

    async def aclose(self) -> None:
        self.response.close()
