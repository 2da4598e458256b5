"""Making, changing and deleting schedules, webhooks and mailboxes."""

import base64
import copy
import re
import secrets
from collections.abc import Callable
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import QuerySet

from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.events import emit
from teamup.ground.jobs.queue import enqueue
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.outbound.addresses import checked_url
from teamup.ground.rows import locked, save_valid
from teamup.ground.secrets import encrypt
from teamup.intake import mailboxes, schedules
from teamup.intake.models import Arrival, Mailbox, Schedule, Webhook
from teamup.intake.webhooks import GITHUB_ISSUES

S = TypeVar("S", Schedule, Webhook, Mailbox)


def visible_sources(model: type[S]) -> Callable[[Actor], QuerySet[S]]:
    def visible(actor: Actor) -> QuerySet[S]:
        actor.require(Role.ADMIN)
        return model.objects.select_related("team", "seat")

    return visible


@transaction.atomic
def save_source(*, actor: Actor, source: S, **changes: Any) -> S:
    actor.require(Role.ADMIN)
    source = source if source._state.adding else locked(source)
    before, secret = copy.copy(source), changes.pop("password", None) or changes.pop("secret", None)
    for name, value in changes.items():
        setattr(source, name, value)
    if source.seat and source.seat.team_id != source.team_id:
        raise Invalid.field("seat", "That seat is on another team.")
    if isinstance(source, Schedule):
        schedules.plan_next(source)
    elif isinstance(source, Webhook):
        _prepare_webhook(source, secret)
    else:
        _prepare_mailbox(source, before, secret)
    save_valid(source)
    record(actor, f"{source._meta.model_name}.saved", source, name=source.name, is_enabled=source.is_enabled)
    return source


@transaction.atomic
def delete_source(*, actor: Actor, source: S) -> None:
    actor.require(Role.ADMIN)
    if isinstance(source, Mailbox):
        emit(mailboxes.MailboxChecked(source, is_broken=False))
    record(actor, f"{source._meta.model_name}.deleted", source, name=source.name)
    Arrival.objects.filter(source_id=source.pk).delete()
    source.delete()


def _prepare_webhook(hook: Webhook, secret: str | None) -> None:
    if hook.signing == Webhook.Signing.GITHUB and not hook.title_template:
        for name, template in GITHUB_ISSUES.items():
            setattr(hook, name, template)
    if secret or not hook.encrypted_secret:
        hook.secret = secret or f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        hook.encrypted_secret = encrypt(hook.secret)
    if (
        secret
        and hook.signing == Webhook.Signing.STANDARD
        and not re.fullmatch(r"(whsec_)?(?:[A-Za-z0-9+/]{4}){5,}[A-Za-z0-9+/]{0,3}=*", secret)
    ):
        raise Invalid.field("secret", "A Standard Webhooks secret is whsec_ and then base64.")


def _prepare_mailbox(mailbox: Mailbox, before: Mailbox, password: str | None) -> None:
    mailbox.url = checked_url(mailbox.url, schemes=("imaps", "imap")).rstrip("/")
    if not password and mailbox.url != before.url:
        raise Invalid.field("password", "Give the password. A new server needs it again.")
    for name, text in (
        ("folder", mailbox.folder),
        ("username", mailbox.username),
        ("password", password or ""),
    ):
        if not text.isprintable():
            raise Invalid.field(name, "It contains a line break or a control character.")
    mailbox.encrypted_password = encrypt(password) if password else mailbox.encrypted_password
    if any(getattr(mailbox, name) != getattr(before, name) for name in ("url", "username", "folder")):
        mailbox.uid_validity = None
    mailbox.job_id = enqueue(mailboxes.CHECK, mailbox_id=str(mailbox.pk)).pk if mailbox.is_enabled else None
