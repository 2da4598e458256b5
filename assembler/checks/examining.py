"""The job that checks a proposal, after its lookups and before the gate judges it."""

from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from assembler.budgets.ledger import Spender
from assembler.budgets.metering import metered_call
from assembler.checks.asking import failure, finding_in, material_for, request_for
from assembler.checks.models import MAX_ROUNDS, Check
from assembler.providers.failures import ProviderFailure
from assembler.providers.tokens import count_tokens
from assembler.runs.models import Run, with_source
from governance.gate.evidence import CheckFinding, CheckOutcome
from governance.gate.models import Effect
from governance.lookups.examining import LOOKUP_CHANGED, show_reviewers
from governance.proposals.admission import hold_again
from governance.proposals.examiners import NoLongerOurs, examining, waits_for_stop
from governance.proposals.execution import carry_out
from governance.proposals.judging import present_verdict
from governance.proposals.lifecycle import journal
from governance.proposals.models import MAX_NOTE_LENGTH, NOT_STARTED, Proposal, Status
from governance.proposals.source import Source, lock_proposal
from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.db.unit_of_work import update_later
from teamup.ground.errors import Conflict
from teamup.ground.jobs.runner import Lease
from teamup.ground.rows import transition_later
from teamup.ground.text import shorten

CHECK = "checks.check"
SECONDS = 120
# A record with a clock in it differs each time, and a slow check would never catch up with it.
MAX_TIMES_CHECKED = 4


@prepared
def _checks_over(seat_id: UUID, action_name: str) -> QuerySet[Check]:
    own = Check.objects.filter(Q(seat=seat_id) | Q(seat=None), Q(action=action_name) | Q(action=""))
    return own.select_related("model_connection")


class CheckExaminer:
    job_kind = CHECK

    def examined_actions(self) -> Iterable[tuple[UUID | None, str]]:
        return Check.objects.values_list("seat", "action")

    def is_due(self, source: Source, proposal: Proposal) -> bool:
        """Once, and again when its lookups change. What the gate denies anyway is not worth a call."""
        evidence = proposal.current_evidence
        is_new = proposal.status == Status.CHECKING and not evidence.findings
        return (
            (is_new or evidence.has_changed_since_check)
            and not proposal.origin.is_written_by_person
            and bool(_checks_of(proposal))
            and present_verdict(proposal, source, not_knowing="check").effect != Effect.DENY
        )


def check_proposal(lease: Lease, *, proposal_id: str) -> None:
    if stale := Proposal.objects.filter(pk=proposal_id, job_id=lease.job_id).first():
        with suppress(NoLongerOurs):
            _check(lease, stale)


def give_up(*, proposal_id: str) -> None:
    with lock_proposal(Proposal.objects.get(pk=proposal_id)) as (source, proposal):
        if proposal.status in NOT_STARTED and proposal.job_id:
            why = "TeamUp hit an error. The operator's log has the cause."
            _take_in(source, proposal, {check: failure(check, why) for check in _checks_of(proposal)})


def _checks_of(proposal: Proposal) -> list[Check]:
    return _checks_over.all(proposal.seat_id, proposal.action) if proposal.seat_id else []


def _check(lease: Lease, stale: Proposal) -> None:
    with examining(lease, stale) as (source, proposal):
        if waits_for_stop(lease, proposal):
            return
        action = source.action(proposal.action)
    findings = {}
    if proposal.evidence.times_checked >= MAX_TIMES_CHECKED:
        findings = {
            check: failure(check, "What is looked up keeps changing.") for check in _checks_of(proposal)
        }
    elif action:
        run = Run.objects.filter(with_source(proposal.source)).first()
        material = material_for(proposal, action, run)
        findings = {check: _ask(check, material, _spender(proposal, run)) for check in _checks_of(proposal)}
    with examining(lease, stale) as (source, proposal):
        _take_in(source, proposal, findings)


def _ask(check: Check, material: str, spender: Spender) -> CheckFinding:
    connection = check.model_connection
    if connection is None:
        return failure(check, "Its model connection was deleted.")
    request = request_for(check, material)
    if (
        count_tokens(request.instructions + material)
        > connection.context_tokens - connection.max_output_tokens
    ):
        # It is never cut, since the fault could be in what was left out.
        return failure(check, "This is too long for its model's context.")
    try:
        reply, _ = metered_call(spender, connection, request, seconds=SECONDS)
    except (ProviderFailure, Conflict) as error:
        return failure(check, error.message)
    return finding_in(check, reply)


def _spender(proposal: Proposal, run: Run | None) -> Spender:
    """It spends from the same budgets as the run that it checks."""
    above = list(run.lineage())[1:] if run else []
    parents = tuple(key for parent in above for key in (parent.team_id, parent.seat_id))
    return Spender(f"check:{proposal.pk}", proposal.team, proposal.seat, parents)


def _take_in(source: Source, proposal: Proposal, findings: dict[Check, CheckFinding]) -> None:
    for check, finding in findings.items():
        if finding["outcome"] == CheckOutcome.SENT_BACK and not _may_send_back(check, proposal):
            finding["outcome"] = CheckOutcome.FLAGGED.value
        journal(Actor.system(), "check.made", proposal, name=check.name, outcome=finding["outcome"])
    before = proposal.evidence
    evidence = before.replace(
        findings=list(findings.values()),
        checked_fingerprint=proposal.fingerprint,
        checked_lookups_hash=before.lookups_hash,
        times_checked=before.times_checked + 1,
    )
    update_later(proposal, evidence=evidence, check_outcome=evidence.check_outcome, job_id=None)
    has_new_doubt = evidence.check_outcome not in (before.check_outcome, CheckOutcome.PASSED, "")
    if evidence.check_outcome == CheckOutcome.SENT_BACK:
        _send_back(proposal)
    elif proposal.status == Status.HELD:
        show_reviewers(source, proposal, before)
    elif proposal.status == Status.APPROVED and proposal.decided_by and has_new_doubt:
        verdict = present_verdict(proposal, source)
        hold_again(source, proposal, verdict, f"{LOOKUP_CHANGED} {verdict.reason}", approvals=[])
    carry_out(source, proposal.batch)


def _may_send_back(check: Check, proposal: Proposal) -> bool:
    """Its words go to the agent, and may quote any record that it was shown."""
    evidence = proposal.evidence
    reads = {evidence.requests[name]["using"] for name in evidence.lookups}
    could_read_them = proposal.seat is not None and reads <= set(proposal.seat.actions)
    return could_read_them and proposal.status == Status.CHECKING and _rounds_so_far(proposal) < check.rounds


def _rounds_so_far(proposal: Proposal) -> int:
    """Back to the last time that a person sent this work back, or to its first version."""
    rounds = 0
    while rounds < MAX_ROUNDS and proposal.revises and proposal.revises.was_sent_back_by_check:
        rounds += 1
        proposal = proposal.revises
    return rounds


def _send_back(proposal: Proposal) -> None:
    """It is no review, so it has no decision and no reviewer, and teaches no lesson."""
    evidence = proposal.evidence
    sent_back = [one for one in evidence.findings if one["outcome"] == CheckOutcome.SENT_BACK]
    transition_later(
        proposal,
        Status.SENT_BACK,
        note=shorten(" ".join(reason for one in sent_back for reason in one["reasons"]), MAX_NOTE_LENGTH),
        reason="A check sent this back before the gate judged it.",
        brought_outside_text=bool(evidence.lookups) or bool(proposal.card and proposal.card.has_outside_text),
        settled_at=timezone.now(),
    )
    journal(Actor.system(), "proposal.sent_back", proposal)
