"""Channels, personal settings, and sending a notification again."""

import base64
import secrets
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from governance.inbox.models import Channel, Notification, Preference
from governance.inbox.notifying import queue
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.outbound.addresses import checked_url, endpoint_of
from teamup.ground.rows import apply, locked, save_valid, transition
from teamup.ground.secrets import encrypt
from teamup.members.models import Membership
from teamup.teams.models import Team


def visible_channels(actor: Actor) -> QuerySet[Channel]:
    actor.require(Role.ADMIN)
    return Channel.objects.select_related("team")


def visible_notifications(actor: Actor) -> QuerySet[Notification]:
    actor.require(Role.ADMIN)
    return Notification.objects.select_related("channel", "member__user", "item")


@transaction.atomic
def add_channel(
    *, actor: Actor, name: str, kind: str, url: str, team: Team | None = None, is_enabled: bool = True
) -> Channel:
    actor.require(Role.ADMIN)
    url = checked_url(url)
    channel = Channel(
        name=name,
        kind=kind,
        team=team,
        is_enabled=is_enabled,
        host=endpoint_of(url)[0][:255],
        encrypted_url=encrypt(url),
    )
    if kind == Channel.Kind.WEBHOOK:
        channel.secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        channel.encrypted_secret = encrypt(channel.secret)
    record(actor, "channel.added", save_valid(channel), name=name, host=channel.host)
    return channel


@transaction.atomic
def update_channel(*, actor: Actor, channel: Channel, **changes: Any) -> None:
    actor.require(Role.ADMIN)
    if "url" in changes:
        raise Invalid.field("url", "This can't be changed. Add another channel.")
    if changed := apply(channel, changes):
        record(
            actor,
            "channel.changed",
            channel,
            name=channel.name,
            changes={name: str(changes[name]) for name in changed},
        )


@transaction.atomic
def delete_channel(*, actor: Actor, channel: Channel) -> None:
    actor.require(Role.ADMIN)
    record(actor, "channel.deleted", channel, name=channel.name)
    channel.delete()


@transaction.atomic
def resend(*, actor: Actor, notification: Notification) -> None:
    actor.require(Role.ADMIN)
    notification = locked(notification)
    if notification.status == Notification.Status.FAILED:
        transition(notification, Notification.Status.PENDING, attempts=0)
    elif not notification.error:
        raise Conflict("This notification has not failed.")
    queue(notification)


def preference_of(actor: Actor) -> Preference:
    member = Membership.objects.get(user=actor.user)
    return Preference.objects.filter(member=member).first() or Preference(member=member)


@transaction.atomic
def set_preference(*, actor: Actor, **changes: Any) -> None:
    apply(Preference.objects.get_or_create(member=preference_of(actor).member)[0], changes)
