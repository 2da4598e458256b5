"""Tells whether a query has a better index to use than its organization's. It affects speed alone."""

from functools import cache
from typing import Any

from django.db.models.expressions import Col


def names_its_rows(query: Any) -> bool:
    """Whether a condition gives the rows' ids, or what they belong to, in a column that has an index."""
    return any(
        getattr(condition, "lookup_name", "") in ("exact", "in")
        and not hasattr(condition.rhs, "get_compiler")
        and isinstance(condition.lhs, Col)
        and condition.lhs.alias == query.base_table
        and condition.lhs.target in _narrow_keys(query.model)
        for condition in query.where.children
    )


@cache
def _narrow_keys(model: Any) -> set[Any]:
    """Not a team or a seat, which can own most of an organization's rows."""
    leading = {index.fields[0] for index in model._meta.indexes if index.fields and not index.condition}
    return {
        field
        for field in model._meta.concrete_fields
        if (field.unique or field.db_index or field.name in leading)
        and field.name not in ("organization", "team", "seat")
    }
