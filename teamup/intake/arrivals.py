from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.secrets import token_hash
from teamup.ground.text import one_line, scrub
from teamup.intake.models import Arrival, Source


def outsider(name: str) -> Actor:
    """Whoever writes from outside. What they write marks its card."""
    return Actor("outside", one_line(scrub(name), 254), Role.ADMIN, read_outside_text=True)


def claim_arrival(source: Source, key: str) -> Arrival | None:
    """None if it has come before. It commits with the card that it makes."""
    arrival, is_new = Arrival.objects.get_or_create(source_id=source.pk, key_hash=token_hash(key))
    return arrival if is_new else None
