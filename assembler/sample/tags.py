from typing import Any

from django import template
from django.db.models import QuerySet

from assembler.providers.models import ModelConnection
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
    return {
        "sample": sample,
        "scripted": ModelConnection.objects.filter(provider=PROVIDER).first(),
        "step": current_step(sample) if sample.ready_at else None,
        **{name: context.get(name) for name in ("actor", "csrf_token")},
    }
