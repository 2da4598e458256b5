"""A reviewer changes a held proposal's arguments."""

import copy
from dataclasses import replace
from typing import Any

from governance.actions.registry import Arguments
from governance.gate.models import Effect
from governance.gate.verdicts import Verdict
from governance.inbox.items import update_item
from governance.lookups.changes import lookups_of
from governance.lookups.examining import is_about_the_same
from governance.proposals.drafts import Draft, draft, stored_call
from governance.proposals.examiners import is_examined
from governance.proposals.headlines import headline_of
from governance.proposals.judging import present_verdict
from governance.proposals.models import INBOX_KIND, Proposal
from governance.proposals.source import Source
from teamup.ground.db.unit_of_work import update_later
from teamup.ground.errors import Conflict


def edit(source: Source, proposal: Proposal, arguments: Arguments) -> Verdict:
    """Saves the edit, once the action and the gate have both seen it. Earlier approvals were of something else."""
    action = source.action(proposal.action)
    if action is None or proposal.seat is None:
        raise Conflict("Its action or its seat no longer exists, so it can't be edited.")
    call = stored_call(proposal, proposal.seat, proposal.arguments)
    if action.is_outside and Draft(action, call).fingerprint != proposal.fingerprint:
        raise Conflict(
            "Its connector has changed since it was proposed. Approve it unedited to see how.",
            code="stale_fingerprint",
        )
    edited = draft(action, replace(call, arguments=arguments), proposal.work_item)
    original = proposal.arguments if proposal.original_arguments is None else proposal.original_arguments
    fields: dict[str, Any] = {
        "original_arguments": None if arguments == original else original,
        "arguments": arguments,
        "target": edited.call.target,
        "destination": edited.destination,
        "fingerprint": edited.fingerprint,
        "call_hash": edited.call_hash,
        # So it is looked up again before it starts.
        "evidence": proposal.evidence.replace(looked_up_at=0),
        "approvals": [],
    }
    trial = copy.copy(proposal)
    for name, value in fields.items():
        setattr(trial, name, value)
    lookups = lookups_of(action.name) if is_examined(proposal.seat, action) else []
    is_about_other_records = bool(lookups) and not is_about_the_same(trial, lookups)
    verdict = present_verdict(trial, source, not_knowing="lookups" if is_about_other_records else "")
    if verdict.effect == Effect.DENY:
        raise Conflict(f"The gate denies this. {verdict.words_for_agent}", code="denied")
    if is_about_other_records:
        # No page may show the old order beside the new one's number.
        fields["evidence"] = trial.evidence.replace(requests={}, lookups={}, problems={})
    update_later(
        proposal, **fields, risk=verdict.risk, **({"reason": verdict.reason} if verdict.demands else {})
    )
    update_item(
        INBOX_KIND,
        proposal.pk,
        **headline_of(proposal, action, with_lookups=not is_about_other_records).item_fields,
    )
    return verdict
