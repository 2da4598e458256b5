"""A new or changed rule's totals start from what has already been let through, and not from nothing."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from governance.gate.cases import Case, Facts
from governance.gate.models import Rule
from governance.gate.rules import RuleSaved
from governance.gate.totals import shares_of
from governance.proposals.models import Proposal, TotalEntry
from governance.proposals.total_entries import IS_COUNTED, entries_for
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease
from teamup.ground.rows import apply, in_batches, lock
from teamup.teams.models import Seat

RECOUNT = "proposals.recount_totals"
COUNTED_AT_ONCE = 300
_BEARS_ON_COUNTING = ("totals", "when", "effect", "action", "team_id", "seat_id", "is_in_force")


def recount_changed_rule(event: RuleSaved) -> None:
    rule = event.rule
    before = event.before
    if not (rule.totals or (before and before.totals)):
        return
    is_same = before and all(getattr(rule, name) == getattr(before, name) for name in _BEARS_ON_COUNTING)
    if is_same and not rule.counting_job_id:
        return
    _entries_that_can_be_made_again(rule).delete()
    past = list(_past_proposals(rule)[: COUNTED_AT_ONCE + 1]) if rule.totals and rule.is_in_force else []
    if len(past) <= COUNTED_AT_ONCE:
        _save_entries(_entries(rule, past))
        apply(rule, {"counting_job_id": None})
    else:
        apply(rule, {"counting_job_id": enqueue(RECOUNT, rule_id=str(rule.pk)).pk})


def recount(lease: Lease, *, rule_id: str) -> None:
    """Until it ends, the rule holds what it would have had to count."""
    still_ours = Rule.objects.filter(pk=rule_id, counting_job_id=lease.job_id)
    rule = still_ours.first()
    for batch in in_batches(_past_proposals(rule), COUNTED_AT_ONCE) if rule else ():
        assert rule is not None
        entries = _entries(rule, batch)
        with lease.transaction():
            if not lock(still_ours).first():
                return
            _save_entries(entries)
    with lease.transaction():
        still_ours.update(counting_job_id=None)


def _entries_that_can_be_made_again(rule: Rule) -> QuerySet[TotalEntry]:
    """Not those of erased proposals, nor those that rest on evidence which retention has removed."""
    entries = TotalEntry.objects.filter(rule=rule, proposal__isnull=False)
    if rule.variables.isdisjoint(("lookups", "card", "check")):
        return entries
    return entries.alias(evidence=Cast("proposal__evidence", TextField())).exclude(evidence="{}")


def _past_proposals(rule: Rule) -> QuerySet[Proposal]:
    scope = {"seat": rule.seat_id, "team": rule.team_id, "action": rule.action}
    past = Proposal.objects.filter(IS_COUNTED, **{name: value for name, value in scope.items() if value})
    periods = [total.seconds or 0 for total in rule.each_total]
    if all(periods):
        since = timezone.now() - timedelta(seconds=max(periods))
        past = past.filter(Q(settled_at=None) | Q(settled_at__gt=since))
    return past.select_related("seat__team", "team").defer("result", "original_arguments")


def _entries(rule: Rule, proposals: Iterable[Proposal]) -> list[TotalEntry]:
    entries = []
    for one in proposals:
        seat = one.seat or Seat(team=one.team, name=one.seat_name)
        facts = Facts(one.current_evidence, one.created_at)
        case = Case(one.action, one.risk, one.is_outside, seat, one.origin, one.arguments, facts)
        entries += entries_for(one, shares_of(rule, case, one.risk), one.settled_at or timezone.now())
    return entries


def _save_entries(entries: list[TotalEntry]) -> None:
    # One that started meanwhile has entered itself.
    TotalEntry.objects.bulk_create(entries, ignore_conflicts=True)
