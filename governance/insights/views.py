from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.utils.safestring import SafeString

from governance.gate.configurations import present_configuration
from governance.gate.models import ReviewPolicy
from governance.insights.earning import RECORD_FIGURES, Record, record_of, records
from governance.insights.figures import FIGURES, PERIODS, Selection
from governance.insights.replay import visible_replays
from governance.insights.tags import percent
from governance.insights.trends import reviewers_time, seats_in_words, weeks_of
from governance.proposals.models import Proposal
from skills.library.models import Skill
from teamup.ground.errors import Missing
from teamup.ground.ids import parse_id
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web import charts
from teamup.ground.web.forms import RowChoice
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import PAGE_SIZE, OrgRequest, newest_page, page
from teamup.members.access import member_view
from teamup.teams.access import visible_seats, visible_teams


class SelectionForm(forms.Form):
    days = forms.TypedChoiceField(
        label="Period",
        coerce=int,
        choices=list(PERIODS.items()),
        required=False,
        empty_value=30,  # type: ignore[arg-type]
    )
    team = RowChoice(required=False, empty_label="All teams")
    seat = RowChoice(required=False, empty_label="All seats")
    skill = forms.CharField(required=False, widget=forms.Select)
    action = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: OrgRequest) -> None:
        super().__init__({"days": "30"} | request.GET.dict())
        fields: dict[str, Any] = self.fields
        fields["team"].queryset = visible_teams(request.actor).order_by("name")
        # A seat that has been emptied still has figures, which link here.
        is_offered = ~Q(filler="") | Q(pk=parse_id(request.GET.get("seat")))
        fields["seat"].queryset = visible_seats(request.actor).filter(is_offered).order_by("name")
        fields["skill"].widget.choices = [
            ("", "All skills"),
            *((key, key) for key in Skill.objects.order_by("key").values_list("key", flat=True)),
        ]
        if not self.is_valid():
            raise Missing
        self.selection = Selection(request.actor, **self.cleaned_data)

    def link(self, route: str, **more: Any) -> str:
        asked = {name: self.data[name] for name in self.fields if self.data.get(name)}
        return f"{org_url(route)}?{urlencode(asked | more)}"


@member_view()
def insights(request: OrgRequest) -> HttpResponse:
    form = SelectionForm(request)
    chosen = form.selection
    by_day = {row["day"]: row for row in chosen.by("day")}
    days = [chosen.first_day + timedelta(days=step) for step in range(chosen.days)]

    def over_time(
        measure: str, title: str, figure: str, *, is_share: bool = True, top: float = 0
    ) -> SafeString:
        values = [by_day.get(day, {}).get(measure) for day in days]
        bars = [
            charts.Bar(
                f"{day:%-d %b}",
                value if is_share else value or None,
                percent(value) if is_share else f"{value or 0:,}",
                form.link("insight_proposals", figure=figure, day=day),
            )
            for day, value in zip(days, values, strict=True)
        ]
        return charts.columns(bars, title=title, top=top, top_text=percent(top) if top else "")

    seats = visible_seats(request.actor).filter(
        **{name: value.pk for name, value in (("team", chosen.team), ("pk", chosen.seat)) if value}
    )
    return page(
        request,
        "insights/insights.html",
        form=form,
        selection=chosen,
        **_trends(chosen),
        totals=chosen.totals(),
        behind=form.link("insight_proposals"),
        over_time={
            "Approved untouched": over_time(
                "untouched_rate", "Approved untouched, by day", "untouched", top=1
            ),
            "Edit distance": over_time("distance", "Edit distance, by day", "edited"),
            "Reviews": over_time("reviewed", "Reviews, by day", "reviewed", is_share=False),
            "Reviews saved by rules": over_time("saved", "Reviews saved, by day", "saved", is_share=False),
        },
        tables={
            "Seat": [
                _table_row(form, row["seat__name"], row, seat=row["seat"])
                for row in chosen.by("seat__name", "seat")
                if row["seat"] and row["reviewed"]
            ],
            "Skill": [
                _table_row(form, row["skill"], row, skill=row["skill"])
                for row in chosen.by("skill")
                if row["skill"] and row["reviewed"]
            ],
        },
        records=[(record, _record_link(record)) for record in records(seats)],
        policy=ReviewPolicy.current(),
    )


def _trends(selection: Selection) -> dict[str, Any]:
    weeks = weeks_of(selection)
    reviews = []
    wrong = []
    for week in weeks:
        label = f"Week of {week.first_day:%-d %b}"
        load = week.load
        reviews.append(charts.Bar(label, load.per_hundred, f"{load.per_hundred}"))
        wrong.append(charts.Bar(label, load.share_found_wrong, percent(load.share_found_wrong)))
    # On a scale of 100%, a worrying 3% could not be told from none.
    most_wrong = max(0.1, *(week.load.share_found_wrong or 0 for week in weeks))
    return {
        "has_weeks": any(week.load.actions for week in weeks),
        "has_spot_checks": any(week.load.spot_checks for week in weeks),
        "this_week": weeks[-1].load,
        "last_week": weeks[-2].load,
        "reviews_by_week": charts.columns(
            reviews, title="Reviews per 100 actions, by week", top=100, top_text="100"
        ),
        "wrong_by_week": charts.columns(
            wrong, title="Spot checks found wrong, by week", top=most_wrong, top_text=percent(most_wrong)
        ),
        "reviewers_time": reviewers_time(selection),
        "seats_in_words": seats_in_words(selection),
    }


def _table_row(form: SelectionForm, name: str, counts: dict[str, Any], **narrowed: Any) -> dict[str, Any]:
    links = {"url": form.link("insights", **narrowed), "behind": form.link("insight_proposals", **narrowed)}
    return counts | links | {"name": name}


def _record_link(record: Record) -> str:
    query = urlencode({"record": "on", "seat": record.seat.pk, "action": record.action})
    return f"{org_url('insight_proposals')}?{query}"


@member_view()
def insight_proposals(request: OrgRequest) -> HttpResponse:
    figure = request.GET["figure"] if request.GET.get("figure") in FIGURES else "reviewed"
    selection = SelectionForm(request).selection
    title = FIGURES[figure].title
    if "record" in request.GET:
        proposals = _behind_record(selection, figure)
        title = "Turned down" if figure == "turned_down" else title
    elif day := _asked_day(request):
        proposals = selection.behind(figure, day)
        title = f"{title}, {day:%-d %B}"
    else:
        proposals = selection.behind(figure)
    found, older = newest_page(
        request,
        proposals.select_related("work_item__team").defer("arguments", "result", "original_arguments"),
    )
    return page(request, "insights/proposals.html", title=title, proposals=found, older=older)


def _behind_record(selection: Selection, figure: str) -> QuerySet[Proposal]:
    """A record has no period: it is the latest decisions under the seat's present configuration."""
    configuration = present_configuration(selection.seat) if selection.seat else None
    if selection.seat is None or configuration is None or figure not in RECORD_FIGURES:
        raise Missing
    return record_of(selection.seat, selection.action, configuration).behind(figure)


def _asked_day(request: OrgRequest) -> date | None:
    try:
        return date.fromisoformat(request.GET.get("day", ""))
    except ValueError:
        return None


@member_view(Role.ADMIN)
def replay(request: OrgRequest, replay_id: UUID) -> HttpResponse:
    found = find(visible_replays(request.actor), replay_id)
    if request.htmx:
        return page(request, "insights/replay.html", replay=found)
    before = request.GET.get("before", "g")
    keys = [key for key in reversed(found.regrets) if key < before][: PAGE_SIZE + 1]
    proposals, older = newest_page(
        request, Proposal.objects.filter(pk__in=keys).select_related("work_item__team")
    )
    return page(
        request,
        "insights/proposals.html",
        title="Corrected, and would have gone out",
        proposals=proposals,
        older=older,
    )
