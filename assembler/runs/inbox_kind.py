"""A card that agents keep handing on, as an inbox item."""

from assembler.runs.changes import dismiss_hop_limit, retry_run
from assembler.runs.models import Run
from governance.inbox.kinds import Next, Shown
from governance.inbox.models import InboxItem
from teamup.ground.web.pages import OrgRequest


def hop_limit_detail(request: OrgRequest, item: InboxItem) -> Shown:
    run = Run.objects.get(pk=item.subject_id)
    if request.method == "POST":
        (retry_run if "go_on" in request.POST else dismiss_hop_limit)(actor=request.actor, run=run)
        return Next()
    chain = Run.objects.filter(
        team=run.team_id, first_cause_id=run.first_cause_id, work_item=run.work_item_id
    )
    return {"run": run, "chain": chain.select_related("work_item__team").order_by("pk")[:20]}
