from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.inbox import channels
from governance.inbox.models import Channel, Preference
from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.outbound.addresses import checked_url
from teamup.ground.rows import find, locked
from teamup.ground.web.edits import EditForm
from teamup.ground.web.endpoint_form import EndpointForm, secret_field
from teamup.ground.web.forms import DescribedRadios, RowChoice, posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.ground.web.shown_once import keep_to_show_once, take_shown_once
from teamup.members.access import member_view
from teamup.teams.access import visible_teams


class PreferenceForm(EditForm):
    mail = forms.ChoiceField(
        label="E-mail me about what waits for me", choices=Preference.Mail.choices, widget=DescribedRadios
    )
    digest_hour = forms.TypedChoiceField(
        label="Hour of the daily digest",
        coerce=int,
        choices=[(hour, f"{hour:02}:00 UTC") for hour in range(24)],
    )

    def lock_row(self) -> Preference:
        # The member's row, because theirs is not stored until they first save it.
        member = locked(self.row.member)
        return Preference.objects.filter(member=member).first() or self.row


class ChannelForm(EndpointForm):
    kind = forms.ChoiceField(choices=Channel.Kind.choices)
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "#reviews"}))
    url = secret_field("URL", help_text="For Slack, an incoming webhook. Stored encrypted.")
    team = RowChoice(label="Tell it about", required=False, empty_label="Everything")

    def __init__(self, data: Any, *, actor: Actor) -> None:
        super().__init__(data, actor=actor)
        self.fields["team"].queryset = visible_teams(actor).order_by("name")  # type: ignore[attr-defined]

    def clean(self) -> None:
        self.keep_secret("url")
        if "url" not in self.errors:
            with refusals_shown_on(self):
                self.check_address("url", checked_url(self.cleaned_data.get("url", "")))


@member_view()
def notifications(request: OrgRequest) -> HttpResponse:
    form = PreferenceForm(posted(request), row=channels.preference_of(request.actor))
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            if form.changes:
                channels.set_preference(actor=request.actor, **form.changes)
            messages.success(request, "Saved.")
            return redirect(request.path)
    shown: dict[str, Any] = {}
    if request.actor.is_admin:
        shown["made"] = take_shown_once(request)
        shown["channels"] = channels.visible_channels(request.actor).order_by("name")
        shown["undelivered"] = (
            channels.visible_notifications(request.actor).exclude(error="").order_by("-pk")[:50]
        )
    return page(request, "inbox/notifications.html", form=form, **shown)


@member_view(Role.ADMIN)
def channel_new(request: OrgRequest) -> HttpResponse:
    form = ChannelForm(posted(request), actor=request.actor)
    if form.is_valid():
        with refusals_shown_on(form):
            with form.saving():
                made = channels.add_channel(actor=request.actor, **form.entered)
            if made.secret:
                keep_to_show_once(request, org_url("notifications"), name=made.name, secret=made.secret)
            return redirect(org_url("notifications"))
    return page(request, "inbox/channel.html", form=form)


@member_view(Role.ADMIN, post_only=True)
def channel_change(request: OrgRequest, channel_id: UUID) -> HttpResponse:
    channel = find(channels.visible_channels(request.actor), channel_id)
    if "delete" in request.POST:
        channels.delete_channel(actor=request.actor, channel=channel)
    else:
        channels.update_channel(actor=request.actor, channel=channel, is_enabled="enable" in request.POST)
    return redirect(org_url("notifications"))


@member_view(Role.ADMIN, post_only=True)
def notification_resend(request: OrgRequest, notification_id: UUID) -> HttpResponse:
    channels.resend(
        actor=request.actor, notification=find(channels.visible_notifications(request.actor), notification_id)
    )
    messages.success(request, "It is being sent again.")
    return redirect(org_url("notifications"))
