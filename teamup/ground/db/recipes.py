"""A queryset as the calls that made it, with their values set apart, so that equal shapes can share one SQL text."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.core.exceptions import FieldDoesNotExist
from django.db import models
from django.db.models import Q

# Each length of a list is a shape of its own.
MAX_LISTED = 12
_LOOKUPS = ("exact", "gt", "gte", "lt", "lte", "in", "isnull", "contains")
_PLAIN_FIELDS = (
    models.UUIDField,
    models.CharField,
    models.TextField,
    models.IntegerField,
    models.DateTimeField,
    models.BooleanField,
)
Value = tuple[models.Field, Any]
Step = tuple[str, tuple[Any, ...]]


class Unusual(Exception):
    """A call that a recipe can't hold. Django then builds the query as it always does."""


class Shape(NamedTuple):
    model: type[models.Model]
    # The manager's own query, which nothing changes.
    base: Any
    steps: tuple[Step, ...] = ()


class Recipe(NamedTuple):
    shape: Shape
    values: tuple[Value, ...] = ()


class Gap(NamedTuple):
    """Where one value goes or, with a length, a list of them."""

    length: int | None = None
    # Statuses and the like are written into the SQL, so that one plan for it can use a partial index.
    constants: tuple[str, ...] = ()


class Condition(NamedTuple):
    connector: str
    negated: bool
    # Conditions, and pairs of a path with a Gap, a Shape or a constant.
    children: tuple[Any, ...]


def condition_of(model: type[models.Model], q: Q, values: list[Value]) -> Condition:
    """Appends the condition's values to `values`."""
    children: list[Any] = []
    for child in q.children:
        if isinstance(child, Q):
            children.append(condition_of(model, child, values))
        elif isinstance(child, tuple):
            children.append((child[0], _operand(*_target(model, child[0]), child[1], values)))
        else:
            raise Unusual
    return Condition(q.connector, q.negated, tuple(children))


def build(shape: Shape, fill: Callable[[Gap], Any]) -> models.QuerySet[Any]:
    """An ordinary queryset. `fill` is asked for each gap, in the order of the recipe's values."""
    rows: Any = models.QuerySet(shape.model, shape.base.clone())
    for method, arguments in shape.steps:
        if method == "filter":
            rows = rows.filter(_as_q(arguments[0], fill))
        elif method == "slice":
            rows = rows[slice(*arguments)]
        else:
            rows = getattr(rows, method)(*arguments[0], **dict(arguments[1]))
    return rows


def filler(values: Iterator[Any]) -> Callable[[Gap], Any]:
    def fill(gap: Gap) -> Any:
        found = gap.constants or [next(values) for _ in range(gap.length or 1)]
        return found if gap.length else found[0]

    return fill


def _as_q(condition: Condition, fill: Callable[[Gap], Any]) -> Q:
    def operand(held: Any) -> Any:
        return fill(held) if isinstance(held, Gap) else build(held, fill) if isinstance(held, Shape) else held

    children = [
        _as_q(child, fill) if isinstance(child, Condition) else (child[0], operand(child[1]))
        for child in condition.children
    ]
    return Q(*children, _connector=condition.connector, _negated=condition.negated)


def _operand(field: Any, owner: Any, lookup: str, value: Any, values: list[Value]) -> Any:
    if value is None or value is True or value is False:
        return value
    if lookup == "isnull":
        raise Unusual
    if lookup != "in":
        if _is_constant(field, value):
            return Gap(None, (str(value),))
        values.append(_plain(field, owner, value))
        return Gap()
    if inner := isinstance(value, models.QuerySet) and getattr(value, "recipe", None):
        values.extend(inner.values)
        return inner.shape
    if not isinstance(value, list | tuple | set | frozenset) or len(value) > MAX_LISTED:
        raise Unusual
    if value and all(_is_constant(field, one) for one in value):
        return Gap(len(value), tuple(map(str, value)))
    values.extend([_plain(field, owner, one) for one in value])
    return Gap(len(value)) if value else ()


def _is_constant(field: Any, value: Any) -> bool:
    is_of_the_code = isinstance(value, models.TextChoices) and value.isidentifier()
    return isinstance(field, models.CharField) and (is_of_the_code or value == "")


def _plain(field: Any, owner: Any, value: Any) -> Value:
    if owner and isinstance(value, owner) and not value._state.adding:
        value = value.pk
    if not (isinstance(value, UUID | str | datetime) or (type(value) is int and abs(value) < 2**31)):
        raise Unusual
    return field, field.get_prep_value(value)


@lru_cache(maxsize=2048)
def _target(model: Any, path: str) -> tuple[models.Field, Any, str]:
    """The column that a path ends at, the model whose rows may stand for its value, and the lookup."""
    names = path.split("__")
    lookup = names.pop() if len(names) > 1 and names[-1] in _LOOKUPS else "exact"
    for name in names:
        if model is None:
            raise Unusual
        try:
            field = model._meta.pk if name == "pk" else model._meta.get_field(name)
        except FieldDoesNotExist:
            raise Unusual from None
        model = field.related_model
    field = model._meta.pk if model else field
    if not isinstance(field, (models.CharField, models.TextField) if lookup == "contains" else _PLAIN_FIELDS):
        raise Unusual
    return field, model, lookup
