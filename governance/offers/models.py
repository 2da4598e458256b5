from django.db import models

from governance.gate.models import Rule
from teamup.ground.models import TenantModel
from teamup.teams.models import Seat


class Offer(TenantModel):
    """What a drafted rule was offered as, and on what evidence. It outlasts the rule, so a refusal is remembered."""

    rule_id = models.UUIDField(db_index=True)
    seat = models.ForeignKey(Seat, models.CASCADE, related_name="+")
    action = models.CharField(max_length=128)
    effect = models.CharField(max_length=10, choices=Rule.Does)
    # As offered. An admin may have narrowed the rule since.
    when = models.TextField()
    totals = models.JSONField(default=list)

    sentence = models.TextField()
    conditions = models.JSONField(default=list, help_text="Each part of `when`, in words.")
    limits = models.JSONField(default=list, help_text="Each total, in words.")
    unchecked = models.JSONField(default=list, help_text="What nothing in the rule looks at, in words.")
    agreed = models.PositiveIntegerField(help_text="Decisions that the rule would have made too.")
    decided = models.PositiveIntegerField(help_text="Decisions that meet its condition.")
    reviews_a_week = models.PositiveIntegerField(help_text="That it would save.")
    replaces = models.JSONField(default=list, help_text="The ids of the rules that end when it is accepted.")
    outcome = models.CharField(max_length=10, blank=True, help_text="Empty while it is open.")

    def is_as_offered(self, rule: Rule) -> bool:
        return (rule.when, rule.totals) == (self.when, self.totals)


class OfferSearch(TenantModel):
    """How the last search for a seat and an action ended."""

    seat = models.ForeignKey(Seat, models.CASCADE, related_name="+")
    action = models.CharField(max_length=128)
    configuration_hash = models.CharField(max_length=64, blank=True)
    obstacle = models.CharField(
        max_length=400, blank=True, help_text="Why nothing is offered, and the way on. It quotes no value."
    )

    class Meta:
        verbose_name_plural = "offer searches"
        constraints = [models.UniqueConstraint(fields=["seat", "action"], name="one_offer_search")]
