from django.db import models

from teamup.board.models import WorkItem
from teamup.ground.models import TenantModel, VerbatimJSONField
from teamup.teams.models import Seat, Team


class Conversation(TenantModel):
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    seat = models.ForeignKey(Seat, models.SET_NULL, null=True, related_name="+")
    work_item = models.ForeignKey(WorkItem, models.SET_NULL, null=True, related_name="+")
    revision = models.PositiveIntegerField(default=0, help_text="Rises with every append.")
    length = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["work_item", "seat"], name="one_conversation_per_card_and_seat")
        ]


class Setup(TenantModel):
    """The instructions and tools that a run's turns are made with. Never changed."""

    instructions = models.TextField()
    tools = VerbatimJSONField()


class Turn(TenantModel):
    """One reply of a model, and how it was asked for."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns")
    setup = models.ForeignKey(Setup, models.CASCADE, related_name="+")
    model = models.CharField(max_length=200)
    tool_choice = models.CharField(max_length=10)
    input_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)
    cached_tokens = models.PositiveIntegerField(null=True)
    latency_ms = models.PositiveIntegerField()


class Item(TenantModel):
    """Appended and never changed. docs/architecture.md lists each kind's data."""

    class Kind(models.TextChoices):
        MESSAGE = "message"
        CALL = "call"
        RESULT = "result"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="items", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    data = VerbatimJSONField()
    turn = models.ForeignKey(
        Turn, models.CASCADE, null=True, related_name="+", help_text="Set on a model's items."
    )
    run_id = models.UUIDField(null=True, db_index=True)

    class Meta:
        verbose_name = "conversation item"
        constraints = [models.UniqueConstraint(fields=["conversation", "number"], name="item_number_once")]

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"
