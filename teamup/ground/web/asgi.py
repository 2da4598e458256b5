from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler


class Application(ASGIHandler):
    """Django's handler, but a request changes thread once, and one that is too large is not read first."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def get_response_async(self, request: Any) -> Any:
        return await sync_to_async(self.get_response)(request)

    async def handle(self, scope: Any, receive: Any, send: Any) -> None:
        limit, size = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, 0
        declared, has_ended = int(dict(scope["headers"]).get(b"content-length", 0)), False

        async def receive_within_limit() -> Any:
            nonlocal size, has_ended
            if has_ended:
                # Django now listens only for the caller to go. The rest of a refused body is thrown away.
                while (message := await receive())["type"] == "http.request":
                    pass
                return message
            if max(declared, size) > limit:
                # The middleware refuses it by this header.
                scope["headers"] = [
                    *(one for one in scope["headers"] if one[0] != b"content-length"),
                    (b"content-length", b"%d" % (limit + 1)),
                ]
                has_ended = True
                return {"type": "http.request"}
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                return await receive_within_limit()
            has_ended = not message.get("more_body")
            return message

        await super().handle(scope, receive_within_limit, send)
