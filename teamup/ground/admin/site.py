from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import SimpleTemplateResponse

from teamup.ground.tenancy import operator_scope


class OperatorSite(admin.AdminSite):
    site_header = site_title = "TeamUp operations"
    index_template = "admin/operator_index.html"
    index_title = "All organizations"

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def across_tenants(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            with operator_scope():
                response = view(request, *args, **kwargs)
                # Left to itself, the template would run its queries after the scope has ended.
                return response.render() if isinstance(response, SimpleTemplateResponse) else response

        return super().admin_view(across_tenants, cacheable)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one sign-in, with its throttling; the admin's own form would go around it."""
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next") or "/admin/")
        if not request.user.is_staff:
            raise PermissionDenied
        return redirect("admin:index")

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_change_password")
