"""Issues, pull requests and files, within the repositories that an admin picked."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

from governance.actions.registry import Arguments, Risk, takes, text
from governance.connectors import paths
from governance.connectors.exchange import ConnectorKind, Delivery, Outcome, ReadyMade
from governance.connectors.models import Connector, ConnectorAction
from governance.connectors.requests import request
from teamup.ground.errors import Invalid
from teamup.ground.outbound.addresses import checked_url
from teamup.ground.text import one_line

API_URL = "https://api.github.com"
_NUMBER = {"type": "integer", "minimum": 1, "description": "The issue's or pull request's number."}
_PAGE = {"type": "integer", "minimum": 1, "description": "Each page has 30."}
_STATE = {"type": "string", "enum": ["open", "closed", "all"]}
_BODY = text("Markdown.", 65_000)
# GitHub's objects are mostly links to other objects. A model needs only these.
_KEPT = frozenset(
    (
        *("number", "title", "state", "body", "html_url", "user", "login", "labels", "name", "path", "type"),
        *(
            "created_at",
            "draft",
            "merged",
            "head",
            "base",
            "ref",
            "pull_request",
            "message",
            "errors",
            "field",
            "code",
        ),
    )
)


@dataclass(frozen=True)
class _Call:
    risk: Risk
    verb: str
    method: str
    path: str
    required: dict[str, Any] = field(default_factory=dict)
    optional: dict[str, Any] = field(default_factory=dict)
    fixed: dict[str, Any] = field(default_factory=dict)
    accept: str = "application/vnd.github+json"


_ONE = {"number": _NUMBER}
_CALLS = {
    "list_issues": _Call(Risk.READ, "list issues", "GET", "/issues", {}, {"state": _STATE, "page": _PAGE}),
    "read_issue": _Call(Risk.READ, "read an issue", "GET", "/issues/{number}", _ONE),
    "read_comments": _Call(
        Risk.READ, "read an issue's comments", "GET", "/issues/{number}/comments", _ONE, {"page": _PAGE}
    ),
    "list_pull_requests": _Call(
        Risk.READ, "list pull requests", "GET", "/pulls", {}, {"state": _STATE, "page": _PAGE}
    ),
    "read_pull_request": _Call(Risk.READ, "read a pull request", "GET", "/pulls/{number}", _ONE),
    "read_diff": _Call(
        Risk.READ,
        "read a pull request's diff",
        "GET",
        "/pulls/{number}",
        _ONE,
        accept="application/vnd.github.diff",
    ),
    "read_file": _Call(
        Risk.READ,
        "read a file",
        "GET",
        "/contents/",
        {"path": text("From the repository's root. A folder is listed.", 1000)},
        {"ref": text("A branch, tag or commit.", 250)},
        accept="application/vnd.github.raw+json",
    ),
    "create_issue": _Call(
        Risk.PUBLISH,
        "create an issue",
        "POST",
        "/issues",
        {"title": text("One line.", 256)},
        {"body": _BODY, "labels": {"type": "array", "items": text("A label.", 50), "maxItems": 20}},
    ),
    "comment": _Call(
        Risk.PUBLISH, "comment on an issue", "POST", "/issues/{number}/comments", _ONE | {"body": _BODY}
    ),
    "close_issue": _Call(
        Risk.PUBLISH,
        "close an issue",
        "PATCH",
        "/issues/{number}",
        _ONE,
        {"state_reason": {"type": "string", "enum": ["completed", "not_planned"]}},
        {"state": "closed"},
    ),
}


class GitHub(ConnectorKind):
    def prepare(self, connector: Connector) -> None:
        connector.url = checked_url(connector.url or API_URL).rstrip("/")
        connector.repositories = list(dict.fromkeys(map(_repository, connector.repositories)))
        if not connector.repositories:
            raise Invalid.field("repositories", "Name at least one, as owner/name.")

    def ready_made(self, connector: Connector) -> dict[str, ReadyMade]:
        repository = {"type": "string", "description": f"One of: {', '.join(connector.repositories)}."}
        return {
            name: ReadyMade(
                call.risk,
                f"{call.verb} on GitHub",
                f"{call.verb.capitalize()} on GitHub.",
                takes("repository", *call.required, repository=repository, **call.required, **call.optional),
            )
            for name, call in _CALLS.items()
        }

    def check(self, row: ConnectorAction, arguments: Arguments) -> None:
        if arguments["repository"] not in row.connector.repositories:
            raise Invalid.field(
                "arguments.repository", f"Use one of: {', '.join(row.connector.repositories)}."
            )
        if "path" in arguments:
            paths.step_value("path", arguments["path"])

    def target(self, row: ConnectorAction, arguments: Arguments) -> str:
        return arguments["repository"] + (f"#{arguments['number']}" if "number" in arguments else "")

    def send(self, delivery: Delivery) -> Outcome:
        call, arguments = _CALLS[delivery.row.name], dict(delivery.arguments)
        repository, file = arguments.pop("repository"), arguments.pop("path", "")
        path, _, rest = paths.fill(call.path, arguments)
        url = f"{delivery.connector.url}/repos/{repository}{path}{quote(file.strip('/'))}"
        if call.method == "GET" and rest:
            url += f"?{urlencode(rest)}"
        headers = {"Accept": call.accept, "X-GitHub-Api-Version": "2022-11-28"}
        outcome = request(
            delivery, call.method, url, None if call.method == "GET" else rest | call.fixed, headers=headers
        )
        if outcome.result and not file:
            outcome.result["body"] = _trimmed(outcome.result["body"])
        return outcome


def _repository(pasted: str) -> str:
    name = re.sub(r"^(https?://[^/]+/|git@[^:]+:)|(\.git)?/?$", "", pasted.strip())
    if not re.fullmatch(r"[A-Za-z0-9_-]+/(?!\.+$)[A-Za-z0-9_.-]+", name):
        raise Invalid.field("repositories", f"“{one_line(pasted, 80)}” is not written as owner/name.")
    return name


def _trimmed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _trimmed(child) for name, child in value.items() if name in _KEPT}
    return [_trimmed(child) for child in value] if isinstance(value, list) else value
