"""A run's state, as people read it. The board, the card, the chat and the run's page take their words from here."""

from assembler.runs.models import Refusal, Run, Status
from governance.proposals.models import Status as ProposalStatus
from governance.proposals.wording import finding_sentence
from teamup.ground.web.labels import Label

# What `run_label` reads, for a list that loads nothing else.
LABEL_FIELDS = (
    *("status", "cancel_reason", "is_held", "job_id", "failed_calls", "waits_on", "model_connection"),
    *("needs_person", "error_message", "refusal", "refusal_code", "made_good_at", "doubt"),
)


def run_label(run: Run) -> Label:
    """Its detail says why a finished run did not do its work."""
    return _finished_label(run) if run.is_finished else _unfinished_label(run)


def _unfinished_label(run: Run) -> Label:
    if run.cancel_reason:
        return Label("Cancelling", "", run.cancel_reason)
    if run.is_held:
        return Label("Held after a restore", "warn")
    if run.status == Status.QUEUED:
        return Label("Queued" if run.job_id else "In line")
    if run.status == Status.RUNNING:
        return Label("Retrying the model" if run.failed_calls else "Working", "active")
    if run.waits_on:
        return Label("Waiting for a price" if run.waits_for_price else "Waiting for budget", "warn")
    return Label("Needs a person", "warn") if run.needs_person else Label("Working", "active")


def _finished_label(run: Run) -> Label:
    if run.made_good_at:
        return Label("Completed", "good", "An action failed at first, and worked when it was tried again.")
    if run.status == Status.UNCONFIRMED:
        return _unconfirmed_label(run)
    if run.status == Status.FAILED:
        return Label("Failed", "bad", run.error_message)
    if run.status == Status.CANCELLED:
        return Label("Cancelled", "", run.cancel_reason)
    if run.refusal:
        return Label("Rejected" if run.refusal_code == Refusal.REJECTED else "Not done", "bad", run.refusal)
    return Label("Completed", "good")


def _unconfirmed_label(run: Run) -> Label:
    """The run keeps its status once a person has found out, so the finding is read from its action."""
    doubt = run.doubt
    if doubt is None or doubt.status != ProposalStatus.RECONCILED:
        return Label("Outcome unknown", "warn", run.error_message)
    return Label(
        "Reconciled", "", f"It stopped until a person had checked an action. {finding_sentence(doubt)}"
    )
