"""Sessions that a provider keeps: opening, letting go, and making sure that they are deleted there."""

import re
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from assembler.providers.exchange import Request
from assembler.providers.failures import ProviderFailure
from assembler.providers.line import Line, open_line
from assembler.providers.models import ModelConnection, ProviderSession, SessionDeletion
from assembler.providers.presets import PRESETS
from teamup.ground.actors import Actor
from teamup.ground.db.connections import release_connection
from teamup.ground.jobs.queue import bring_forward, enqueue
from teamup.ground.jobs.runner import Later, Lease
from teamup.ground.journal.writer import record
from teamup.ground.outbound.addresses import endpoint_of, organization_allowances
from teamup.ground.outbound.waiting import backoff
from teamup.ground.tenancy import ScopeError, current_organization, operator_scope, tenant_scope
from teamup.members.changes import OrganizationDeleting
from teamup.teams.changes import SeatVacated

ATTEMPT = "teamup_attempt"
DELETE = "providers.delete_session"
DELETE_SECONDS = 30
# A new session can take a while to appear in a list.
LISTING_LAG_SECONDS = 120
_SESSION_ID = re.compile(r"[A-Za-z0-9_-]{1,200}")
_CODES = {401: "provider_auth_failed", 403: "provider_access_denied", 429: "provider_rate_limited"}


def begin(
    connection: ModelConnection, request: Request, *, setup_hash: str, seed_hash: str
) -> ProviderSession:
    try:
        with transaction.atomic():
            session = ProviderSession.objects.create(
                connection=connection,
                seat_id=request.seat_id,
                conversation_id=request.conversation_id,
                setup_hash=setup_hash,
                seed_hash=seed_hash,
            )
    except (IntegrityError, ScopeError):
        # Its seat or connection was deleted a moment ago, or another worker has the conversation.
        raise ProviderFailure("provider_session_unavailable") from None
    release_connection()
    return session


def note_id(session: ProviderSession, session_id: str) -> None:
    session.session_id = session_id[:300]
    with transaction.atomic():
        is_kept = ProviderSession.objects.filter(pk=session.pk).update(session_id=session.session_id)
        if not is_kept:
            queue_deletion(instance=session)
    if not is_kept:
        raise ProviderFailure("provider_session_unavailable")
    if not _SESSION_ID.fullmatch(session_id):
        release(pk=session.pk)
        raise ProviderFailure("provider_bad_reply")


def forget_uncreated(session: ProviderSession) -> None:
    """The provider refused to create it, so there is nothing to delete."""
    with transaction.atomic():
        release(pk=session.pk)
        SessionDeletion.objects.filter(attempt_id=session.pk).delete()


@transaction.atomic
def release(**which: Any) -> None:
    ProviderSession.objects.filter(**which).delete()


def find_by_attempt(line: Line, attempt_id: UUID) -> list[str]:
    """Tries the newest sessions too, because the filter lags."""
    for query in ({f"metadata[{ATTEMPT}]": str(attempt_id)}, {"order": "desc", "limit": "100"}):
        listed = line.json("GET", "/agents/sessions", params=query)["data"]
        if found := [
            one["id"] for one in listed if (one.get("metadata") or {}).get(ATTEMPT) == str(attempt_id)
        ]:
            return found
    return []


# A signal, so that no cascade (a seat, a team, a connection, an organization) can skip it.
def queue_deletion(instance: ProviderSession, **details: Any) -> None:
    connection = instance.connection
    deletion = SessionDeletion.objects.create(
        organization_slug=current_organization().slug,
        provider=connection.provider,
        base_url=connection.base_url,
        is_address_allowed=endpoint_of(connection.base_url) in organization_allowances(),
        encrypted_api_key=connection.encrypted_api_key,
        attempt_id=instance.pk,
        session_id=instance.session_id,
    )
    with tenant_scope(None):
        enqueue(DELETE, delay=0 if instance.session_id else LISTING_LAG_SECONDS, deletion_id=str(deletion.pk))


def release_with_organization(event: OrganizationDeleting) -> None:
    release()


def release_with_seat(event: SeatVacated) -> None:
    release(seat=event.seat)


def release_abandoned() -> None:
    """Sessions for one call, whose worker died."""
    old = ProviderSession.objects.filter(
        conversation_id=None, created_at__lt=timezone.now() - timedelta(days=1)
    )
    for session in old.select_related("organization"):
        with tenant_scope(session.organization):
            release(pk=session.pk)


def delete_at_provider(lease: Lease, *, deletion_id: str) -> None:
    row = SessionDeletion.objects.filter(pk=deletion_id)
    if (deletion := row.first()) is None:
        return
    code = _delete(deletion)
    is_hopeless = code == "invalid_provider_session_id"
    with lease.transaction():
        if not code:
            row.delete()
        elif is_hopeless:
            row.update(attempts=F("attempts") + 1, error_code=code, encrypted_api_key="")
        else:
            row.update(attempts=F("attempts") + 1, error_code=code)
    if code and not is_hopeless:
        raise Later(backoff(deletion.attempts + 3))


def _delete(deletion: SessionDeletion) -> str:
    """Returns the code of what went wrong, if anything did."""
    options = (PRESETS[deletion.provider], deletion.base_url, deletion.encrypted_api_key)
    try:
        with open_line(*options, seconds=DELETE_SECONDS, is_allowed=deletion.is_address_allowed) as line:
            for session_id in (
                [deletion.session_id] if deletion.session_id else find_by_attempt(line, deletion.attempt_id)
            ):
                if not _SESSION_ID.fullmatch(session_id):
                    return "invalid_provider_session_id"
                with line.reply("DELETE", f"/agents/sessions/{session_id}"):
                    pass
    except ProviderFailure as failure:
        if failure.status == 404:
            return ""
        if failure.status:
            return _CODES.get(
                failure.status, "provider_unavailable" if failure.status >= 500 else "provider_rejected"
            )
        return "provider_auth_failed" if failure.code == "key_unreadable" else "network_error"
    return ""


@transaction.atomic
def hurry_deletion(*, actor: Actor, deletion: SessionDeletion) -> None:
    actor.require_operator()
    bring_forward(DELETE, deletion_id=str(deletion.pk))
    with operator_scope():
        record(actor, "provider_session.deletion_hurried", deletion, session=deletion.session_id)


@transaction.atomic
def abandon_deletion(*, actor: Actor, deletion: SessionDeletion) -> None:
    """Erases the key. The provider keeps the session."""
    actor.require_operator()
    with operator_scope():
        record(actor, "provider_session.deletion_abandoned", deletion, session=deletion.session_id)
    deletion.delete()
