from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assembler.providers.presets import PRESETS, Preset
from teamup.ground.models import TenantModel
from teamup.ground.web.links import org_url


class ModelConnection(TenantModel):
    name = models.CharField(max_length=100)
    provider = models.CharField(max_length=30)
    model = models.CharField(max_length=200)
    base_url = models.CharField(max_length=500, blank=True)
    encrypted_api_key = models.TextField(blank=True)
    context_tokens = models.PositiveIntegerField(
        validators=[MinValueValidator(2048), MaxValueValidator(10_000_000)]
    )
    max_output_tokens = models.PositiveIntegerField(
        validators=[MinValueValidator(16), MaxValueValidator(1_000_000)]
    )

    def get_absolute_url(self) -> str:
        return org_url("connection", self.pk)

    @property
    def preset(self) -> Preset:
        return PRESETS[self.provider]

    @property
    def has_api_key(self) -> bool:
        return bool(self.encrypted_api_key)
