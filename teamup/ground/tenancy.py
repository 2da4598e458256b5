"""The tenant scope. Requests and jobs enter one at the edge, and every tenant query reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Final, Literal

if TYPE_CHECKING:
    from teamup.ground.models import Organization

OPERATOR: Final = "operator"
_scope: ContextVar["Organization | Literal['operator'] | None"] = ContextVar("tenant_scope", default=None)


class ScopeError(RuntimeError):
    """Code reached for tenant data outside its scope. Always a bug, never bad input."""


@contextmanager
def tenant_scope(organization: "Organization | None") -> Iterator[None]:
    """With None, no tenant's rows can be reached."""
    token = _scope.set(organization)
    try:
        yield
    finally:
        _scope.reset(token)


@contextmanager
def operator_scope() -> Iterator[None]:
    """The one way across tenants: for Django admin, migrations and operator commands."""
    token = _scope.set(OPERATOR)
    try:
        yield
    finally:
        _scope.reset(token)


def in_operator_scope() -> bool:
    return _scope.get() is OPERATOR


def scoped_organization() -> "Organization | None":
    scope = _scope.get()
    return None if isinstance(scope, str) else scope


def current_organization() -> "Organization":
    if organization := scoped_organization():
        return organization
    raise ScopeError("Tenant data was used outside a tenant scope.")


def database_setting() -> str:
    """The scope as PostgreSQL's row-level policies read it."""
    scope = _scope.get()
    return scope if isinstance(scope, str) else str(scope.pk) if scope else ""
