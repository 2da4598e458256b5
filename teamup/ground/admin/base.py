"""Operators see every row, and change rows only through the functions that members use."""

from collections.abc import Callable
from typing import Any, ClassVar, cast

from django import forms
from django.contrib import admin, messages
from django.db import models
from django.http import HttpRequest
from django.template.response import TemplateResponse

from teamup.ground.actors import Actor
from teamup.ground.errors import Refused
from teamup.ground.ids import parse_id
from teamup.ground.models import Organization, User
from teamup.ground.rows import locked
from teamup.ground.tenancy import tenant_scope
from teamup.ground.web.confirming import needs_confirming
from teamup.ground.web.edits import EditForm
from teamup.ground.web.forms import show_refusal

_TELLING_FIELDS = (
    "organization",
    "team",
    "kind",
    "role",
    "suspension",
    "status",
    "attempts",
    "error_code",
    "created_at",
)


def is_secret(name: str) -> bool:
    return name.startswith("encrypted_") or name in ("password", "token_hash", "request_hash", "payload")


def operator(request: HttpRequest) -> Actor:
    return Actor.operator(cast(User, request.user))


def organization_of(row: Any) -> Organization | None:
    return row if isinstance(row, Organization) else getattr(row, "organization", None)


def row_action(
    description: str,
    change: Callable[[Actor, Any], object],
    *,
    confirm: bool = False,
    warning: str | Callable[[Actor, Any], str] = "",
) -> Any:
    """An admin action that makes one change to each chosen row, in that row's tenant.

    It asks first if it has a `warning`, which may depend on the chosen rows. `confirm` warns that it is final.
    """

    @admin.action(description=description)
    def act(modeladmin: admin.ModelAdmin, request: HttpRequest, rows: Any) -> TemplateResponse | None:
        said = warning(operator(request), rows) if callable(warning) else warning
        if (said or confirm) and "confirmed" not in request.POST:
            context = {
                "title": f"{description}?",
                "warning": said or "This can't be undone.",
                "rows": rows,
                "action": act.__name__,
            }
            return TemplateResponse(request, "admin/confirm.html", admin.site.each_context(request) | context)
        for row in list(rows):
            name = str(row)
            try:
                with tenant_scope(organization_of(row)):
                    outcome = change(operator(request), row)
            except Refused as refusal:
                messages.error(request, f"{name}: {refusal.for_people}")
            else:
                messages.success(request, f"{name}: {outcome if isinstance(outcome, str) else 'done.'}")
        return None

    act.__name__ = description.lower().replace(" ", "_")
    return act


class ChangeForm(EditForm, forms.ModelForm):
    """Makes its change while it is cleaned, where a refusal can still be shown beside what was typed."""

    model_admin: "OperatorAdmin"
    actor: Actor
    is_warned = False

    def __init__(self, data: Any = None, files: Any = None, *, instance: Any = None, **options: Any) -> None:
        super().__init__(data, files=files, row=instance, instance=instance, **options)

    def lock_row(self) -> Any:
        return self.model_admin.lock_row(self.row)

    def clean(self) -> None:
        if self.errors or self.clashes:
            return
        warning = self.model_admin.warning_before(self.actor, self.row, self.changes)
        if warning and needs_confirming(self.data):
            self.is_warned = True
            self.add_error(None, f"{warning} Save again to go ahead.")
            return
        try:
            with tenant_scope(organization_of(self.row)), self.saving():
                self.model_admin.change(self.actor, self.row, self.changes)
        except Refused as refusal:
            show_refusal(self, refusal)


class OperatorAdmin(admin.ModelAdmin):
    """Read-only, unless a subclass names `editable` fields and the change that they go through."""

    editable: ClassVar[tuple[str, ...]] = ()
    ordering = ("-id",)
    show_full_result_count = False
    view_on_site = False
    change_form_template = "admin/operator_change_form.html"

    def __init__(self, model: type[models.Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        self.shown = [
            field
            for field in model._meta.concrete_fields
            if not (is_secret(field.name) or isinstance(field, models.BinaryField))
        ]

    def change(self, actor: Actor, row: Any, fields: dict[str, Any]) -> object:
        raise NotImplementedError

    def lock_row(self, row: Any) -> Any:
        """Override this where `change` takes another lock before the row's."""
        return locked(row)

    def warning_before(self, actor: Actor, row: Any, fields: dict[str, Any]) -> str:
        """What the operator must read and confirm before this change is made, if anything."""
        return ""

    def get_list_display(self, request: HttpRequest) -> Any:
        names = {field.name for field in self.shown}
        return ["__str__", *(name for name in _TELLING_FIELDS if name in names)]

    def get_list_filter(self, request: HttpRequest) -> Any:
        return [field.name for field in self.shown if field.choices or isinstance(field, models.BooleanField)]

    def get_search_fields(self, request: HttpRequest) -> Any:
        names = {field.name for field in self.shown}
        return [
            *(field.name for field in self.shown if isinstance(field, models.CharField)),
            *(["organization__slug", "organization__name"] if "organization" in names else []),
            *self.search_fields,
        ]

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        """An id finds its row, and the rows that point at it."""
        found, may_repeat = super().get_search_results(request, queryset, search_term)
        # Django would compare ids as text, and SQLite stores them without their hyphens.
        if key := parse_id(search_term.strip()):
            for field in self.shown:
                if isinstance(getattr(field, "target_field", field), models.UUIDField):
                    found |= queryset.filter(**{field.attname: key})
        return found, may_repeat

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        # Filtering on a column would reveal it one character at a time.
        return not any(map(is_secret, lookup.split("__"))) and super().lookup_allowed(lookup, value, request)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [field.name for field in self.shown]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [field.name for field in self.shown if field.name not in self.editable]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(self.editable)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **{**kwargs, "form": ChangeForm})
        # Django makes a new class for each request.
        form.model_admin = self  # type: ignore[attr-defined]
        form.actor = operator(request)  # type: ignore[attr-defined]
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """The form has already made the change."""


def register_read_only(*model_classes: type[models.Model]) -> None:
    admin.site.register(model_classes, OperatorAdmin)
