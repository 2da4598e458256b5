from django.db import models

from teamup.ground.models import TenantModel


class Replay(TenantModel):
    """What a change to the gate would have done to past proposals."""

    change = models.JSONField(
        help_text="A rule's id and its new fields, or a seat's id and its new autonomy."
    )
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    matched = models.PositiveIntegerField(
        null=True, help_text="Proposals that met the rule's condition. Null for a change of autonomy."
    )
    reviews_saved = models.PositiveIntegerField(default=0)
    reviews_added = models.PositiveIntegerField(default=0, help_text="Each further approval counts as one.")
    newly_denied = models.PositiveIntegerField(default=0)
    newly_allowed = models.PositiveIntegerField(default=0, help_text="Denied ones that would have gone out.")
    errors = models.PositiveIntegerField(
        default=0, help_text="Proposals on which a rule would have hit an error."
    )
    without_lookup = models.PositiveIntegerField(
        default=0,
        help_text="Proposals that lack a lookup which the rule reads, and so are in no other figure.",
    )
    regrets = models.JSONField(
        default=list, help_text="The ids of those that people corrected, and that would have gone out."
    )
    finished_at = models.DateTimeField(null=True)

    @property
    def percent(self) -> int:
        return min(100 * self.done // max(self.total, 1), 100)
