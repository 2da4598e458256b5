"""A recurring card. Each firing commits with the job for the next, so none is lost and none comes twice."""

from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.utils import timezone

from teamup.board.changes import create_work_item
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Later, Lease
from teamup.ground.rows import lock
from teamup.ground.tenancy import current_organization
from teamup.intake.health import set_aside_job
from teamup.intake.models import Schedule
from teamup.members.organization import TimeZoneChanged

FIRE = "intake.fire_schedule"


def next_time(cron: str, after: datetime) -> datetime:
    """A time that the clocks skip comes right after the change, and one that they repeat comes once."""
    try:
        if len(cron.split()) != 5:
            raise CronSimError("It needs five fields")
        times = CronSim(cron, after.astimezone(ZoneInfo(current_organization().time_zone)))
        # In an hour that the clocks repeat, a later time on the clock can already have passed.
        return next(moment for one in times if (moment := one.astimezone(UTC)) > after)
    except (CronSimError, StopIteration) as error:
        raise Invalid.field(
            "cron", f"{str(error) or 'That time never comes'}. For 9:00 on Mondays, write 0 9 * * 1."
        ) from None


def plan_next(schedule: Schedule, *, keeps_missed_time: bool = False) -> None:
    """Sets its next time and its job. The caller saves it."""
    now = timezone.now()
    upcoming = next_time(schedule.cron, now)
    if not schedule.is_enabled:
        schedule.next_at = schedule.job_id = None
        return
    if keeps_missed_time and schedule.next_at and schedule.next_at <= now:
        upcoming = schedule.next_at
    delay = max((upcoming - now).total_seconds(), 0)
    schedule.next_at = upcoming
    schedule.job_id = enqueue(FIRE, delay=delay, schedule_id=str(schedule.pk)).pk


def fire(lease: Lease, *, schedule_id: str) -> None:
    """Times that passed while nothing was running make one card between them."""
    schedule = lock(Schedule.objects.filter(pk=schedule_id, job_id=lease.job_id)).first()
    if schedule is None or schedule.next_at is None:
        return
    if (early := (schedule.next_at - timezone.now()).total_seconds()) > 0:
        raise Later(early)
    day = schedule.next_at.astimezone(ZoneInfo(current_organization().time_zone))
    actor = replace(Actor.system(), name="A schedule")
    create_work_item(
        actor=actor,
        team=schedule.team,
        seat=schedule.seat,
        title=f"{schedule.name}, {day:%-d %B %Y}",
        description=schedule.description,
    )
    plan_next(schedule)
    schedule.save(update_fields=["next_at", "job_id"])


def plan_anew(event: TimeZoneChanged) -> None:
    for schedule in lock(Schedule.objects.filter(is_enabled=True)):
        set_aside_job(schedule.job_id).delete()
        plan_next(schedule, keeps_missed_time=True)
        schedule.save(update_fields=["next_at", "job_id"])
