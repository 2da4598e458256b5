"""What lessons bring to the inbox: two that may disagree."""

from governance.inbox.kinds import Next, Shown
from governance.inbox.models import InboxItem
from governance.lessons.conflicts import settle_conflict
from teamup.ground.web.pages import OrgRequest
from teamup.memory.models import Memory
from teamup.teams.access import reviews_for


def conflict_detail(request: OrgRequest, item: InboxItem) -> Shown:
    lesson = Memory.objects.select_related("rival").filter(pk=item.subject_id).first()
    if lesson and request.method == "POST":
        settle_conflict(actor=request.actor, lesson=lesson, keep=request.POST.get("keep", ""))
        return Next()
    return {
        "lesson": lesson,
        "may_decide": item.is_open and lesson and reviews_for(request.actor, lesson.team_id),
    }
