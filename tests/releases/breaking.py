"""What a program written against one OpenAPI document would trip over in another."""

UPPER, LOWER = ("maximum", "maxLength", "maxItems"), ("minimum", "minLength", "minItems")


def breaking_changes(old, new):
    return list(_Comparison(old, new).of_operations())


class _Comparison:
    def __init__(self, old, new):
        self.old, self.new = old, new

    def of_operations(self):
        for path, methods in self.old["paths"].items():
            for method, before in methods.items():
                where = f"{method.upper()} {path}"
                if not (after := self.new["paths"].get(path, {}).get(method)):
                    yield f"{where} is gone"
                    continue
                yield from self.of_schemas(where, _request(before), _request(after), is_sent=True)
                yield from self.of_schemas(where, _replies(before), _replies(after), is_sent=False)

    def of_schemas(self, where, before, after, is_sent):
        """What is sent may only be taken more widely. What is read may gain fields and values, and lose none."""
        before, after = _resolved(self.old, before), _resolved(self.new, after)
        narrow, wide = (before, after) if is_sent else (after, before)
        for key in ("type", "format"):
            if key in wide and wide[key] != narrow.get(key):
                yield f"{where} has another {key}"
        if narrow.get("nullable") and not wide.get("nullable"):
            yield f"{where} {'no longer takes' if is_sent else 'can now be'} null"
        if "enum" in after and (set(before["enum"]) - set(after["enum"]) if "enum" in before else is_sent):
            yield f"{where} lost a value"
        for name in set(narrow.get("required", ())) ^ set(wide.get("required", ())):
            if name in wide.get("required", ()) and (is_sent or name in after.get("properties", {})):
                yield f"{where}.{name} is now {'required' if is_sent else 'optional'}"
        if is_sent:
            yield from (f"{where} has a stricter {key}" for key in after if _is_stricter(key, before, after))
            if "default" in before and before["default"] != after.get("default"):
                yield f"{where} has another default"
        for name, field in before.get("properties", {}).items():
            if name in after.get("properties", {}):
                yield from self.of_schemas(f"{where}.{name}", field, after["properties"][name], is_sent)
            else:
                yield f"{where}.{name} is gone"
        for key in ("items", "additionalProperties"):
            if isinstance(before.get(key), dict):
                yield from self.of_schemas(f"{where}[]", before[key], after.get(key) or {}, is_sent)


def _is_stricter(key, before, after):
    if key in UPPER:
        return key not in before or after[key] < before[key]
    if key in LOWER:
        return key not in before or after[key] > before[key]
    return key == "pattern" and after[key] != before.get(key)


def _resolved(document, schema):
    schema = {**schema, **schema.get("allOf", [{}])[0]}
    name = schema.get("$ref", "").rpartition("/")[2]
    return {**schema, **document["components"]["schemas"][name]} if name else schema


def _content(holder):
    return {"properties": {kind: one["schema"] for kind, one in holder.get("content", {}).items()}}


def _request(operation):
    parameters = operation.get("parameters", [])
    return {
        "properties": {one["name"]: one["schema"] for one in parameters}
        | {"body": _content(operation.get("requestBody", {}))},
        "required": [one["name"] for one in parameters if one.get("required")]
        + ["body"] * operation.get("requestBody", {}).get("required", False),
    }


def _replies(operation):
    return {"properties": {status: _content(reply) for status, reply in operation["responses"].items()}}
