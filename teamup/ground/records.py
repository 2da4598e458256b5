"""Typed access to JSON that a row stores."""

from copy import copy
from typing import Any, Self, dataclass_transform

from django.db import models
from django.db.models.query_utils import DeferredAttribute

from teamup.ground.models.base import VerbatimJSONField

_NO_DEFAULT = object()


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record(dict[str, Any]):
    """Declared like a frozen dataclass. It is still the dict that is stored, so plugins can read it by key.

    A key that older data lacks reads as its default.
    """

    _defaults: dict[str, Any] = {}

    def __init_subclass__(cls) -> None:
        cls._defaults = {
            name: vars(cls).get(name, _NO_DEFAULT) for name in vars(cls).get("__annotations__", {})
        }
        for name, default in cls._defaults.items():
            setattr(cls, name, _reader(name, default))

    def __init__(self, **values: Any) -> None:
        defaults = {name: copy(value) for name, value in self._defaults.items() if value is not _NO_DEFAULT}
        super().__init__({**defaults, **values})

    @classmethod
    def stored(cls, data: dict[str, Any]) -> Self:
        """With exactly these keys."""
        record = cls.__new__(cls)
        dict.__init__(record, data)
        return record

    def replace(self, **changes: Any) -> Self:
        return self.stored({**self, **changes})


def _reader(name: str, default: Any) -> property:
    if default is _NO_DEFAULT:
        return property(lambda record: record[name])
    return property(lambda record: record[name] if name in record else copy(default))


class _AsRecord(DeferredAttribute):
    def __set__(self, row: models.Model, value: Any) -> None:
        vars(row)[self.field.attname] = self.field.as_record(value)  # type: ignore[attr-defined]


class RecordField(models.JSONField):
    """A JSON object, read as a Record. To migrations it is a plain JSONField."""

    descriptor_class = _AsRecord

    def __init__(self, record_class: type[Record], **options: Any) -> None:
        self.record_class = record_class
        super().__init__(**options)

    def as_record(self, value: Any) -> Any:
        return self.record_class.stored(value) if type(value) is dict else value

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        loaded = super().from_db_value(value, expression, connection)
        # A lookup into the object gives one of its values, which may be an object too.
        return self.as_record(loaded) if isinstance(expression, models.expressions.Col) else loaded

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.JSONField", arguments, options

    def clone(self) -> Any:
        return models.JSONField(**self.deconstruct()[3])


class VerbatimRecordField(RecordField, VerbatimJSONField):
    """For a record whose objects keep the order of their keys."""

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "teamup.ground.models.base.VerbatimJSONField", arguments, options

    def clone(self) -> Any:
        return VerbatimJSONField(**self.deconstruct()[3])
