"""Second factors, which allauth keeps."""

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.db import transaction

from teamup.ground.actors import Actor
from teamup.ground.journal.writer import record
from teamup.ground.models import Organization, User
from teamup.ground.secrets import decrypt, encrypt
from teamup.ground.tenancy import operator_scope


class MFAAdapter(DefaultMFAAdapter):
    """Without this, allauth stores the secrets in clear."""

    def encrypt(self, text: str) -> str:
        return encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return decrypt(encrypted_text)


def has_second_factor(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).exists())


def lacks_second_factor(organization: Organization, user: User) -> bool:
    return organization.requires_two_factor and not has_second_factor(user)


@transaction.atomic
def reset_second_factor(*, actor: Actor, user: User) -> None:
    actor.require_operator()
    Authenticator.objects.filter(user=user).delete()
    with operator_scope():
        record(actor, "account.second_factor_reset", user, email=user.email)
