from datetime import datetime, timedelta
from decimal import Decimal
from uuid import UUID

from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone

from teamup.ground.models import Organization, TenantModel
from teamup.ground.text import dollars
from teamup.ground.web.links import org_url
from teamup.teams.models import Seat, Team


class Budget(TenantModel):
    class Unit(models.TextChoices):
        USD = "usd", "US dollars"
        TOKENS = "tokens"

    class Period(models.TextChoices):
        MONTH = "month"
        DAY = "day"

    unit = models.CharField(max_length=6, choices=Unit)
    limit = models.DecimalField(max_digits=18, decimal_places=6, validators=[MinValueValidator(0)])
    period = models.CharField(max_length=5, choices=Period, default=Period.MONTH)
    team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True, related_name="+")
    seat = models.ForeignKey(Seat, models.CASCADE, null=True, blank=True, related_name="+")

    # The ledger's total for the period that starts here, kept so that a call need not add it up.
    counted_from = models.DateTimeField(null=True, editable=False)
    spent = models.DecimalField(max_digits=24, decimal_places=9, default=0, editable=False)
    unpriced_calls = models.PositiveIntegerField(default=0, editable=False)
    has_warned = models.BooleanField(default=False, editable=False)

    def __str__(self) -> str:
        return f"{self.seat or self.team or 'The organization'}: {self.amount(self.limit)} a {self.period}"

    def get_absolute_url(self) -> str:
        return org_url("budget", self.pk)

    @property
    def payer(self) -> str:
        """The id of its seat or its team. Empty for the organization's."""
        return str(self.payer_id or "")

    @property
    def payer_id(self) -> UUID | None:
        return self.seat_id or self.team_id

    @property
    def percent(self) -> int:
        return int(self.spent * 100 / self.limit) if self.limit else 100

    @property
    def spent_text(self) -> str:
        return self.amount(self.spent)

    @property
    def starts_at(self) -> datetime:
        midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight if self.period == self.Period.DAY else midnight.replace(day=1)

    @property
    def ends_at(self) -> datetime:
        if self.period == self.Period.DAY:
            return self.starts_at + timedelta(days=1)
        return (self.starts_at + timedelta(days=32)).replace(day=1)

    def amount(self, value: Decimal) -> str:
        return dollars(value) if self.unit == self.Unit.USD else f"{value:,.0f} tokens"


class ModelCall(TenantModel):
    """Names and plain ids, so that deleting a seat or a team changes no figure."""

    source = models.CharField(max_length=80, help_text="A run, or whatever else made the call.")
    payers = models.TextField(blank=True, help_text="The ids of its team and seat, and of its parents'.")
    team_id = models.UUIDField(null=True)
    team_name = models.CharField(max_length=100, blank=True)
    seat_id = models.UUIDField(null=True)
    seat_name = models.CharField(max_length=100, blank=True)
    connection_id = models.UUIDField()
    provider = models.CharField(max_length=30)
    model = models.CharField(max_length=200)
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    cost = models.DecimalField(
        max_digits=18, decimal_places=9, null=True, help_text="US dollars. Empty if no price is known."
    )

    class Meta:
        abstract = True


class ParentPayer(TenantModel):
    """A team or a seat of a run above this source, whose budgets the source's calls spend from too."""

    source = models.CharField(max_length=80)
    payer_id = models.UUIDField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "payer_id"], name="parent_payer_once")]

    def __str__(self) -> str:
        return f"{self.payer_id} pays for {self.source}"


class Reservation(ModelCall):
    """The worst case of a call that is under way."""


class Charge(ModelCall):
    """One line of the ledger. Append-only, by triggers."""

    organization = models.ForeignKey(Organization, models.DO_NOTHING, related_name="+", editable=False)
    cached_tokens = models.PositiveIntegerField(default=0)
    cache_write_tokens = models.PositiveIntegerField(default=0)
    is_estimate = models.BooleanField(
        default=False, help_text="The provider did not count, so this is the worst case."
    )

    is_append_only = True

    class Meta:
        indexes = [models.Index(fields=["organization", "created_at"], name="charge_order")]
