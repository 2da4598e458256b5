"""Queries that run so often that their SQL is written once, since writing it is most of a query's cost.

    @prepared
    def columns_of(team_id: UUID) -> QuerySet[Column]:
        return Column.objects.filter(team=team_id)

    columns_of.all(team.pk)

The function is an ordinary query, which is run once with a stand-in for each argument. So it must not look at
its arguments, or at the clock. It may branch on None, a bool, a choice, a function and an actor's role, since
each of those gets SQL of its own. Everything else in TeamUp, the tenant wall included, is plain Django.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, Generic, ParamSpec, TypeVar

from django.db.models import Model, QuerySet

from teamup.ground.actors import Actor
from teamup.ground.db import compiling
from teamup.ground.db.compiling import Slot, Statement
from teamup.ground.tenancy import in_operator_scope

P = ParamSpec("P")
M = TypeVar("M", bound=Model)
# Each length of a list has SQL of its own, so a longer one is left to Django.
MAX_LISTED = 12
_ACTOR_VALUES = ("user", "seat_id", "team_id", "source")


class Update:
    """What a `prepared_update` function returns: these rows get these values."""

    def __init__(self, rows: QuerySet[Any], /, **values: Any) -> None:
        self.rows = rows
        self.values = values


class _Prepared:
    def __init__(self, build: Callable[..., Any]) -> None:
        self.build = build
        self._statements: dict[Any, Statement] = {}

    def _statement(
        self, compile_query: Callable[[Any], Statement], arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> tuple[Statement, list[Any]] | None:
        """With the values for its slots. None if Django must build this one."""
        if keywords:
            raise TypeError("A prepared query takes its arguments by position.")
        values: list[Any] = []
        shapes = tuple(_shape(argument, values) for argument in arguments)
        if in_operator_scope() or _TOO_LONG in shapes:
            return None
        key = (compile_query, shapes)
        if key not in self._statements:
            taken: list[Any] = []
            stand_ins = [_stand_in(argument, taken) for argument in arguments]
            with compiling.for_any_tenant():
                self._statements[key] = compile_query(self.build(*stand_ins))
        return self._statements[key], values


class PreparedQuery(_Prepared, Generic[P, M]):
    def all(self, *arguments: P.args, **keywords: P.kwargs) -> list[Any]:
        """Models, or tuples for a query that ends in `values_list`."""
        if found := self._statement(compiling.select, arguments, keywords):
            return found[0].fetch(found[1])
        return list(self.build(*arguments))

    def first(self, *arguments: P.args, **keywords: P.kwargs) -> M | None:
        """In the query's own order, if it has one."""
        if found := self._statement(compiling.select_one, arguments, keywords):
            return next(iter(found[0].fetch(found[1])), None)
        return next(iter(self.build(*arguments)[:1]), None)

    def exists(self, *arguments: P.args, **keywords: P.kwargs) -> bool:
        if found := self._statement(compiling.exists, arguments, keywords):
            return bool(found[0].fetch(found[1]))
        return bool(self.build(*arguments).exists())

    def delete(self, *arguments: P.args, **keywords: P.kwargs) -> int:
        """Only for rows that nothing points at, and whose deletion sends no signal."""
        if found := self._statement(compiling.delete, arguments, keywords):
            return found[0].execute(found[1])
        return int(self.build(*arguments).delete()[0])


class PreparedUpdate(_Prepared, Generic[P]):
    def run(self, *arguments: P.args, **keywords: P.kwargs) -> int:
        """Returns the number of rows."""
        if found := self._statement(_compile_update, arguments, keywords):
            return found[0].execute(found[1])
        update = self.build(*arguments)
        return int(update.rows.update(**update.values))


def prepared(build: Callable[P, QuerySet[M, Any]]) -> PreparedQuery[P, M]:
    return PreparedQuery(build)


def prepared_update(build: Callable[P, Update]) -> PreparedUpdate[P]:
    return PreparedUpdate(build)


def _compile_update(update: Update) -> Statement:
    for name, value in update.values.items():
        if value is not None and update.rows.model._meta.get_field(name).is_relation:
            raise TypeError(f"Set {name} with `update_row`, which checks that it is this tenant's.")
    return compiling.update(update.rows, update.values)


_TOO_LONG = object()


def _is_constant(argument: Any) -> bool:
    return argument is None or argument == "" or isinstance(argument, bool | Enum) or callable(argument)


def _shape(argument: Any, values: list[Any]) -> Any:
    """All that the SQL can depend on. The rest is added to `values`."""
    if _is_constant(argument):
        return argument
    if isinstance(argument, Actor):
        parts = (_shape(getattr(argument, name), values) for name in _ACTOR_VALUES)
        return (argument.kind, argument.role, argument.reads_journal, *parts)
    if isinstance(argument, list | tuple):
        values += map(compiling.as_parameter, argument)
        return ("list", len(argument)) if len(argument) <= MAX_LISTED else _TOO_LONG
    values.append(compiling.as_parameter(argument))
    return "value"


def _stand_in(argument: Any, taken: list[Any]) -> Any:
    """Its slots are numbered in the order in which `_shape` adds values."""
    if _is_constant(argument):
        return argument
    if isinstance(argument, Actor):
        parts = {name: _stand_in(getattr(argument, name), taken) for name in _ACTOR_VALUES}
        plain = Actor(argument.kind, "", argument.role, reads_journal=argument.reads_journal)
        return replace(plain, **parts)
    listed = argument if isinstance(argument, list | tuple) else [argument]
    first = len(taken)
    taken += listed
    return Slot(*range(first, len(taken))) if listed else []
