"""A queryset that runs plain queries from SQL that was written once, since writing it is most of a query's cost.

It notes the calls made on it as a recipe. Anything that a recipe can't hold, and any look at `.query`,
turns it into an ordinary queryset, as does running it on another database than the default. It overrides
private parts of Django, and tests/ground/test_prepared.py compares the two.
"""

from contextlib import suppress
from functools import cache
from typing import Any, Self, TypeVar

from django.db import DEFAULT_DB_ALIAS, models
from django.db.models import Q
from django.db.models.deletion import Collector
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesIterable, ValuesListIterable

from teamup.ground.db import statements
from teamup.ground.db.recipes import Recipe, Shape, Step, Unusual, Value, build, condition_of, filler

M = TypeVar("M", bound=models.Model)
_AS_NEW = {"_result_cache": None, "_sticky_filter": False, "_prefetch_done": False}


def _noted(method: str) -> Any:
    def note(self: Any, *names: Any, **options: Any) -> Any:
        if self._is_open() and all(type(name) is str for name in names):
            return self._then((method, (names, tuple(options.items()))))
        return getattr(models.QuerySet, method)(self, *names, **options)

    return note


class PreparedQuerySet(models.QuerySet[M]):
    recipe: Recipe | None = None
    _db: Any
    _hints: Any
    _fields: Any
    _known_related_objects: Any
    _prefetch_related_lookups: Any

    @property
    def _query(self) -> Any:
        if recipe := self.recipe:
            self._built = build(recipe.shape, filler(value for _, value in recipe.values)).query
            self.recipe = None
        return self._built

    @_query.setter
    def _query(self, query: Any) -> None:
        self._built, self.recipe = query, None

    order_by, select_related, select_for_update = map(
        _noted, ("order_by", "select_related", "select_for_update")
    )
    only, defer = map(_noted, ("only", "defer"))

    def all(self) -> Self:
        return self._then() if self.recipe else super().all()

    def using(self, alias: str | None) -> Self:
        return self._then(_db=alias) if self.recipe else super().using(alias)

    def filter(self, *conditions: Any, **fields: Any) -> Self:
        return (
            self._narrowed(Q(*conditions, **fields))
            if self._is_open()
            else super().filter(*conditions, **fields)
        )

    def exclude(self, *conditions: Any, **fields: Any) -> Self:
        return (
            self._narrowed(~Q(*conditions, **fields))
            if self._is_open()
            else super().exclude(*conditions, **fields)
        )

    def values(self, *names: Any, **expressions: Any) -> Any:
        if expressions or not self._are_names(names):
            return super().values(*names, **expressions)
        return self._then(("values", (names, ())), _iterable_class=ValuesIterable, _fields=names)

    def values_list(self, *names: Any, flat: bool = False, named: bool = False) -> Any:
        if named or not self._are_names(names):
            return super().values_list(*names, flat=flat, named=named)
        iterable = FlatValuesListIterable if flat else ValuesListIterable
        return self._then(
            ("values_list", (names, (("flat", flat),))), _iterable_class=iterable, _fields=names
        )

    def prefetch_related(self, *lookups: Any) -> Self:
        if self.recipe and None not in lookups:
            return self._then(_prefetch_related_lookups=self._prefetch_related_lookups + lookups)
        return super().prefetch_related(*lookups)

    def __getitem__(self, key: Any) -> Any:
        is_first_few = isinstance(key, slice) and not key.start and key.step is None and (key.stop or 0) > 0
        if is_first_few and self._result_cache is None and self._is_open():
            return self._then(("slice", (None, key.stop)))
        return super().__getitem__(key)

    def first(self) -> Any:
        if not (self.recipe and self._is_open()):
            return super().first()
        orders = [arguments[0] for method, arguments in self.recipe.shape.steps if method == "order_by"]
        is_ordered = orders[-1] if orders else self.model._meta.ordering
        return next(iter((self if is_ordered else self.order_by("pk"))[:1]), None)

    def get(self, *conditions: Any, **fields: Any) -> Any:
        if not self._is_open():
            return super().get(*conditions, **fields)
        found = list(self.filter(*conditions, **fields).order_by()[:2])
        if len(found) == 1:
            return found[0]
        model: Any = self.model
        raise (model.MultipleObjectsReturned if found else model.DoesNotExist)(
            f"Not exactly one {model.__name__} matches."
        )

    def exists(self) -> bool:
        if self.recipe and self._result_cache is None and self.db == DEFAULT_DB_ALIAS:
            with suppress(Unusual):
                return statements.exists(self.recipe)
        return super().exists()

    def update(self, **changes: Any) -> int:
        with suppress(Unusual):
            return self._change(
                [(self.model._meta.get_field(name), value) for name, value in changes.items()]
            )
        return super().update(**changes)

    def delete(self) -> tuple[int, dict[str, int]]:
        if self._fields is None and Collector(self.db).can_fast_delete(self):
            with suppress(Unusual):
                count = self._change(None)
                return count, {self.model._meta.label: count} if count else {}
        return super().delete()

    delete.queryset_only = True  # type: ignore[attr-defined]

    def _update(self, changes: Any) -> Any:
        with suppress(Unusual):
            return self._change([(column, value) for column, _, value in changes])
        return super()._update(changes)  # type: ignore[misc]

    def _insert(self, rows: Any, fields: Any, **options: Any) -> Any:
        is_plain = not any(map(options.get, ("returning_fields", "raw", "on_conflict")))
        if len(rows) == 1 and is_plain and (options.get("using") or self.db) == DEFAULT_DB_ALIAS:
            with suppress(Unusual):
                statements.insert(rows[0], fields)
                return []
        return super()._insert(rows, fields, **options)  # type: ignore[misc]

    def _fetch_all(self) -> None:
        if self.recipe and self._result_cache is None:
            with suppress(Unusual):
                self._result_cache = self._fetched(self.recipe)
        super()._fetch_all()

    def _fetched(self, recipe: Recipe) -> list[Any]:
        kind: Any = self._iterable_class
        if kind is ValuesIterable or self.db != DEFAULT_DB_ALIAS:
            raise Unusual
        if kind is not ModelIterable:
            return [
                row[0] if kind is FlatValuesListIterable else tuple(row) for row in statements.rows_of(recipe)
            ]
        rows = list(statements.models_of(recipe))
        for relation, known in self._known_related_objects.items():
            for row in rows:
                if not relation.is_cached(row) and (related := known.get(getattr(row, relation.attname))):
                    relation.set_cached_value(row, related)
        return rows

    def _change(self, changes: list[tuple[Any, Any]] | None) -> int:
        if (
            not self.recipe
            or self.db != DEFAULT_DB_ALIAS
            or changes == []
            or any(method != "filter" for method, _ in self.recipe.shape.steps)
        ):
            raise Unusual
        self._result_cache = None
        return statements.change(self.recipe, changes)

    def _is_open(self) -> bool:
        return self.recipe is not None and not (
            self.recipe.shape.steps and self.recipe.shape.steps[-1][0] == "slice"
        )

    def _are_names(self, names: tuple[Any, ...]) -> bool:
        return (
            self._is_open() and all(type(name) is str for name in names) and 0 < len(names) == len(set(names))
        )

    def _narrowed(self, q: Q) -> Self:
        values: list[Value] = []
        with suppress(Unusual):
            return self._then(("filter", (condition_of(self.model, q, values),)), tuple(values))
        return super().filter(q)

    def _then(self, step: Step | None = None, values: tuple[Value, ...] = (), **attributes: Any) -> Self:
        assert self.recipe is not None
        (model, base, steps), earlier = self.recipe
        following = object.__new__(type(self))
        following.__dict__ = {**self.__dict__, **_AS_NEW, **attributes}
        following.recipe = Recipe(Shape(model, base, (*steps, step) if step else steps), earlier + values)
        return following


class PreparedManager(models.Manager[M]):
    queryset_class: Any = PreparedQuerySet
    _hints: Any

    def get_queryset(self) -> PreparedQuerySet[M]:
        base = _base_query(self.narrow, self.model)
        rows: PreparedQuerySet[M] = self.queryset_class(self.model, base, self._db, self._hints)
        rows.recipe = Recipe(Shape(self.model, base))
        return rows

    @staticmethod
    def narrow(rows: models.QuerySet[Any]) -> models.QuerySet[Any]:
        """What every query of this manager starts from. It is asked once for each model."""
        return rows


@cache
def _base_query(narrow: Any, model: Any) -> Any:
    return narrow(models.QuerySet(model)).query
