"""Each Monday, admins get the week's figures and the open offers."""

from calendar import MONDAY
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from governance.gate.rules import lock_policy
from governance.inbox.delivery import Mail
from governance.inbox.items import waiting_for
from governance.inbox.models import Notification, Occasion, Preference
from governance.inbox.notifying import queue
from governance.insights.drafts import DRAFT_KIND
from governance.insights.figures import Selection
from governance.insights.tags import span
from governance.insights.trends import load_in_words, reviewers_time, seats_in_words, weeks_of
from governance.proposals.models import Proposal
from teamup.ground.actors import Actor
from teamup.ground.ids import first_id_at
from teamup.ground.models import Organization, Role
from teamup.ground.tenancy import tenant_scope
from teamup.ground.web.links import org_url, public_link
from teamup.members.models import Membership

# In UTC.
FIRST_HOUR = 7
MAX_LISTED = 20


def queue_weekly_mails() -> None:
    """Every worker does this each hour."""
    now = timezone.now()
    if not settings.TEAMUP_SENDS_MAIL or now.weekday() != MONDAY or now.hour < FIRST_HOUR:
        return
    active = Proposal.objects.filter(pk__gte=first_id_at(now - timedelta(days=7))).values("organization")
    for organization in Organization.objects.filter(pk__in=active, suspension=""):
        with tenant_scope(organization), transaction.atomic():
            lock_policy()
            told = Notification.objects.filter(news=Occasion.WEEKLY, created_at__gt=now - timedelta(days=2))
            unwilling = Preference.objects.filter(mail=Preference.Mail.OFF)
            admins = Membership.objects.filter(role__in=(Role.ADMIN, Role.OWNER), user__is_active=True)
            for member in admins.exclude(pk__in=told.values("member")).exclude(
                pk__in=unwilling.values("member")
            ):
                queue(Notification(member=member, news=Occasion.WEEKLY))


def weekly_mail(actor: Actor) -> Mail | None:
    selection = Selection(actor, days=7)
    before, week = weeks_of(selection)[-2:]
    if not (actor.is_admin and week.load.actions):
        return None
    parts = [f"In the last seven days, your agents {load_in_words(week.load, before.load)}"]
    if spent := reviewers_time(selection):
        parts.append(f"Reviewing took about {span(spent)}.")
    parts.append("\n".join(seats_in_words(selection)[:MAX_LISTED]))
    offers = waiting_for(actor).filter(kind=DRAFT_KIND).order_by("pk")[:MAX_LISTED]
    parts += [f"{item.title}\n{item.summary}\n{public_link(item.get_absolute_url())}" for item in offers]
    parts.append(f"All the figures: {public_link(org_url('insights'))}")
    return Mail(f"This week: {week.load.per_hundred} reviews per 100 actions", parts)
