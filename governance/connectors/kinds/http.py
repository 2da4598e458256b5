"""Any HTTP API, through actions that an admin defines."""

from urllib.parse import urlencode

from governance.actions.registry import Arguments
from governance.connectors import paths
from governance.connectors.exchange import ConnectorKind, Delivery, Outcome
from governance.connectors.models import ConnectorAction
from governance.connectors.requests import request


class Http(ConnectorKind):
    def check(self, row: ConnectorAction, arguments: Arguments) -> None:
        paths.fill(row.path, arguments)

    def target(self, row: ConnectorAction, arguments: Arguments) -> str:
        return f"{row.method} {_url_and_body(row, arguments)[0]}"

    def send(self, delivery: Delivery) -> Outcome:
        return request(delivery, delivery.row.method, *_url_and_body(delivery.row, delivery.arguments))


def _url_and_body(row: ConnectorAction, arguments: Arguments) -> tuple[str, Arguments | None]:

    path, query, rest = paths.fill(row.path, arguments)

    if row.method == "GET":
        # What the admin wrote into the address is not for an argument to override.
        query += [pair for pair in paths.query_of(rest) if pair[0] not in dict(query)]
    has_body = row.method != "GET" and (rest or row.method != "DELETE")
    return row.connector.url.rstrip("/") + path + (
        f"?{urlencode(query)}" if query else ""
    ), rest if has_body else None
