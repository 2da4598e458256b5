"""How allauth is fitted to TeamUp."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest
from django.urls import reverse

from teamup.ground.mail import queue_mail
from teamup.ground.models import User
from teamup.ground.web.links import public_link


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_reauthentication_required(self, *, app: str) -> bool:
        """Someone who came through single sign-on may have neither a password nor a second factor to give."""
        return bool(
            self.get_reauthentication_methods(self.request.user)
            and super().is_reauthentication_required(app=app)
        )

    def get_reset_password_from_key_url(self, key: str) -> str:
        user_part, _, key_part = key.partition("-")
        return public_link(reverse("account_reset_password_from_key", args=[user_part, key_part]))

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        message = self.render_mail(template_prefix, email, context)
        queue_mail(to=email, subject=message.subject, body=message.body)

    def add_message(
        self, request: HttpRequest, level: int, message_template: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template not in (
            "account/messages/logged_in.txt",
            "account/messages/logged_out.txt",
            "mfa/messages/recovery_codes_generated.txt",
            "socialaccount/messages/account_connected.txt",
        ):
            super().add_message(request, level, message_template, *args, **kwargs)


def prove_address(user: User, **details: Any) -> None:
    """That link came by mail or from an operator."""
    User.objects.filter(pk=user.pk).update(is_unproved=False)


def forget_expired_sessions() -> None:
    SessionStore.clear_expired()
