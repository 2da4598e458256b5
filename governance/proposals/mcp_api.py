from django.http import HttpResponseBase
from rest_framework.request import Request

from teamup.ground.api.views import OrganizationViewSet
from teamup.ground.errors import Forbidden
from teamup.ground.models import Role


class McpViewSet(OrganizationViewSet):
    open_to_seats = ("create",)
    write_role = Role.VIEWER
    schema = None

    def create(self, request: Request) -> HttpResponseBase:
        # The SDK is slow to import.
        from governance.proposals.mcp_server import answer

        if not self.actor.seat_id:
            raise Forbidden("The MCP server is for outside agents. Use a seat's token.")
        return answer(self.actor, request._request)
