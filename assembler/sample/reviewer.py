"""The person who has done the sample's past reviews. Nobody can sign in as them."""

from teamup.ground.actors import Actor
from teamup.ground.models import Role, User
from teamup.ground.tenancy import current_organization

# They accept an offer too.
ROLE = Role.ADMIN


def reviewer_email() -> str:
    return f"reviewer@{current_organization().pk.hex}.sample.invalid"


def sample_reviewer() -> Actor:
    return Actor.person(User.objects.get(email=reviewer_email()), ROLE)
