from typing import Any

from django import template

from assembler.operations import figures
from teamup.ground.jobs.worker import live_workers

register = template.Library()


@register.inclusion_tag("admin/health.html")
def installation_health() -> dict[str, Any]:
    return {
        "workers": live_workers().count(),
        "queue": figures.queue_health(),
        "stuck": figures.stuck_jobs()
        .select_related("organization")
        .order_by("status", "due_at")
        .reverse()[:20],
        "usage": figures.usage_by_organization()[:50],
        "days": figures.USAGE_DAYS,
    }
