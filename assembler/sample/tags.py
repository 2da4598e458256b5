from typing import Any

from django import template
from django.db.models import QuerySet

from assembler.providers.models import ModelConnection
from assembler.sample import history
from assembler.sample.models import SampleCompany
from assembler.sample.server import PROVIDER
from assembler.sample.tour import current_step
from teamup.ground.db.prepared import prepared

register = template.Library()


@prepared
def sample_company() -> QuerySet[SampleCompany]:
    return SampleCompany.objects.all()


@register.inclusion_tag("sample/banner.html", takes_context=True)
def sample_banner(context: template.Context) -> dict[str, Any]:
    sample = sample_company.first()
    if sample is None:
        return {}
    return banner_context(sample) | {name: context.get(name) for name in ("actor", "csrf_token")}


def banner_context(sample: SampleCompany) -> dict[str, Any]:
    return {
        "sample": sample,
        "scripted": ModelConnection.objects.filter(provider=PROVIDER).first(),
        "step": current_step(sample) if sample.ready_at else None,
        # A sample without a support desk has only the steps about a lesson.
        "last_step": 3 if sample.history_steps_done is None else 5,
        "is_filling": history.is_filling(sample),
        "history_steps": len(history.STEPS),
    }
