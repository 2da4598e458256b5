"""SQL that Django has written once for a recipe's shape, and that is then run with each recipe's values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.models.query import get_related_populators
from django.db.models.sql import DeleteQuery, UpdateQuery

from teamup.ground import tenancy
from teamup.ground.db.recipes import Gap, Recipe, Shape, Unusual, build

_TENANT = object()
# `get` and `first` ask for at most this many rows.
_LOOKUP_ROWS = 2


@dataclass(frozen=True)
class _Place:
    number: int


class _Slots(models.Expression):
    """Compiles to parameters that say which of the recipe's values goes there."""

    def __init__(self, *numbers: int) -> None:
        super().__init__(models.Field())
        self.numbers = numbers

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return ", ".join(["%s"] * len(self.numbers)), list(map(_Place, self.numbers))


@dataclass
class _Statement:
    # Empty if no row can match.
    sql: str
    parameters: Sequence[Any] = ()
    is_locking: bool = False
    # A kept plan is made for the average organization. In a large one it would sort all rows to find a page.
    is_planned_each_time: bool = False
    converters: list[Any] = field(default_factory=list)
    # For rows that become models: their own columns, and what fills those of `select_related`.
    names: Sequence[str] = ()
    populators: Sequence[Any] = ()


def rows_of(recipe: Recipe) -> list[Any]:
    return _select(recipe, "select")[1]


def models_of(recipe: Recipe) -> Iterator[models.Model]:
    statement, rows = _select(recipe, "select")
    for row in rows:
        made = recipe.shape.model.from_db(DEFAULT_DB_ALIAS, statement.names, row[: len(statement.names)])
        for populator in statement.populators:
            populator.populate(row, made)
        yield made


def exists(recipe: Recipe) -> bool:
    return bool(_select(recipe, "exists")[1])


def change(recipe: Recipe, changes: Sequence[tuple[Any, Any]] | None) -> int:
    """Sets fields or, without any, deletes. Returns the number of rows."""
    connection = connections[DEFAULT_DB_ALIAS]
    verb = "delete" if changes is None else tuple(column.name for column, _ in changes)
    saved = [_saved(column, value, connection) for column, value in changes or ()]
    statement = _compile(recipe.shape, verb, _scope_kind())
    if not statement.sql:
        return 0
    with transaction.mark_for_rollback_on_error(), connection.prepared_cursor() as cursor:  # type: ignore[attr-defined]
        cursor.execute(statement.sql, _bind(statement, recipe, connection, saved))
        return int(cursor.rowcount)


def insert(row: models.Model, columns: Sequence[Any]) -> None:
    connection = connections[DEFAULT_DB_ALIAS]
    values = [_saved(column, column.pre_save(row, True), connection) for column in columns]
    names = ", ".join([f'"{column.column}"' for column in columns])
    with connection.prepared_cursor() as cursor:  # type: ignore[attr-defined]
        cursor.execute(
            f'INSERT INTO "{row._meta.db_table}" ({names}) VALUES ({", ".join(["%s"] * len(values))})', values
        )


def _saved(column: Any, value: Any, connection: Any) -> Any:
    if isinstance(value, models.Model) and column.is_relation:
        value = value.prepare_database_save(column)
    elif hasattr(value, "resolve_expression"):
        raise Unusual
    return column.get_db_prep_save(value, connection)


def _select(recipe: Recipe, verb: str) -> tuple[_Statement, list[Any]]:
    connection, statement = connections[DEFAULT_DB_ALIAS], _compile(recipe.shape, verb, _scope_kind())
    if statement.is_locking and connection.get_autocommit():
        # So that Django refuses it, as it does any lock outside a transaction.
        raise Unusual
    if not statement.sql:
        return statement, []
    open_cursor = connection.cursor if statement.is_planned_each_time else connection.prepared_cursor  # type: ignore[attr-defined]
    with open_cursor() as cursor:
        cursor.execute(statement.sql, _bind(statement, recipe, connection))
        rows = cursor.fetchall()
    if statement.converters:
        rows = list(map(list, rows))
        for row in rows:
            for place, (converters, expression) in statement.converters:
                for convert in converters:
                    row[place] = convert(row[place], expression, connection)
    return statement, rows


def _bind(statement: _Statement, recipe: Recipe, connection: Any, more: Sequence[Any] = ()) -> list[Any]:
    values = [
        *(column.get_db_prep_value(value, connection, prepared=True) for column, value in recipe.values),
        *more,
    ]
    return [
        values[one.number] if type(one) is _Place else _tenant(connection) if one is _TENANT else one
        for one in statement.parameters
    ]


def _tenant(connection: Any) -> Any:
    key = tenancy.current_organization().pk
    return key if connection.features.has_native_uuid_field else key.hex


def _scope_kind() -> str:
    """Each kind of scope has SQL of its own. Which tenant it is, is read each time the statement runs."""
    return "tenant" if tenancy.scoped_organization() else tenancy.database_setting()


@lru_cache(maxsize=2048)
def _compile(shape: Shape, verb: str | tuple[str, ...], scope_kind: str) -> _Statement:
    numbers, connection = count(), connections[DEFAULT_DB_ALIAS]

    def slots(gap: Gap) -> models.Expression:
        if gap.constants:
            return models.Func(
                template=", ".join(f"'{word}'" for word in gap.constants), output_field=models.Field()
            )
        return _Slots(*[next(numbers) for _ in range(gap.length or 1)])

    query: Any = build(shape, slots).query
    if verb == "exists":
        query = query.exists()
    elif verb == "delete":
        query = query.chain(DeleteQuery)
    elif verb != "select":
        query = query.chain(UpdateQuery)
        query.add_update_values({name: slots(Gap()) for name in verb})
        query.clear_select_clause()
    compiler = query.get_compiler(connection=connection)
    try:
        sql, parameters = compiler.as_sql()
    except EmptyResultSet:
        return _Statement("")
    # Every value of the caller's is a place by now, so one that equals the tenant's id came from the scope.
    tenant = _tenant(connection) if scope_kind == "tenant" else _TENANT
    statement = _Statement(
        sql,
        [_TENANT if one == tenant else one for one in parameters],
        is_locking=query.select_for_update and connection.features.has_select_for_update,
        is_planned_each_time=(query.high_mark or 0) > _LOOKUP_ROWS,
    )
    if verb == "select":
        columns = [column for column, _, _ in compiler.select]
        statement.converters = list(compiler.get_converters(columns).items())
        if query.default_cols:
            statement.names = [
                columns[place].target.attname for place in compiler.klass_info["select_fields"]
            ]
            statement.populators = get_related_populators(  # type: ignore[call-arg]
                compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
            )
    return statement
