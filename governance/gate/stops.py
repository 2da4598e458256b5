"""The stop switch."""

from dataclasses import dataclass

from django.db import connection, transaction
from django.db.models import Q, QuerySet

from governance.gate.models import Stop
from teamup.ground.actors import Actor
from teamup.ground.events import emit, on
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import save_valid
from teamup.ground.tenancy import current_organization
from teamup.members.organization import SuspensionChanged
from teamup.teams.access import visible_teams
from teamup.teams.models import Seat, Team


@dataclass(frozen=True)
class StopLifted:
    stop: Stop


def visible_stops(actor: Actor) -> QuerySet[Stop]:
    stops = Stop.objects.select_related("team", "seat")
    return stops if actor.is_admin else stops.filter(Q(team=None) | Q(team__in=visible_teams(actor)))


def is_stopped(seat: Seat) -> bool:
    """The answer holds until the caller's transaction ends."""
    _lock_switch(shared=True)
    return Stop.over(seat).exists()


@transaction.atomic
def stop(*, actor: Actor, team: Team | None = None, seat: Seat | None = None, reason: str = "") -> Stop:
    actor.require(Role.ADMIN)
    _lock_switch(shared=False)
    made = Stop(team=team, seat=seat, reason=reason, stopped_by=actor.name)
    made.settle_scope()
    if earlier := Stop.objects.filter(team=made.team, seat=made.seat).first():
        return earlier
    record(actor, "stop.set", save_valid(made), scope=made.scope_name, reason=reason)
    return made


@transaction.atomic
def lift_stop(*, actor: Actor, stop: Stop) -> None:
    actor.require(Role.ADMIN)
    _lock_switch(shared=False)
    if Stop.objects.filter(pk=stop.pk).delete()[0]:
        emit(StopLifted(stop))
        record(actor, "stop.lifted", stop, scope=stop.scope_name)


@on(SuspensionChanged)
def stop_while_suspended(event: SuspensionChanged) -> None:
    """This reaches the jobs that are already running."""
    reason = "The organization is suspended."
    if event.is_suspended:
        stop(actor=event.actor, reason=reason)
    elif ours := Stop.objects.filter(team=None, seat=None, reason=reason).first():
        lift_stop(actor=event.actor, stop=ours)


def _lock_switch(*, shared: bool) -> None:
    """Throwing the switch waits for starts that are committing. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        with connection.prepared_cursor() as cursor:  # type: ignore[attr-defined]
            key = current_organization().pk.int % 2**62
            cursor.execute(f"SELECT pg_advisory_xact_lock{'_shared' * shared}(%s)", [key])
