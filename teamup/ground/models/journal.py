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
    is_ended = models.BooleanField(
        default=False, help_text="Later news of it goes into the organization's chain."
    )
    checkpointed_length = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(
                fields=["organization"],
                name="chain_moved",
                condition=models.Q(length__gt=models.F("checkpointed_length")),
            )
        ]


class Checkpoint(TenantModel):
    """A signed statement of how long chains were. It covers those that grew since the one before it."""

    is_append_only = True

    organization = models.ForeignKey(Organization, models.DO_NOTHING, related_name="+")
    number = models.PositiveIntegerField()
    line = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "number"], name="checkpoint_once")]

    def __str__(self) -> str:
        return f"Checkpoint {self.number}"


class JournalEntry(TenantModel):
    """Append-only, by triggers: content can be erased, and entries go only after their organization."""

    organization = models.ForeignKey(Organization, models.DO_NOTHING, null=True, related_name="+")  # type: ignore[assignment]
    chain = models.CharField(max_length=80)
    position = models.PositiveIntegerField()
    code = models.CharField(max_length=60)
    actor = models.CharField(max_length=80)
    subject = models.CharField(max_length=80)
    # Not signed: it repeats the content's, so that entries can be filtered by it.
    action = models.CharField(max_length=128, blank=True)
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
        indexes = [
            models.Index(fields=["organization", *name, "id"], name=f"journal_by_{''.join(name) or 'time'}")
            for name in ([], ["actor"], ["team"], ["code"], ["action"], ["subject"])
        ]

    def __str__(self) -> str:
        return f"{self.code} {self.subject}"
