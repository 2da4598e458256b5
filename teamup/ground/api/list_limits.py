"""Refuses a list that is too long before any of its entries is looked at. DRF would check them all first."""

from typing import Any

from rest_framework import serializers

from teamup.ground.errors import Invalid

# For a list that states no limit of its own.
MAX_ENTRIES = 2000


def check_list_lengths(field: Any, value: Any, path: str = "") -> None:
    if isinstance(field, serializers.Serializer) and isinstance(value, dict):
        for name, inner in field.fields.items():
            if not inner.read_only and isinstance(value.get(name), dict | list):
                check_list_lengths(inner, value[name], f"{path}.{name}".lstrip("."))
    elif _has_typed_entries(field) and isinstance(value, dict | list):
        most = getattr(field, "max_length", None) or MAX_ENTRIES
        if len(value) > most:
            raise Invalid.of({path: [f"At most {most:,} entries."]})
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            check_list_lengths(field.child, entry, f"{path}.{key}")


def _has_typed_entries(field: Any) -> bool:
    """A dictionary of any JSON, such as a call's arguments, has limits of its own."""
    if isinstance(field, serializers.DictField):
        return isinstance(field.child, serializers.CharField | serializers.IntegerField)
    return isinstance(field, serializers.ListField | serializers.ListSerializer)
