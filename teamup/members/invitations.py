import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from teamup.ground.actors import Actor
from teamup.ground.errors import Forbidden, Invalid, Missing
from teamup.ground.journal.writer import record
from teamup.ground.mail import queue_mail
from teamup.ground.models import Role, User
from teamup.ground.rows import locked, save_valid
from teamup.ground.secrets import encrypt, token_hash
from teamup.ground.tenancy import current_organization
from teamup.members.changes import require_may_grant
from teamup.members.models import Invitation, Membership

VALID_FOR = timedelta(days=14)


def visible_invitations(actor: Actor) -> QuerySet[Invitation]:
    """An invitation's link grants its role, so an admin is not shown an owner's."""
    actor.require(Role.ADMIN)
    return Invitation.objects.all() if actor.is_owner else Invitation.objects.exclude(role=Role.OWNER)


@transaction.atomic
def invite(*, actor: Actor, email: str, role: str) -> Invitation:
    """Inviting an address again replaces its link."""
    require_may_grant(actor, role)
    email = email.strip().lower()
    if Membership.objects.filter(user__email=email).exists():
        raise Invalid.field("email", "This person is already a member.")
    visible_invitations(actor).filter(email=email).delete()
    token = secrets.token_urlsafe(24)
    invitation = Invitation(
        email=email,
        role=role,
        invited_by=Membership.objects.filter(user=actor.user).first() if actor.kind == "person" else None,
        token_hash=token_hash(token),
        encrypted_token=encrypt(token),
        expires_at=timezone.now() + VALID_FOR,
    )
    save_valid(invitation, unique="email")
    record(actor, "invitation.sent", invitation, email=email, role=role)
    organization = current_organization()
    facts = {"inviter": actor.name, "organization": organization, "invitation": invitation}
    body = render_to_string("members/invitation.txt", facts)
    queue_mail(to=email, subject=f"Join {organization.name} on TeamUp", body=body)
    return invitation


@transaction.atomic
def revoke_invitation(*, actor: Actor, invitation: Invitation) -> None:
    require_may_grant(actor, invitation.role)
    record(actor, "invitation.revoked", invitation, email=invitation.email)
    invitation.delete()


def open_invitation(token: str) -> Invitation:
    invitation = Invitation.objects.filter(token_hash=token_hash(token)).first()
    if invitation is None or invitation.is_expired:
        raise Missing
    return invitation


@transaction.atomic
def accept_invitation(*, invitation: Invitation, user: User) -> Membership:
    invitation = locked(invitation)
    if user.email != invitation.email:
        raise Forbidden(f"This invitation is for {invitation.email}.")
    member, _ = Membership.objects.get_or_create(user=user, defaults={"role": invitation.role})
    invitation.delete()
    record(Actor.person(user, member.role), "member.joined", member, email=user.email, role=member.role)
    return member


@transaction.atomic
def join_with_new_account(*, invitation: Invitation, name: str, password: str) -> User:
    """Never touches an existing account: whoever copied the link may not be its holder."""
    user = User(email=invitation.email, name=name, is_unproved=invitation.invited_by_id is not None)
    user.set_password(password)
    accept_invitation(invitation=invitation, user=save_valid(user, unique="email"))
    return user
