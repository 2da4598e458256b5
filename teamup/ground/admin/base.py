"""Operators see every row, and change rows only through the functions that members use."""

from collections.abc import Callable
from typing import Any, ClassVar, cast

from django import forms
from django.contrib import admin, messages
from django.db import models
from django.http import HttpRequest
from django.template.response import TemplateResponse

from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid, Refused
from teamup.ground.models import Organization, User
from teamup.ground.tenancy import tenant_scope
from teamup.ground.web.forms import refusals_shown_on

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


def row_action(description: str, change: Callable[[Actor, Any], object], *, confirm: bool = False) -> Any:
    """An admin action that makes one change to each chosen row, in that row's tenant."""

    @admin.action(description=description)
    def act(modeladmin: admin.ModelAdmin, request: HttpRequest, rows: Any) -> TemplateResponse | None:
        if confirm and "confirmed" not in request.POST:
            context = {"title": f"{description}?", "rows": rows, "action": act.__name__}
            return TemplateResponse(request, "admin/confirm.html", admin.site.each_context(request) | context)
        for row in list(rows):
            name = str(row)
            try:
                with tenant_scope(organization_of(row)):
                    outcome = change(operator(request), row)
            except Refused as refusal:
                messages.error(request, f"{name}: {refusal.message}")
            else:
                messages.success(request, f"{name}: {outcome if isinstance(outcome, str) else 'done.'}")
        return None

    act.__name__ = description.lower().replace(" ", "_")
    return act


class OperatorAdmin(admin.ModelAdmin):
    """Read-only, unless a subclass names `editable` fields and the change that they go through."""

    editable: ClassVar[tuple[str, ...]] = ()
    ordering = ("-id",)
    show_full_result_count = False
    view_on_site = False

    def __init__(self, model: type[models.Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        self.shown = [
            field
            for field in model._meta.concrete_fields
            if not (is_secret(field.name) or isinstance(field, models.BinaryField))
        ]

    def change(self, actor: Actor, row: Any, fields: dict[str, Any]) -> object:
        raise NotImplementedError

    def get_list_display(self, request: HttpRequest) -> Any:
        names = {field.name for field in self.shown}
        return ["__str__", *(name for name in _TELLING_FIELDS if name in names)]

    def get_list_filter(self, request: HttpRequest) -> Any:
        return [field.name for field in self.shown if field.choices or isinstance(field, models.BooleanField)]

    def get_search_fields(self, request: HttpRequest) -> Any:
        names = {field.name for field in self.shown}
        return [
            "id__exact",
            *(field.name for field in self.shown if isinstance(field, models.CharField)),
            *(["organization__slug", "organization__name"] if "organization" in names else []),
            *self.search_fields,
        ]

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
        owner = self

        class ChangeForm(forms.ModelForm):
            def clean(self) -> None:
                # The change is made here, where a refusal can still be shown beside what was typed.
                if not self.errors:
                    with refusals_shown_on(self), tenant_scope(organization_of(obj)):
                        try:
                            fields = {name: self.cleaned_data[name] for name in self.changed_data}
                            owner.change(operator(request), obj, fields)
                        except Refused as refusal:
                            raise Invalid(refusal.message, fields=refusal.fields) from None

        return super().get_form(request, obj, change, **{**kwargs, "form": ChangeForm})

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """The form has already made the change."""


def register_read_only(*model_classes: type[models.Model]) -> None:
    admin.site.register(model_classes, OperatorAdmin)
