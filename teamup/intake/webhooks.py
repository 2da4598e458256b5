"""Signed deliveries from other systems, which make cards."""

import hmac
import json
import re
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt

from teamup.board.changes import create_work_item
from teamup.board.models import MAX_LABEL_LENGTH, MAX_LABELS, MAX_TEXT_LENGTH, MAX_TITLE_LENGTH, WorkItem
from teamup.ground.admission import admit_request
from teamup.ground.clock import organization_zone
from teamup.ground.decoding import unix_lines
from teamup.ground.errors import Invalid, Missing, Refused
from teamup.ground.models import Organization
from teamup.ground.rows import apply, locked
from teamup.ground.secrets import UnreadableSecret, decrypt
from teamup.ground.tenancy import current_organization, tenant_scope
from teamup.ground.text import one_line, scrub, shorten
from teamup.ground.web.failures import error_body
from teamup.intake.arrivals import claim_arrival, outsider
from teamup.intake.keys import is_issue_key, value_hash
from teamup.intake.models import ErasedCard, Webhook
from teamup.members.tokens import Unauthenticated

GITHUB_ISSUES = {
    "title_template": "{issue.title}",
    "description_template": "{issue.body}\n\nOpened by {issue.user.login}: {issue.html_url}",
    "key_template": "{repository.full_name}#{issue.number}",
    "labels_template": "{issue.labels.name}",
}
# Anyone who knows the address can send an unsigned delivery, so those are noted no more often than this.
UNSIGNED_NOTED_EVERY = timedelta(minutes=1)


@csrf_exempt
def webhook_delivery(request: HttpRequest, org: str, webhook_id: UUID) -> HttpResponse:
    organization = Organization.objects.filter(slug=org).first()
    try:
        with tenant_scope(organization):
            hook = (
                organization
                and Webhook.objects.select_related("team", "seat")
                .filter(pk=webhook_id, is_enabled=True)
                .first()
            )
            if not hook or request.method != "POST":
                raise Missing
            admit_request(current_organization(), str(hook.pk))
            news, card = _receive(hook, request)
    except Refused as refusal:
        return JsonResponse(
            error_body(refusal.code, refusal.message), status=refusal.status, headers=refusal.headers
        )
    return JsonResponse(
        {"outcome": news, "work_item": card and str(card.pk)}, status=201 if news == "created" else 200
    )


def _receive(hook: Webhook, request: HttpRequest) -> tuple[str, WorkItem | None]:
    try:
        delivery_id = _verified_id(hook, request)
    except UnreadableSecret:
        message = "This webhook's secret can't be read. An admin must set a new one."
        _note_unverified(hook, Webhook.Problem.UNREADABLE_SECRET, message)
        raise Unauthenticated(message) from None
    except Unauthenticated as refusal:
        message = f"{refusal.message} Check that the sender has this webhook's secret."
        _note_unverified(hook, Webhook.Problem.WRONG_SIGNATURE, message)
        raise
    try:
        is_form = request.content_type == "application/x-www-form-urlencoded" and request.body.startswith(
            b"payload="
        )
        payload = _payload(request.POST["payload"] if is_form else request.body)
        is_github_noise = hook.signing == Webhook.Signing.GITHUB and not _is_wanted_by_github(
            hook, request, payload
        )
        outcome = ("ignored", None) if is_github_noise else _make_card(hook, delivery_id, payload)
    except Invalid as refusal:
        _note_refusal(hook, Webhook.Problem.REFUSED_PAYLOAD, refusal.message)
        raise
    _note_success(hook, outcome[0])
    return outcome


def _note_unverified(hook: Webhook, problem: str, message: str) -> None:
    is_noted = hook.problem_at is not None and timezone.now() - hook.problem_at < UNSIGNED_NOTED_EVERY
    if not (hook.problem == problem and is_noted):
        _note_refusal(hook, problem, message)


def _note_refusal(hook: Webhook, problem: str, message: str) -> None:
    news = one_line(f"The last delivery was refused. {message}", 300)
    Webhook.objects.filter(pk=hook.pk).update(last_news=news, problem=problem, problem_at=timezone.now())


def _note_success(hook: Webhook, outcome: str) -> None:
    now = timezone.localtime(timezone=organization_zone())
    news = f"The last delivery, on {now:%-d %B at %H:%M %Z}: {outcome}."
    Webhook.objects.filter(pk=hook.pk).update(last_news=news, problem="", problem_at=None)


def _verified_id(hook: Webhook, request: HttpRequest) -> str:
    """Raises unless it is signed. Returns what a redelivery has in common with it."""
    from standardwebhooks import Webhook as Verifier
    from standardwebhooks import WebhookVerificationError

    secret = decrypt(hook.encrypted_secret)
    if hook.signing == Webhook.Signing.GITHUB:
        signature = f"sha256={hmac.new(secret.encode(), request.body, 'sha256').hexdigest()}"
        if not constant_time_compare(signature, request.headers.get("X-Hub-Signature-256", "")):
            raise Unauthenticated("X-Hub-Signature-256 is missing or wrong.")
        # GitHub does not sign its delivery id, so anyone who replays a delivery could change that.
        return signature
    try:
        Verifier(secret).verify(request.body, dict(request.headers))
    except json.JSONDecodeError:
        pass
    except (WebhookVerificationError, ValueError, OverflowError):
        raise Unauthenticated(
            "The webhook-signature is missing, wrong, or more than five minutes old."
        ) from None
    return request.headers["webhook-id"]


def _payload(body: str | bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The body is not JSON: {error}.") from None


def _is_wanted_by_github(hook: Webhook, request: HttpRequest, payload: Any) -> bool:
    event = request.headers.get("X-GitHub-Event")
    return (
        event == "issues" and _value(payload, ["action"]) == "opened"
        if "{issue." in hook.title_template
        else event != "ping"
    )


@transaction.atomic
def _make_card(hook: Webhook, delivery_id: str, payload: Any) -> tuple[str, WorkItem | None]:
    title, key = (
        one_line(fill(template, payload), length)
        for template, length in ((hook.title_template, MAX_TITLE_LENGTH), (hook.key_template, 200))
    )
    if not title:
        raise Invalid(f"The payload has nothing at {hook.title_template}, so the card would have no title.")
    # A key whose values are all missing would make every later delivery a duplicate.
    key = "" if key == one_line(fill(hook.key_template, {}), 200) else key
    arrival = claim_arrival(hook, delivery_id)
    team = locked(hook.team)
    is_known = key and not claim_arrival(hook, f"key {key}")
    # What is on GitHub can come by an import too. Any other key means something only to this webhook.
    origin = {}
    if key and hook.signing == Webhook.Signing.GITHUB:
        origin = {"external_key": key, "external_source": f"{hook.name} (webhook {hook.pk.hex[-6:]})"}
        is_known = is_known or _came_another_way(hook, key, title)
    if arrival is None or is_known:
        return "duplicate", None
    card = create_work_item(
        actor=outsider(hook.name),
        team=team,
        seat=hook.seat,
        title=title,
        description=shorten(fill(hook.description_template, payload).strip(), MAX_TEXT_LENGTH),
        labels=[
            one_line(label, MAX_LABEL_LENGTH) for label in fill(hook.labels_template, payload).split(",")
        ][:MAX_LABELS],
        requester=one_line(fill(hook.requester_template, payload), 254),
        origin=origin,
    )
    apply(arrival, {"work_item": card})
    return "created", card


def _came_another_way(hook: Webhook, key: str, title: str) -> bool:
    cards = WorkItem.objects.filter(team=hook.team_id, external_key=key)
    erased = ErasedCard.objects.filter(team=hook.team_id, key_hash=value_hash(key))
    if not is_issue_key(key):
        # Another source can have the same key for something else.
        cards = cards.filter(Q(title=title) | Q(imported__title=value_hash(title)))
        erased = erased.filter(Q(title_hash=value_hash(title)) | Q(imported_title_hash=value_hash(title)))
    return cards.exists() or erased.exists()


def fill(template: str, payload: Any) -> str:
    return unix_lines(
        scrub(re.sub(r"\{([^{}\s]+)\}", lambda place: _value(payload, place[1].split(".")), template))
    )


def _value(node: Any, steps: list[str]) -> str:
    """A step into a list takes one entry by its number, or else goes into every entry."""
    if isinstance(node, list):
        if steps and steps[0].isdecimal():
            return _value(next(iter(node[int(steps[0]) :]), None), steps[1:])
        return ", ".join(
            filter(None, (_value(entry, steps) for entry in node if not isinstance(entry, list)))
        )
    if steps:
        return _value(node.get(steps[0]), steps[1:]) if isinstance(node, dict) else ""
    return "" if node is None else node if isinstance(node, str) else json.dumps(node, ensure_ascii=False)
