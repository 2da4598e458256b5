"""Sends notifications. Their links only open the inbox, so a scanner that follows them decides nothing."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

import httpx
from django.core.mail import EmailMessage
from django.db.models import F
from django.utils import timezone

from governance.gate.models import ReviewPolicy
from governance.inbox.items import waiting_for
from governance.inbox.models import Channel, InboxItem, Notification, Occasion
from teamup.ground.actors import Actor
from teamup.ground.db.connections import release_connection
from teamup.ground.jobs.runner import Later, Lease
from teamup.ground.outbound.addresses import AddressNotAllowed
from teamup.ground.outbound.slack import slack_text
from teamup.ground.outbound.transport import guarded_client
from teamup.ground.secrets import UnreadableSecret, decrypt
from teamup.ground.tenancy import current_organization
from teamup.ground.text import one_line, shorten
from teamup.ground.web.links import org_url, public_link

RETRY_SECONDS = (10, 60, 600, 3600, 6 * 3600)
MAX_IN_DIGEST = 30


class Mail(NamedTuple):
    subject: str
    # Its paragraphs.
    parts: list[str]


# By occasion, for mail that is about no item. Packages above this one register theirs.
mail_writers: dict[str, Callable[[Actor], Mail | None]] = {}


class _Undelivered(Exception):
    def __init__(self, cause: str, *, is_final: bool = False) -> None:
        super().__init__(cause)
        self.is_final = is_final


def deliver(lease: Lease, *, notification_id: str) -> None:
    pending = Notification.objects.filter(
        pk=notification_id, job_id=lease.job_id, status=Notification.Status.PENDING
    )
    notification = pending.select_related("channel", "member__user", "item__work_item__team").first()
    if notification is None:
        return
    try:
        if notification.channel:
            _post(notification, notification.channel)
        elif not _mail(notification):
            with lease.transaction():
                pending.delete()
            return
    except _Undelivered as failure:
        is_final = failure.is_final or notification.attempts >= len(RETRY_SECONDS)
        status = Notification.Status.FAILED if is_final else Notification.Status.PENDING
        with lease.transaction():
            pending.update(attempts=F("attempts") + 1, error=shorten(str(failure), 300), status=status)
        if not is_final:
            raise Later(RETRY_SECONDS[notification.attempts]) from None
    else:
        with lease.transaction():
            pending.update(attempts=F("attempts") + 1, error="", status=Notification.Status.SENT)


def _mail(notification: Notification) -> bool:
    """False if there is nothing to tell this person any more."""
    assert notification.member is not None
    member, organization = notification.member, current_organization()
    actor = Actor.person(member.user, member.role)
    write = mail_writers.get(notification.news)
    mail = write(actor) if write else _mail_about_items(notification, actor)
    if mail is None:
        return False
    subject = mail.subject
    body = "\n\n".join([*mail.parts, f"Choose when you get these: {public_link(org_url('notifications'))}"])
    release_connection()
    try:
        headers = {"Auto-Submitted": "auto-generated"}
        EmailMessage(
            one_line(f"[{organization.name}] {subject}", 200), body, to=[member.user.email], headers=headers
        ).send()
    except OSError as error:
        code = getattr(error, "smtp_code", None)
        raise _Undelivered(
            f"The mail server answered {code}." if code else "The mail server did not take it."
        ) from None
    return True


def _mail_about_items(notification: Notification, actor: Actor) -> Mail | None:
    waiting = waiting_for(actor).select_related("work_item__team").order_by("pk")
    items = list(waiting.filter(pk=notification.item_id) if notification.item_id else waiting[:MAX_IN_DIGEST])
    if not items:
        return None
    subject = (
        _title(notification, items[0])
        if notification.item_id
        else f"Waiting for you in the inbox: {waiting.count()}"
    )
    return Mail(subject, [f"{item.title}\n{_details(item)}\n{_link(item)}" for item in items])


def _post(notification: Notification, channel: Channel) -> None:
    assert notification.item is not None
    item, headers = notification.item, {"Content-Type": "application/json"}
    try:
        if channel.kind == Channel.Kind.SLACK:
            text = (
                slack_text(f"{_title(notification, item)}\n{_details(item)}")
                + f"\n<{_link(item)}|Open in the inbox>"
            )
            body = json.dumps({"text": text, "unfurl_links": False, "unfurl_media": False})
        else:
            body = json.dumps(_event(notification, item))
            headers |= _signed(str(notification.pk), body, decrypt(channel.encrypted_secret))
        url = decrypt(channel.encrypted_url)
        with (
            guarded_client(seconds=20, max_bytes=1) as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            status = response.status_code
    except UnreadableSecret:
        raise _Undelivered("Its address can't be decrypted. Add the channel again.", is_final=True) from None
    except AddressNotAllowed as refusal:
        raise _Undelivered(str(refusal), is_final=True) from None
    except httpx.HTTPError:
        raise _Undelivered(f"{channel.host} gave no answer.") from None
    if status == 410:
        Channel.objects.filter(pk=channel.pk).update(is_enabled=False)
        raise _Undelivered(
            f"{channel.host} answered 410 Gone, so the channel is switched off.", is_final=True
        )
    if not 200 <= status < 300:
        raise _Undelivered(f"{channel.host} answered {status}.")


def _signed(key: str, body: str, secret: str) -> dict[str, str]:
    from standardwebhooks import Webhook

    now = timezone.now()
    return {
        "webhook-id": key,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(key, now, body),
    }


def _event(notification: Notification, item: InboxItem) -> dict[str, Any]:
    facts = {name: getattr(item, name) for name in ("kind", "title", "summary", "reason", "status")}
    ids = {"id": item.pk, "subject": item.subject_id, "team": item.team_id, "work_item": item.work_item_id}
    data = (
        facts
        | {name: key and str(key) for name, key in ids.items()}
        | {"headline": _effect(item), "url": _link(item), "due_at": item.due_at and item.due_at.isoformat()}
    )
    return {
        "type": f"inbox_item.{notification.news}",
        "timestamp": notification.created_at.isoformat(),
        "data": data,
    }


def _title(notification: Notification, item: InboxItem) -> str:
    return (
        item.title
        if notification.news == Occasion.OPENED
        else f"{notification.get_news_display()}: {item.title}"
    )


def _details(item: InboxItem) -> str:
    card = item.work_item and f"{item.work_item.key} {one_line(item.work_item.title, 120)}"
    due = item.due_at and f"It expires on {item.due_at:%-d %B at %H:%M} UTC."
    return "\n".join(line for line in (_effect(item), card, item.summary, item.reason, due) if line)


def _effect(item: InboxItem) -> str:
    """A channel or a mailbox may be read by more people than may see what was looked up."""
    return item.headline if not item.quotes_lookups or ReviewPolicy.current().notifies_with_lookups else ""


def _link(item: InboxItem) -> str:
    return public_link(item.get_absolute_url())


def forget_sent_notifications() -> None:
    Notification.objects.filter(
        status=Notification.Status.SENT, created_at__lt=timezone.now() - timedelta(days=30)
    ).delete()
