"""After a restore, nobody knows what was sent since the backup. So nothing goes on until a person says so."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assembler.runs.lifecycle import ADVANCE
from assembler.runs.models import UNFINISHED, Run
from governance.gate.stops import stop
from governance.inbox.items import close_item, open_item_once, update_item
from governance.inbox.kinds import Next, Shown, inbox_kind
from governance.inbox.models import InboxItem
from governance.proposals.execution import carry_out
from governance.proposals.lifecycle import held_still, leave_unconfirmed
from governance.proposals.models import INBOX_KIND, Proposal, Status
from teamup.ground.actors import Actor
from teamup.ground.jobs.queue import bring_forward
from teamup.ground.journal.writer import record
from teamup.ground.models import Job, Organization, Role
from teamup.ground.tenancy import current_organization
from teamup.ground.web.pages import OrgRequest

RESTORE_KIND = "restore"
SHOWN_RUNS = 50


@transaction.atomic
def quarantine(backed_up_at: datetime) -> str:
    actor, organization = Actor.operator(), current_organization()
    since = f"restored from a backup of {backed_up_at:%-d %B %Y, %H:%M} UTC"
    stop(actor=actor, reason=f"It was {since}.")
    Job.objects.filter(organization=organization, status=Job.Status.RUNNING).update(
        status=Job.Status.QUEUED, due_at=timezone.now()
    )
    Run.objects.filter(status__in=UNFINISHED).update(is_held=True)
    outside = Proposal.objects.filter(destination__has_key="connector")
    doubtful = list(outside.filter(status__in=(Status.APPROVED, Status.EXECUTING)).order_by("pk"))
    for proposal in doubtful:
        leave_unconfirmed(held_still(proposal), f"TeamUp was {since}. This may have been sent after that.")
    for source, batch in dict.fromkeys((one.source, one.batch) for one in doubtful):
        carry_out(source, batch)
    warning = f"TeamUp was {since}. Check that this was not approved and sent after that."
    for key in outside.filter(status=Status.HELD).values_list("pk", flat=True):
        update_item(INBOX_KIND, key, group="", reason=warning, warning=warning)
    if held := held_runs().count():
        open_item_once(
            RESTORE_KIND,
            organization.pk,
            title="Runs are held after a restore",
            summary=f"TeamUp was {since}.",
        )
    record(actor, "organization.restored", organization, backed_up_at=backed_up_at.isoformat())
    Organization.objects.filter(pk=organization.pk, suspension=Organization.Suspension.RESTORE).update(
        suspension=""
    )
    return f"unconfirmed effects: {len(doubtful):,}; held runs: {held:,}"


def held_runs() -> QuerySet[Run]:
    return Run.objects.filter(status__in=UNFINISHED, is_held=True)


@transaction.atomic
def release_runs(*, actor: Actor, run: Run | None = None) -> None:
    """Lets one held run go on, or all of them."""
    actor.require(Role.ADMIN)
    organization = current_organization()
    if count := (held_runs().filter(pk=run.pk) if run else held_runs()).update(is_held=False):
        bring_forward(ADVANCE, **({"run_id": str(run.pk)} if run else {}))
        record(actor, "run.released", run or organization, runs=count)
    if not held_runs().exists():
        close_item(RESTORE_KIND, organization.pk, outcome="released", by=actor.name)


@inbox_kind(RESTORE_KIND)
def restore_detail(request: OrgRequest, item: InboxItem) -> Shown:
    if request.method == "POST":
        release_runs(actor=request.actor)
        return Next()
    shown = held_runs().select_related("work_item__team").order_by("pk")[:SHOWN_RUNS]
    return {"runs": shown, "count": held_runs().count()}
