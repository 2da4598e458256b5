"""What a reviewer decides by, beside the proposal itself: its lookups, its totals, its turn and its run so far."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.actions.formats import format_of, name_in_words, shown_value
from governance.actions.registry import Action, Risk, find_action
from governance.gate.cases import Share
from governance.gate.clauses import without_conversion
from governance.gate.conditions import ConditionFailed
from governance.gate.field_paths import as_path
from governance.gate.models import Rule
from governance.gate.shortfalls import key_in_words, period_in_words
from governance.gate.totals import Tally, is_counted_by, tallies_of
from governance.proposals.headlines import headline_of
from governance.proposals.judging import present_case, rules_about
from governance.proposals.models import Proposal, Status
from governance.proposals.readable import ShownField, readable
from governance.proposals.turns import Upset, upsets_before
from teamup.ground.db.prepared import prepared

# A turn has at most 100 calls, so this is all of it.
MAX_OTHERS = 120
MAX_EARLIER_SHOWN = 15
# More than this are not read on one page.
MAX_TOGETHER = 20
# A record with no more fields than this is shown whole.
SHOWN_WHOLE = 8


@dataclass(frozen=True)
class ShownLookup:
    title: str
    problem: str
    # The fields that rules read.
    used: list[ShownField]
    others: list[ShownField]

    @property
    def is_folded(self) -> bool:
        return bool(self.used) and len(self.used) + len(self.others) > SHOWN_WHOLE


@dataclass(frozen=True)
class ShownTotal:
    rule: Rule
    # Such as "$160.00 of $200.00 today".
    words: str
    with_this: str
    is_passed: bool
    share: Share


@dataclass(frozen=True)
class ShownStep:
    proposal: Proposal
    action: Action | None
    headline: str
    lookups: list[ShownLookup]


@dataclass(frozen=True)
class Neighbours:
    """The other proposals of a run, or of an outside agent on the same card."""

    # Its own turn, in order. Empty if it is the only call.
    steps: list[Proposal]
    upsets: list[Upset]
    earlier: list[Proposal]

    @property
    def held_steps(self) -> list[Proposal]:
        """Those that can be approved together. Empty if there is no such choice."""
        held = [one for one in self.steps if one.status == Status.HELD]
        is_destructive = any(one.risk == Risk.DESTRUCTIVE for one in held)
        return held if 1 < len(held) <= MAX_TOGETHER and not is_destructive else []


def shown_lookups(proposal: Proposal, action: Action | None, rules: list[Rule]) -> list[ShownLookup]:
    evidence = proposal.evidence
    read_paths = [("lookups", *path) for rule in rules for path in rule.lookup_paths if len(path) > 1]
    shown = []
    for name in evidence.requests:
        fields = readable(evidence.lookups.get(name, {}), action.formats if action else {}, ("lookups", name))
        used = [one for one in fields if any(_overlap(one.path, path) for path in read_paths)]
        others = [one for one in fields if one not in used]
        shown.append(ShownLookup(name_in_words(name), evidence.problems.get(name, ""), used, others))
    return shown


def shown_totals(
    proposal: Proposal, action: Action | None, rules: list[Rule], after: Sequence[ShownTotal] = ()
) -> list[ShownTotal]:
    """As they stand now, for one that is held. `after` has those of others that would be approved with it."""
    if action is None or proposal.seat is None or proposal.status != Status.HELD:
        return []
    case = present_case(proposal, action)
    shown = []
    for rule in rules:
        if rule.totals and not rule.counting_job_id and is_counted_by(rule, case, proposal.risk):
            with suppress(ConditionFailed):
                shown += [
                    _shown_total(
                        replace(tally, counted=tally.counted + _added_by(after, tally.share)), action
                    )
                    for tally in tallies_of(rule, case, proposal.risk)
                ]
    return shown


def shown_steps(steps: list[Proposal], *, with_lookups: bool) -> list[ShownStep]:
    actions = {name: find_action(name) for name in {step.action for step in steps}}
    examined = {step.action: step for step in steps if with_lookups and step.evidence.requests}
    rules = {name: rules_about(step) for name, step in examined.items()}
    return [
        ShownStep(
            step,
            actions[step.action],
            headline_of(step, actions[step.action], with_lookups=with_lookups).text,
            shown_lookups(step, actions[step.action], rules[step.action]) if step.action in rules else [],
        )
        for step in steps
    ]


def neighbours_of(proposal: Proposal) -> Neighbours:
    is_of_run = proposal.source.startswith("run:")
    if not (is_of_run or proposal.work_item_id):
        return Neighbours([], [], [])
    others = _of_source.all(
        proposal.source, None if is_of_run else proposal.work_item_id, proposal.batch, proposal.pk
    )
    steps = [one for one in reversed(others) if one.batch == proposal.batch]
    earlier = [one for one in others if one.batch != proposal.batch][:MAX_EARLIER_SHOWN]
    return Neighbours(steps if len(steps) > 1 else [], upsets_before(proposal, steps), earlier[::-1])


@prepared
def _of_source(source: str, card_id: UUID | None, batch: str, proposal_id: UUID) -> QuerySet[Proposal]:
    """Newest used: its own turn, and what came before."""
    own = Proposal.objects.filter(Q(batch=batch) | Q(pk__lt=proposal_id), source=source)
    return (own.filter(work_item=card_id) if card_id else own).defer("result").order_by("-pk")[:MAX_OTHERS]


def _overlap(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return one[: len(other)] == other[: len(one)]


def _added_by(others: Sequence[ShownTotal], share: Share) -> Decimal:
    place = (share.rule, share.total, share.bucket)
    shares = (other.share for other in others)
    return sum((one.amount for one in shares if (one.rule, one.total, one.bucket) == place), Decimal(0))


def _shown_total(tally: Tally, action: Action) -> ShownTotal:
    total = tally.share.total
    format_name = format_of(as_path(without_conversion(total.sum)), action.formats)
    words = f"{shown_value(tally.counted, format_name)} of {shown_value(tally.most, format_name)}"
    if total.seconds:
        words += " today" if total.seconds == 86_400 else f" in the last {period_in_words(total.seconds)}"
    if total.per:
        words += f" for this {key_in_words(total.per)}"
    with_this = shown_value(tally.counted + tally.share.amount, format_name)
    return ShownTotal(tally.share.rule, words, with_this, tally.is_passed, tally.share)
