"""Remembers which deliveries and messages have been taken in."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.secrets import token_hash
from teamup.ground.text import one_line, scrub
from teamup.intake.models import Arrival, Mailbox, Source


def outsider(name: str) -> Actor:
    """Whoever writes from outside. What they write marks its card."""
    return Actor("outside", one_line(scrub(name), 254), Role.ADMIN, read_outside_text=True)


def claim_arrival(source: Source, key: str) -> Arrival | None:
    """None if it has come before. It commits with the card that it makes."""
    origin = {}
    if isinstance(source, Mailbox):
        origin = {"team": source.team, "account_hash": _account_hash(source)}
    arrival, is_new = Arrival.objects.get_or_create(
        source_id=source.pk, key_hash=token_hash(key), defaults=origin
    )
    return arrival if is_new else None


def known_messages(mailbox: Mailbox, keys: Iterable[str]) -> QuerySet[Arrival]:
    """The arrivals of these messages that count for this mailbox, whichever mailbox took them in.

    A message that is sent to two mailboxes is work for each. But a mailbox that takes another's place
    inherits its mail, and nothing brings back a message whose card was erased.
    """
    beside_it = Mailbox.objects.exclude(team=mailbox.team_id, username__iexact=mailbox.username)
    # On another team, only while the card exists: the first mailbox may have been on the wrong team.
    has_moved = Q(account_hash=_account_hash(mailbox), work_item__isnull=False)
    is_inherited = (Q(team=mailbox.team_id) | has_moved) & ~Q(source_id__in=beside_it.values("pk"))
    arrivals = Arrival.objects.filter(key_hash__in=[token_hash(key) for key in keys])
    return arrivals.filter(Q(source_id=mailbox.pk) | is_inherited | Q(is_erased=True))


def _account_hash(mailbox: Mailbox) -> str:
    """Without the server, which can have several names."""
    return token_hash(mailbox.username.casefold())
