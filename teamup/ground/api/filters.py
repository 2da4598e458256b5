"""Filters by query string, built from the names that a view lists."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import django_filters
from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend, FilterSet

from teamup.ground.ids import parse_id


class IdFilter(django_filters.CharFilter):
    """Ids are opaque, so a malformed one matches nothing, exactly as a missing one does."""

    def filter(self, qs: QuerySet[Any], value: str) -> QuerySet[Any]:
        if not value:
            return qs
        return qs.filter(**{self.field_name: value}) if parse_id(value) else qs.none()


class NamedFilters(DjangoFilterBackend):
    """Reads a view's `filters`: field names, or a mapping of parameter to field path."""

    def get_filterset_class(self, view: Any, queryset: Any = None) -> type[FilterSet] | None:
        return _filterset(view.__class__, queryset.model) if getattr(view, "filters", None) else None


@cache
def _filterset(view: Any, model: Any) -> type[FilterSet]:
    paths = view.filters if isinstance(view.filters, Mapping) else {name: name for name in view.filters}
    filters = {}
    for name, path in paths.items():
        field = django_filters.utils.get_model_field(model, path)
        is_id = field.is_relation or field.get_internal_type() == "UUIDField"
        filters[name] = IdFilter(path) if is_id else FilterSet.filter_for_field(field, path)
    meta = type("Meta", (), {"model": model, "fields": ()})
    return type(f"{model.__name__}Filters", (FilterSet,), {**filters, "Meta": meta})
