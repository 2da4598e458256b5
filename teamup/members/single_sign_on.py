"""Who an OpenID Connect sign-in is. The provider is the operator's, and it vouches only for an address."""

from typing import Any, cast

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils import timezone

from teamup.ground.models import User
from teamup.ground.rows import apply
from teamup.ground.tenancy import operator_scope
from teamup.ground.text import one_line, scrub
from teamup.members.accounts import account_for
from teamup.members.models import Invitation


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        if sociallogin.is_existing:
            return
        address = next((one.email.lower() for one in sociallogin.email_addresses if one.verified), "")
        if not address:
            raise _refusal(request, "Your provider does not say that your e-mail address is verified.")
        if not (
            settings.TEAMUP_OPEN_SIGNUP or User.objects.filter(email=address).exists() or _is_invited(address)
        ):
            raise _refusal(request, f"{address} has no account here. Ask an admin to invite you.")
        with transaction.atomic():
            user = account_for(address)
            if not user.name:
                apply(
                    user,
                    {
                        "name": one_line(
                            scrub(str(sociallogin.account.extra_data.get("userinfo", {}).get("name", ""))),
                            100,
                        )
                    },
                )
            sociallogin.connect(request, user)

    def on_authentication_error(self, request: HttpRequest, provider: Any, *args: Any, **kwargs: Any) -> None:
        raise _refusal(
            request, "Signing in through your provider did not work. Try again, or tell an operator."
        )


def _is_invited(address: str) -> bool:
    with operator_scope():
        return Invitation.objects.filter(email=address, expires_at__gt=timezone.now()).exists()


def _refusal(request: HttpRequest, message: str) -> Exception:
    messages.error(request, message)
    return cast(Exception, ImmediateHttpResponse(redirect("account_login")))
