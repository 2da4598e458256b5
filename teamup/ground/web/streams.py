from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse

from teamup.ground.db.connections import release_connection
from teamup.ground.tenancy import current_organization, tenant_scope


def stream_batches(
    request: HttpRequest, batches: Iterator[str] | Iterator[bytes], *, content_type: str
) -> StreamingHttpResponse:
    """Streams after the view has returned, so each batch enters the scope again and lets its connection go."""
    organization = current_organization()

    def next_batch() -> str | bytes | None:
        try:
            with tenant_scope(organization):
                return next(batches, None)
        finally:
            release_connection()

    async def asynchronously() -> AsyncIterator[str | bytes]:
        while (batch := await sync_to_async(next_batch)()) is not None:
            yield batch

    # Under ASGI, Django would buffer a plain iterator whole.
    content = asynchronously() if isinstance(request, ASGIRequest) else iter(next_batch, None)
    # The header tells nginx not to buffer either.
    return StreamingHttpResponse(content, content_type=content_type, headers={"X-Accel-Buffering": "no"})
