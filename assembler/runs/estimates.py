"""What handing many cards to agents is likely to cost."""

from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Avg, Count, Q, QuerySet
from django.db.models.functions import Length

from assembler.agents.models import Agent, PipelineStep
from assembler.budgets.prices import cost_of
from assembler.providers.exchange import Usage
from assembler.runs.models import Run, Status
from teamup.board.models import WorkItem
from teamup.teams.models import Seat

PAST_RUNS = 50
# For a seat with no past: two calls, each with the prompt and a page of answer.
GUESSED_CALLS, GUESSED_PROMPT_TOKENS, GUESSED_OUTPUT_TOKENS = 2, 2000, 600


@dataclass
class Estimate:
    runs: int = 0
    tokens: int = 0
    # None if a model has no known price.
    usd: Decimal | None = Decimal(0)
    is_from_past_runs: bool = True


def estimate(cards: QuerySet[WorkItem], seat: Seat | None) -> Estimate:
    """Without a seat, each card goes to its own."""
    total = Estimate()
    for row in cards.order_by().values("seat").annotate(count=Count("pk"), length=Avg(Length("description"))):
        taker = seat.pk if seat else row["seat"]
        steps = PipelineStep.objects.filter(Q(pipeline=taker)).values("seat")
        for agent in Agent.objects.filter(Q(seat=taker) | Q(seat__in=steps)).select_related(
            "model_connection"
        ):
            usage, is_measured = _one_run(agent, int(row["length"] or 0))
            cost = agent.model_connection and cost_of(agent.model_connection, usage)
            total.runs += row["count"]
            total.tokens += row["count"] * (usage.input_tokens + usage.output_tokens)
            total.usd = None if cost is None or total.usd is None else total.usd + row["count"] * cost
            total.is_from_past_runs &= is_measured
    return total


def _one_run(agent: Agent, card_length: int) -> tuple[Usage, bool]:
    past = Run.objects.filter(
        seat=agent.seat_id, status=Status.COMPLETED, uncounted_steps=0, work_item__isnull=False
    )
    if counts := list(past.order_by("-pk").values_list("input_tokens", "output_tokens")[:PAST_RUNS]):
        return Usage(*(sum(column) // len(counts) for column in zip(*counts, strict=True))), True
    return Usage(
        GUESSED_CALLS * (GUESSED_PROMPT_TOKENS + card_length // 3), GUESSED_CALLS * GUESSED_OUTPUT_TOKENS
    ), False
