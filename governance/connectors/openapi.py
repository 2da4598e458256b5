"""Reads the operations of an OpenAPI 3 or Swagger 2 document as HTTP actions."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any, cast
from urllib.parse import quote, unquote

import yaml

from governance.actions.registry import Risk
from governance.connectors import paths
from governance.connectors.definitions import ActionFields
from governance.connectors.models import ConnectorAction
from governance.connectors.schemas import check_schema, portable_name
from teamup.ground.decoding import decode
from teamup.ground.errors import Invalid
from teamup.ground.text import BadJSON, check_json, one_line, scrub, shorten

MAX_DOCUMENT_BYTES = 5_000_000
# Of one operation, once its references are followed.
MAX_NODES = 3000
MAX_DEPTH = 20
_RISKS = {"GET": Risk.READ, "DELETE": Risk.DESTRUCTIVE}
_KEYWORDS = frozenset(
    (
        *("type", "description", "enum", "const", "format", "pattern", "minimum", "maximum", "required"),
        *("minLength", "maxLength", "minItems", "maxItems"),
    )
)


class _Unusable(Exception):
    """Why one operation can't be an action."""


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    description: str
    risk: str
    input_schema: dict[str, Any]
    problem: str = ""

    @property
    def action_fields(self) -> ActionFields:
        return cast(ActionFields, {name: value for name, value in asdict(self).items() if name != "problem"})


def operations(source: str | bytes, *, name_length: int) -> list[Operation]:
    document = _load(source)
    found: dict[str, Operation] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items() if isinstance(methods, dict) else ():
            if str(method).upper() in ConnectorAction.METHODS and isinstance(operation, dict):
                stem = (
                    portable_name(str(operation.get("operationId") or f"{method} {path}"), name_length)
                    or "action"
                )
                name = stem if stem not in found else f"{stem[: name_length - 6]}_{len(found)}"
                found[name] = _operation(document, name, method.upper(), str(path), methods, operation)
    if not found:
        raise Invalid.field("document", "It describes no operations.")
    return list(found.values())


def text_of(source: str | bytes) -> str:
    if len(source) > MAX_DOCUMENT_BYTES:
        raise Invalid.field("document", "At most 5 MB. Cut it down to the paths that you need.")
    try:
        return decode(source)[0] if isinstance(source, bytes) else source.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise Invalid.field("document", f"It is not text: byte {error.start + 1} can't be read.") from None


def _load(source: str | bytes) -> dict[str, Any]:
    text = text_of(source)
    try:
        document = json.loads(text) if text.lstrip().startswith("{") else yaml.safe_load(text)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise Invalid.field("document", f"It is neither JSON nor YAML: {one_line(str(error), 200)}") from None
    if not isinstance(document, dict) or not isinstance(document.get("paths"), dict):
        raise Invalid.field("document", "It has no “paths”, so it is not an OpenAPI document.")
    return document


def _operation(
    document: dict[str, Any],
    name: str,
    method: str,
    path: str,
    methods: dict[str, Any],
    operation: dict[str, Any],
) -> Operation:
    words = [
        one.strip()
        for one in (operation.get("summary"), operation.get("description"))
        if isinstance(one, str)
    ]
    description = scrub(shorten("\n".join(dict.fromkeys(words)), 1000))
    plain = Operation(name, method, scrub(path), description, _RISKS.get(method, Risk.PUBLISH), {})
    try:
        schema, query = _Reader(document).arguments(method, methods.get("parameters") or [], operation)
        path += (
            "?" + "&".join(f"{quote(one)}={{{one}}}" for one in query) if query and method != "GET" else ""
        )
        paths.check_path(path, "path")
        check_json(schema)
        check_schema(schema, "schema")
    except (_Unusable, Invalid, BadJSON) as problem:
        return replace(plain, problem=str(problem))
    except (AttributeError, KeyError, TypeError):
        return replace(plain, problem="Its parameters are not written as OpenAPI has them.")
    return replace(plain, path=path, input_schema=schema)


class _Reader:
    def __init__(self, document: dict[str, Any]) -> None:
        self.document, self.nodes = document, 0

    def arguments(
        self, method: str, shared: list[Any], operation: dict[str, Any]
    ) -> tuple[dict[str, Any], list[str]]:
        """The schema, and the names that go into the query."""
        properties, required, query, body = {}, [], [], self._json_body(operation)
        for parameter in map(self._follow, [*shared, *(operation.get("parameters") or ())]):
            name, place = str(parameter["name"]), parameter["in"]
            if place == "body":
                body = parameter["schema"]
            elif place in ("path", "query"):
                described = {"description": parameter["description"]} if parameter.get("description") else {}
                properties[name] = self.schema(parameter.get("schema") or parameter) | described
                required += [name] * bool(parameter.get("required") or place == "path")
                query += [name] * (place == "query" and name not in query)
            elif place == "formData" or (
                parameter.get("required") and name.lower() not in ("authorization", "idempotency-key")
            ):
                raise _Unusable(f"It needs “{name}” in a {'form' if place == 'formData' else place}.")
        schema = self.schema(body) if body is not None and method != "GET" else {"properties": {}}
        if schema.get("type", "object") not in ("object", ["object", "null"]):
            raise _Unusable("Its body is not a JSON object.")
        in_body = schema.get("properties", {})
        required += [name for name in schema.get("required", ()) if name in in_body]
        is_closed = "anyOf" not in schema and (body is None or bool(in_body))
        whole = {
            "type": "object",
            "properties": in_body | properties,
            "required": list(dict.fromkeys(required)),
        }
        return whole | {"additionalProperties": not is_closed}, query

    def schema(self, node: Any, trail: tuple[int, ...] = ()) -> dict[str, Any]:
        node = self._follow(node)
        # A schema that contains itself ends here, and takes any value.
        if not isinstance(node, dict) or id(node) in trail or len(trail) > MAX_DEPTH // 2:
            return {}
        trail = (*trail, id(node))
        schema = {name: self._plain(value) for name, value in node.items() if name in _KEYWORDS}
        if not isinstance(schema.get("required"), list):
            schema.pop("required", None)
        if node.get("nullable") and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        if "items" in node:
            schema["items"] = self.schema(node["items"], trail)
        if "properties" in node:
            written = {
                name: one for name, one in node["properties"].items() if not self._follow(one).get("readOnly")
            }
            schema["properties"] = {str(name): self.schema(one, trail) for name, one in written.items()}
        if choices := node.get("oneOf") or node.get("anyOf"):
            schema["anyOf"] = [self.schema(one, trail) for one in choices]
        for part in (self.schema(one, trail) for one in node.get("allOf") or ()):
            merged = {"properties": part.get("properties", {}) | schema.get("properties", {})}
            schema = (
                part
                | schema
                | merged
                | {"required": [*part.get("required", ()), *schema.get("required", ())]}
            )
        if "required" in schema:
            schema["required"] = [
                name for name in dict.fromkeys(schema["required"]) if name in schema.get("properties", {})
            ]
        return schema

    def _json_body(self, operation: dict[str, Any]) -> Any:
        content = self._follow(operation.get("requestBody") or {}).get("content") or {}
        for media_type, described in content.items():
            if "json" in media_type or media_type == "*/*":
                return (described or {}).get("schema") or {}
        if content:
            raise _Unusable(f"Its body is {one_line(next(iter(content)), 60)}, and only JSON is sent.")
        return None

    def _plain(self, value: Any) -> Any:
        if isinstance(value, list):
            return [
                one if isinstance(one, int | float | None) else str(one)
                for one in value
                if not isinstance(one, list | dict)
            ]
        return (
            value
            if isinstance(value, int | float)
            else ""
            if isinstance(value, dict)
            else shorten(str(value), 500)
        )

    def _follow(self, node: Any) -> Any:
        for _ in range(MAX_DEPTH):
            self.nodes += 1
            if self.nodes > MAX_NODES:
                raise _Unusable("Its schema is too large. Define this action by hand.")
            if not isinstance(node, dict) or "$ref" not in node:
                return node
            reference, node = node["$ref"], self.document
            if not reference.startswith("#/"):
                raise _Unusable(f"It refers to another file, {one_line(reference, 80)}.")
            for step in reference[2:].split("/"):
                node = node[unquote(step).replace("~1", "/").replace("~0", "~")]
        raise _Unusable("Its references go in a circle.")
