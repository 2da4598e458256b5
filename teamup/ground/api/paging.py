from typing import Any
from urllib.parse import urlsplit

from rest_framework.pagination import CursorPagination
from rest_framework.response import Response

from teamup.ground.errors import Invalid
from teamup.ground.ids import parse_id
from teamup.ground.web.links import public_link


class NewestFirst(CursorPagination):
    ordering = "-id"
    page_size = 50
    page_size_query_param = "limit"
    max_page_size = 200

    def decode_cursor(self, request: Any) -> Any:
        cursor = super().decode_cursor(request)
        if cursor and not parse_id(cursor.position):
            raise Invalid.field("cursor", "Use the `next` link of the page before.")
        return cursor

    def get_paginated_response(self, data: Any) -> Response:
        link = self.get_next_link()
        if link:
            link = public_link("{0.path}?{0.query}".format(urlsplit(link)))
        return Response({"results": data, "next": link})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": link},
        }
