"""The stop switch."""

from dataclasses import dataclass
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Q, QuerySet

from governance.gate.models import Stop, covering
from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.events import emit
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


@prepared
def _stops_over(seat_id: UUID, team_id: UUID) -> QuerySet[Stop]:
    return Stop.objects.filter(covering(seat_id, team_id))


def is_stopped(seat: Seat) -> bool:
    """The answer holds until the caller's transaction ends."""
    _lock_switch(shared=True)
    return _stops_over.exists(seat.pk, seat.team_id)


@transaction.atomic
def stop(
    *, actor: Actor, team: Team | None = None, seat: Seat | None = None, reason: str = "", cause: str = ""
) -> Stop:
    actor.require(Role.ADMIN)
    _lock_switch(shared=False)
    made = Stop(team=team, seat=seat, cause=cause, reason=reason, stopped_by=actor.name)
    made.fill_in_team()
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


def stop_while_suspended(event: SuspensionChanged) -> None:
    """This reaches the jobs that are already running."""
    if event.is_suspended:
        stop(actor=event.actor, reason="The organization is suspended.", cause=Stop.Cause.SUSPENSION)
    elif ours := Stop.objects.filter(cause=Stop.Cause.SUSPENSION).first():
        lift_stop(actor=event.actor, stop=ours)


def _lock_switch(*, shared: bool) -> None:
    """Throwing the switch waits for starts that are committing. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        sql = "SELECT pg_advisory_xact_lock_shared(%s)" if shared else "SELECT pg_advisory_xact_lock(%s)"
        with connection.prepared_cursor() as cursor:  # type: ignore[attr-defined]
            cursor.execute(sql, [current_organization().pk.int % 2**62])
