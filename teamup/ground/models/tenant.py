"""The first wall between tenants: every query is filtered by the scope, and every write checked."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

from django.core.exceptions import FullResultSet
from django.db import models

from teamup.ground.live.noting import note_rows
from teamup.ground.models.accounts import Organization
from teamup.ground.models.base import Row
from teamup.ground.models.index_hints import names_its_rows
from teamup.ground.tenancy import ScopeError, current_organization, in_operator_scope

M = TypeVar("M", bound="TenantModel")


class InScope(models.Lookup):
    """Reads the scope when the SQL is written, so a queryset built earlier can't carry a stale tenant."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        if in_operator_scope():
            raise FullResultSet
        column, params = compiler.compile(self.lhs)
        tenant = self.lhs.output_field.get_db_prep_value(current_organization().pk, connection)
        return f"{column} = %s", (*params, tenant)

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        """It keeps no statistics, and would otherwise take the organization's index to be a selective one."""
        sql, params = self.as_sql(compiler, connection)
        return f"likely({sql})", params

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        """No index can serve `IS TRUE`. A plan made for a small organization could read a large one whole."""
        sql, params = self.as_sql(compiler, connection)
        return f"({sql}) IS TRUE" if names_its_rows(compiler.query) else sql, params


class TenantQuerySet(models.QuerySet[M]):
    def bulk_create(self, objs: Iterable[M], *args: Any, **kwargs: Any) -> list[M]:
        rows = list(objs)
        check_writes(rows)
        note_rows(rows)
        return super().bulk_create(rows, *args, **kwargs)

    def update(self, **values: Any) -> int:
        for name, value in values.items():
            field = self.model._meta.get_field(name)
            if field.name == "organization":
                raise ScopeError("A row can't move to another organization.")
            if value is not None and (target := _tenant_target(field)):
                if isinstance(value, TenantModel):
                    _check_same_tenant(value, current_organization().pk)
                else:
                    _check_exist(target, {value}, current_organization().pk)
        return super().update(**values)


class TenantManager(models.Manager[M]):
    # As `Manager.from_queryset` sets it.
    _queryset_class = TenantQuerySet

    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(InScope(models.F("organization_id"), True))


class TenantModel(Row):
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+", editable=False)

    objects: ClassVar[TenantManager[Self]] = TenantManager()

    class Meta:
        abstract = True
        # Also guards what Django does behind the scenes: related objects, saves, cascades.
        base_manager_name = "objects"

    def save(self, *args: Any, **kwargs: Any) -> None:
        check_writes([self], kwargs.get("update_fields"))
        note_rows([self])
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        check_writes([self], only=())
        note_rows([self])
        return super().delete(*args, **kwargs)


def check_writes(rows: Iterable[TenantModel], only: Collection[str] | None = None) -> None:
    unloaded: dict[tuple[type[TenantModel], Any], set[Any]] = defaultdict(set)
    for row in rows:
        if not in_operator_scope():
            if row.organization_id is None:
                row.organization = current_organization()
            _check_same_tenant(row, current_organization().pk)
        for field, target in _tenant_keys(type(row)):
            if only is not None and field.name not in only and field.attname not in only:
                continue
            if loaded := row._state.fields_cache.get(field.name):
                _check_same_tenant(loaded, row.organization_id)
            elif (key := getattr(row, field.attname)) is not None:
                unloaded[target, row.organization_id].add(key)
    for (target, organization_id), keys in unloaded.items():
        _check_exist(target, keys, organization_id)


@cache
def _tenant_keys(model: Any) -> list[tuple[Any, type[TenantModel]]]:
    return [(field, target) for field in model._meta.concrete_fields if (target := _tenant_target(field))]


def _tenant_target(field: Any) -> type[TenantModel] | None:
    return field.related_model if field.is_relation and issubclass(field.related_model, TenantModel) else None


def _check_same_tenant(row: Any, organization_id: Any) -> None:
    if row.organization_id != organization_id:
        raise ScopeError(f"This {row._meta.verbose_name} belongs to another organization.")


def _check_exist(model: type[TenantModel], keys: set[Any], organization_id: Any) -> None:
    if len(
        model.objects.filter(pk__in=keys, organization_id=organization_id).order_by().values_list("pk")
    ) != len(keys):
        raise ScopeError(f"A foreign key names a {model._meta.verbose_name} outside this organization.")
