"""Names and schemas that admins and servers supply."""

import json
import re
import unicodedata
from typing import Any

from governance.connectors.models import MAX_ACTION_NAME_LENGTH, SEPARATOR, Connector
from teamup.ground.errors import Invalid
from teamup.ground.text import one_line

MAX_SCHEMA_LENGTH = 100_000


def portable_name(name: str, length: int = MAX_ACTION_NAME_LENGTH) -> str:
    """Letters, digits, hyphens and underscores, which every provider accepts."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "_", plain).strip("_")[:length]


def room_for_name(connector: Connector) -> int:
    return MAX_ACTION_NAME_LENGTH - len(connector.prefix + SEPARATOR)


def check_schema(schema: Any, field: str) -> None:
    from jsonschema import SchemaError
    from jsonschema.validators import Draft202012Validator, validator_for

    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise Invalid.field(field, 'Must be a JSON Schema whose type is "object".')
    if len(json.dumps(schema)) > MAX_SCHEMA_LENGTH:
        raise Invalid.field(field, f"At most {MAX_SCHEMA_LENGTH:,} characters of JSON.")
    try:
        is_named = isinstance(schema.get("$schema"), str)
        (validator_for(schema, Draft202012Validator) if is_named else Draft202012Validator).check_schema(
            schema
        )
    except SchemaError as error:
        place = ".".join(map(str, error.absolute_path)) or "its top"
        raise Invalid.field(
            field, f"Not a valid JSON Schema, at {place}: {one_line(error.message, 200)}."
        ) from None
