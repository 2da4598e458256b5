"""An organization's first page, and the sample company's own."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from assembler.agents.models import Agent
from assembler.providers.models import ModelConnection
from assembler.runs.models import Run
from assembler.sample import company
from assembler.sample.models import SampleCompany
from assembler.sample.tags import banner_context, sample_company
from assembler.sample.tour import lesson_step, send_last_request
from governance.inbox.items import waiting_for
from teamup.ground.db.prepared import prepared
from teamup.ground.errors import Missing
from teamup.ground.models import Role
from teamup.ground.rows import apply
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view
from teamup.teams.tags import teams_by_name


@prepared
def _runs() -> QuerySet[Run]:
    return Run.objects.all()


@member_view()
def organization(request: OrgRequest) -> HttpResponse:
    sample = sample_company.first()
    team = teams_by_name.first(request.actor)
    if sample and not sample.ready_at:
        return page(
            request,
            "sample/building.html",
            stages=[name for name, _ in company.STAGES],
            done=sample.stages_done,
        )
    if request.actor.is_admin and ("start" in request.GET or not _runs.exists()):
        agent = Agent.objects.select_related("seat").first()
        return page(
            request,
            "sample/welcome.html",
            has_model=ModelConnection.objects.exists(),
            first_team=team,
            agent=agent,
        )
    has_reviews = request.actor.is_admin or waiting_for(request.actor).exists()
    destination = org_url("board", team.pk) if team and not has_reviews else org_url("inbox")
    return (
        HttpResponse(headers={"HX-Redirect": destination})
        if "HX-Request" in request.headers
        else redirect(destination)
    )


@member_view(Role.ADMIN, post_only=True)
def sample_open(request: OrgRequest) -> HttpResponse:
    return redirect(reverse("organization", args=[company.open_sample(actor=request.actor).slug]))


@member_view(Role.OWNER, post_only=True)
def sample_reset(request: OrgRequest) -> HttpResponse:
    return redirect(reverse("organization", args=[company.reset_sample(actor=request.actor).slug]))


@member_view(Role.OWNER, post_only=True)
def sample_delete(request: OrgRequest) -> HttpResponse:
    company.delete_sample(actor=request.actor)
    messages.success(request, "The sample company is deleted.")
    return redirect("home")


@member_view()
def sample_tour(request: OrgRequest) -> HttpResponse:
    """The banner, which asks for itself while something is under way."""
    if "HX-Request" not in request.headers:
        return redirect(org_url("inbox"))
    return page(request, "sample/banner.html", **banner_context(_open_sample()))


@member_view(Role.MEMBER, post_only=True)
def sample_see_lesson(request: OrgRequest) -> HttpResponse:
    sample = _open_sample()
    run = lesson_step(sample).run
    apply(sample, {"saw_lesson_used": sample.saw_lesson_used or run is not None})
    return redirect(run or org_url("runs"))


@member_view(Role.MEMBER, post_only=True)
def sample_ask_for_refund(request: OrgRequest) -> HttpResponse:
    return redirect(send_last_request(actor=request.actor, sample=_open_sample()))


def _open_sample() -> SampleCompany:
    sample = sample_company.first()
    if sample is None or not sample.ready_at:
        raise Missing
    return sample
