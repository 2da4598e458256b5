from django.db import models

from teamup.ground.models.accounts import Organization
from teamup.ground.models.tenant import TenantModel


class JournalChain(TenantModel):
    """The head of one chain. Its row is also the lock of whatever writes that chain."""

    # Empty on the installation's own chain, which only operators see.
    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+")  # type: ignore[assignment]
    name = models.CharField(max_length=80, unique=True)
    length = models.PositiveIntegerField(default=0)
    head = models.CharField(max_length=64, blank=True)


class JournalEntry(TenantModel):
    """Append-only, by triggers: content can be erased, and entries go only after their organization."""

    organization = models.ForeignKey(Organization, models.DO_NOTHING, null=True, related_name="+")  # type: ignore[assignment]
    chain = models.CharField(max_length=80)
    position = models.PositiveIntegerField()
    code = models.CharField(max_length=60)
    actor = models.CharField(max_length=80)
    subject = models.CharField(max_length=80)
    team = models.CharField(max_length=36, blank=True)
    content = models.TextField(blank=True)
    salt = models.CharField(max_length=32, blank=True)
    content_hash = models.CharField(max_length=64)
    previous = models.CharField(max_length=64, blank=True)
    hash = models.CharField(max_length=64)
    key_id = models.CharField(max_length=16)
    signature = models.CharField(max_length=88)

    class Meta:
        verbose_name_plural = "journal entries"
        constraints = [models.UniqueConstraint(fields=["chain", "position"], name="journal_position")]

    def __str__(self) -> str:
        return f"{self.code} {self.subject}"
