import re

from django.core.validators import RegexValidator
from django.db import models

from governance.gate.conditions import lookup_paths
from teamup.ground.models import TenantModel, VerbatimJSONField
from teamup.ground.web.links import org_url


class Lookup(TenantModel):
    """A read that TeamUp makes by itself before it judges a change."""

    action = models.CharField(max_length=128, help_text="The change.")
    name = models.CharField(
        max_length=40,
        validators=[
            RegexValidator(r"^[A-Za-z]\w*\Z", "Use letters, digits and _, a letter first.", flags=re.ASCII)
        ],
        help_text="Rules read it as `lookups.NAME`.",
    )
    using = models.CharField(max_length=128, help_text="A connector's read action.")
    arguments = VerbatimJSONField(
        default=dict,
        blank=True,
        help_text="For each parameter, CEL over `arguments`, `card` and other `lookups`.",
    )

    # What it found when an admin last tried it, so that the rule form has real fields to offer.
    sample = VerbatimJSONField(null=True, editable=False)
    sampled_at = models.DateTimeField(null=True, editable=False)
    sampled_on = models.UUIDField(null=True, editable=False, help_text="The proposal that it was tried on.")

    class Meta:
        ordering = ("id",)
        constraints = [
            models.UniqueConstraint(fields=["organization", "action", "name"], name="lookup_name_once")
        ]

    def get_absolute_url(self) -> str:
        return org_url("lookup", self.pk)

    @property
    def needs(self) -> set[str]:
        """The names of the lookups whose results it uses."""
        return {path[0] for source in self.arguments.values() for path in lookup_paths(source) if path}
