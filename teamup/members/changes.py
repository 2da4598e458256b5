"""Organizations and who belongs to them."""

from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from teamup.ground.actors import Actor
from teamup.ground.db import emptying
from teamup.ground.db.prepared import prepared
from teamup.ground.errors import Conflict, Forbidden, Missing
from teamup.ground.events import emit
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease
from teamup.ground.journal.writer import record
from teamup.ground.live.changes import Topic
from teamup.ground.live.noting import note_topic
from teamup.ground.models import Job, JournalChain, Organization, Role, User
from teamup.ground.rows import apply, free_slug, in_batches, locked, save_valid, validate
from teamup.ground.tenancy import current_organization, operator_scope, tenant_scope
from teamup.members.accounts import account_for
from teamup.members.models import Invitation, Membership

FINISH_DELETING = "organization.finish_deleting"


@dataclass(frozen=True)
class OrganizationDeleting:
    """Its rows are about to go, without Django's signals."""


@dataclass(frozen=True)
class OrganizationDeleted:
    """Nothing of it is left."""


def visible_members(actor: Actor) -> QuerySet[Membership]:
    return Membership.objects.select_related("user")


def present_actor(actor: Actor) -> Actor | None:
    """The same person with the role that they have now, for work that outlasts a request."""
    member = Membership.objects.filter(user=actor.user, user__is_active=True).first()
    return replace(actor, role=member.role, reads_journal=member.reads_journal) if member else None


@transaction.atomic
def create_organization(*, actor: Actor, name: str, owner: User, slug: str = "") -> Organization:
    actor.require_operator()
    slug = slug or free_slug(Organization.objects.all(), name, fallback="org")
    organization = save_valid(Organization(name=name, slug=slug), unique="slug")
    with tenant_scope(organization):
        record(actor, "organization.created", organization, name=name)
        add_member(actor=actor, user=owner, role=Role.OWNER)
    return organization


def delete_organization(*, actor: Actor) -> None:
    """Removes every row of the organization, and leaves a tombstone in the installation's chain.

    It is closed at once, and then emptied in batches. If that is cut short, a job goes on with it.
    """
    actor.require(Role.OWNER)
    _close_for_good(actor)
    _empty_and_remove()


def finish_deleting(lease: Lease, *, organization_id: str) -> None:
    closed = Organization.objects.filter(pk=organization_id, suspension=Organization.Suspension.DELETING)
    if organization := closed.first():
        with tenant_scope(organization):
            _empty_and_remove()


@transaction.atomic
def _close_for_good(actor: Actor) -> None:
    organization = locked(current_organization())
    if not apply(organization, {"suspension": Organization.Suspension.DELETING}):
        return
    own_chain = JournalChain.objects.filter(name=f"organization:{organization.pk}").first()
    facts: dict[str, Any] = {
        "chains": JournalChain.objects.count(),
        "head": own_chain.head if own_chain else "",
    }
    with operator_scope():
        record(actor, "organization.deleted", organization, slug=organization.slug, **facts)
    note_topic(Topic.ACCESS)
    emit(OrganizationDeleting())
    with tenant_scope(None):
        enqueue(
            FINISH_DELETING,
            delay=settings.TEAMUP_LEASE_SECONDS,
            with_id=organization.pk,
            organization_id=str(organization.pk),
        )


def _empty_and_remove() -> None:
    organization = current_organization()
    # First, so that their workers lose their leases and write no more.
    for jobs in in_batches(Job.objects.filter(organization=organization).only("pk")):
        with transaction.atomic():
            Job.objects.filter(pk__in=[job.pk for job in jobs]).delete()
    emptying.delete_most_rows()
    with transaction.atomic():
        emptying.delete_remaining_rows()
        Job.objects.filter(pk=organization.pk, status=Job.Status.QUEUED).delete()
        Organization.objects.filter(pk=organization.pk).delete()
        emit(OrganizationDeleted())


@transaction.atomic
def add_member(*, actor: Actor, user: User, role: str) -> Membership:
    require_may_grant(actor, role)
    member = save_valid(Membership(user=user, role=role))
    record(actor, "member.added", member, email=user.email, role=role)
    return member


@transaction.atomic
def change_role(*, actor: Actor, member: Membership, role: str) -> Membership:
    member = lock_member(member)
    require_may_grant(actor, member.role)
    require_may_grant(actor, role)
    validate(Membership(role=role))
    if role != Role.OWNER:
        require_another_owner(member)
    if apply(member, {"role": role}):
        beyond_them = [] if role == Role.OWNER else [Role.OWNER] if role == Role.ADMIN else Role.values
        Invitation.objects.filter(invited_by=member, role__in=beyond_them).delete()
        record(actor, "member.role_changed", member, email=member.user.email, role=role)
    return member


@transaction.atomic
def set_journal_access(*, actor: Actor, member: Membership, reads_journal: bool) -> Membership:
    """Lets a member of any role read the whole journal, or ends that. Admins always can."""
    actor.require(Role.ADMIN)
    member = locked(member, "user")
    if apply(member, {"reads_journal": reads_journal}):
        code = "member.journal_granted" if reads_journal else "member.journal_revoked"
        record(actor, code, member, email=member.user.email)
    return member


@transaction.atomic
def remove_member(*, actor: Actor, member: Membership) -> None:
    """Their tokens and invitations go too, and their seats become open. Anyone may leave."""
    member = lock_member(member)
    if member.user != actor.user:
        require_may_grant(actor, member.role)
    require_another_owner(member)
    Membership.objects.filter(pk=member.pk).delete()
    record(actor, "member.removed", member, email=member.user.email)


@transaction.atomic
def replace_owners(*, actor: Actor, email: str) -> User:
    """Makes this person the only owner. The former owners stay, as viewers."""
    actor.require_operator()
    user = account_for(email)
    if member := Membership.objects.filter(user=user).first():
        change_role(actor=actor, member=member, role=Role.OWNER)
    else:
        add_member(actor=actor, user=user, role=Role.OWNER)
    for former in Membership.objects.filter(role=Role.OWNER).exclude(user=user):
        change_role(actor=actor, member=former, role=Role.VIEWER)
    return user


def require_may_grant(actor: Actor, role: str) -> None:
    actor.require(Role.ADMIN)
    if role == Role.OWNER and not actor.is_owner:
        raise Forbidden("Only an owner manages owners.")


def lock_member(member: Membership) -> Membership:
    # The organization's row, so that two owners can't each remove the other at once.
    locked(current_organization())
    return locked(member, "user")


def require_another_owner(leaving: Membership) -> None:
    others = Membership.objects.filter(role=Role.OWNER).exclude(pk=leaving.pk)
    if leaving.role == Role.OWNER and not others.exists():
        raise Conflict("An organization needs an owner. Make someone else one first.", code="last_owner")


@prepared
def _membership(user: User) -> QuerySet[Membership]:
    return Membership.objects.filter(user=user)


def membership_of(actor: Actor) -> Membership:
    """Of a person, in the organization in scope."""
    membership = _membership.first(actor.user) if actor.user else None
    if actor.user is None or membership is None:
        raise Missing
    membership.user = actor.user
    return membership
