"""Cards as a list: a team's, and one person's own."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from teamup.board import bulk, queries
from teamup.board.forms import CardFilters
from teamup.board.models import Stage, WorkItem, by_priority
from teamup.ground.errors import Invalid
from teamup.ground.ids import parse_id
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view
from teamup.teams.access import visible_teams

ROWS = 100


@member_view()
def card_list(request: OrgRequest, team_id: UUID) -> HttpResponseBase:
    team = find(visible_teams(request.actor), team_id)
    cards = queries.filtered(
        queries.visible_work_items(request.actor).filter(team=team), request.actor, request.GET
    )
    if "csv" in request.GET:
        return bulk.export_cards(request, cards)
    return _listed(
        request,
        cards,
        team=team,
        filters=CardFilters(request.GET, team=team),
        seats=team.seats.order_by("name"),
    )


@member_view()
def my_work(request: OrgRequest) -> HttpResponse:
    cards = queries.filtered(queries.visible_work_items(request.actor), request.actor, {"assignee": "me"})
    return _listed(request, cards.exclude(column__stage=Stage.DONE))


@member_view(Role.MEMBER, post_only=True)
def cards_assign(request: OrgRequest, team_id: UUID) -> HttpResponse:
    """Shows the count and the cost first. The confirmation names exactly the cards that were counted."""
    team, asked = find(visible_teams(request.actor), team_id), request.POST
    cards = queries.visible_work_items(request.actor).filter(team=team)
    seat = find(team.seats.all(), asked["seat"]) if asked.get("seat") else None
    if "all" in asked:
        cards = queries.filtered(cards, request.actor, request.GET).exclude(column__stage=Stage.DONE)
    else:
        cards = cards.filter(
            pk__in=list(filter(None, map(parse_id, " ".join(asked.getlist("card")).split())))
        )
    if "confirm" in asked:
        count = bulk.assign_many(actor=request.actor, cards=cards, seat=seat)
        messages.success(
            request, f"{count:,} card{pluralize(count)} {pluralize(count, 'is,are')} being handed out."
        )
        return redirect(org_url("board", team.pk))
    keys = list(cards.values_list("pk", flat=True))
    if not keys:
        raise Invalid("Tick at least one card.")
    return page(
        request,
        "board/assign.html",
        team=team,
        seat=seat,
        keys=keys,
        cards=cards,
        shown=cards.order_by(by_priority(), "number")[:8],
    )


def _listed(request: OrgRequest, cards: QuerySet[WorkItem], **context: Any) -> HttpResponse:
    ordered = cards.defer("description").order_by(by_priority(), F("due_on").asc(nulls_last=True), "pk")
    paginator = Paginator(ordered, ROWS)
    return page(
        request,
        "board/list.html",
        cards=paginator.get_page(request.GET.get("page")),
        total=paginator.count,
        **context,
    )
