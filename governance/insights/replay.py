"""Puts past proposals to the gate twice: as it is, and as it would be after a change."""

import copy
import json
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import models, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Cast, Coalesce
from django.utils import timezone

from governance.actions.registry import Arguments, find_action
from governance.connectors.models import SEPARATOR
from governance.gate.conditions import variables_of
from governance.gate.models import Effect, Rule
from governance.gate.verdicts import Case, Verdict, decide, outcome_of
from governance.insights.models import Replay
from governance.proposals.models import CORRECTED, Decision, Proposal
from teamup.ground.actors import Actor
from teamup.ground.ids import parse_id
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.registry import chore, job
from teamup.ground.jobs.runner import Lease
from teamup.ground.models import Role
from teamup.teams.models import Seat, lower_autonomy

REPLAY = "insights.replay"
BATCH = 5000
# Up to here it is quicker than a job would be to start.
DONE_AT_ONCE = 2000
_NOT_PART_OF_A_CHANGE = (
    "id",
    "created_at",
    "organization_id",
    "changed_at",
    "drafted_by",
    "grounds",
    "conditions",
)


def visible_replays(actor: Actor) -> QuerySet[Replay]:
    actor.require(Role.ADMIN)
    return Replay.objects.all()


def rule_change(rule: Rule | None, changed: Rule | None) -> dict[str, Any]:
    """From `rule` to `changed`. Either can be None."""
    names = [
        field.attname for field in Rule._meta.concrete_fields if field.attname not in _NOT_PART_OF_A_CHANGE
    ]
    fields = changed and {name: getattr(changed, name) for name in names}
    return dict(json.loads(json.dumps({"rule": rule and rule.pk, "fields": fields}, default=str)))


def autonomy_change(seat: Seat, autonomy: str) -> dict[str, Any]:
    return {"seat": str(seat.pk), "autonomy": autonomy}


@transaction.atomic
def start_replay(*, actor: Actor, change: dict[str, Any]) -> Replay:
    actor.require(Role.ADMIN)
    gates = _Gates(change)
    replay = Replay.objects.create(change=change, total=gates.proposals().count())
    if replay.total <= DONE_AT_ONCE:
        _work_through(replay, gates)
    else:
        enqueue(REPLAY, replay_id=str(replay.pk))
    return replay


def unseen_replay(*, actor: Actor, change: dict[str, Any], seen_id: object) -> Replay | None:
    """A replay to show before this change is saved. None if the form has already shown one of it."""
    seen = visible_replays(actor).filter(Q(pk=parse_id(seen_id))).first()
    return None if seen and seen.change == change else start_replay(actor=actor, change=change)


@job(REPLAY)
def run_replay(lease: Lease, *, replay_id: str) -> None:
    if replay := Replay.objects.filter(pk=replay_id).first():
        _work_through(replay, _Gates(replay.change))


class _Gates:
    """Each seat that the change reaches, with its rules, before and after."""

    def __init__(self, change: dict[str, Any]) -> None:
        rules = [rule for rule in Rule.objects.order_by("pk") if rule.is_in_force]
        replaced = [rule for rule in rules if str(rule.pk) == change.get("rule")]
        # Whether it has ended by now says nothing about what it would have done.
        fields, columns = change.get("fields"), {column.attname: column for column in Rule._meta.fields}
        added = (
            [Rule(**{name: columns[name].to_python(value) for name, value in fields.items()})]
            if fields and fields["is_enabled"]
            else []
        )
        changed = [*(rule for rule in rules if rule not in replaced), *added]
        touched = [*replaced, *added]
        self.actions = {rule.action for rule in touched}
        self.by_seat: dict[UUID, tuple[Seat, list[Rule], Seat, list[Rule]]] = {}
        self.change = change
        below = set(self._passed_down().values_list("seat", flat=True).distinct()) if "seat" in change else ()
        for seat in Seat.objects.select_related("team"):
            after = copy.copy(seat)
            if str(seat.pk) == change.get("seat"):
                after.autonomy = change["autonomy"]
            elif seat.pk not in below and not any(rule.covers(seat) for rule in touched):
                continue
            self.by_seat[seat.pk] = (
                seat,
                [one for one in rules if one.covers(seat)],
                after,
                [one for one in changed if one.covers(seat)],
            )
        self.setups: dict[tuple[str, str], Any] = {}
        self.known: dict[tuple[Any, ...], tuple[Verdict, Verdict]] = {}
        self.reads_arguments = any("arguments" in variables_of(rule.when) for rule in (*rules, *added))

    def verdicts(
        self, seat_id: str, name: str, risk: str, origin: dict[str, Any], arguments: Arguments
    ) -> tuple[Verdict, Verdict]:
        """Proposals that differ in nothing that the gate weighs share one pair of verdicts."""
        if (seat_id, name) not in self.setups:
            seat, rules, changed_seat, changed_rules = self.by_seat[UUID(seat_id)]
            about = [rule for rule in {*rules, *changed_rules} if rule.action in ("", name)]
            varying = [rule for rule in about if {"arguments", "run"} & set(variables_of(rule.when))]
            # A raised risk changes what the other rules see, so their outcomes at the first one say too little.
            is_shareable = not any(rule.effect == Rule.Does.RAISE_RISK for rule in about)
            self.setups[seat_id, name] = (
                seat,
                rules,
                changed_seat,
                changed_rules,
                varying,
                is_shareable,
                find_action(name),
            )
        seat, rules, changed_seat, changed_rules, varying, is_shareable, action = self.setups[seat_id, name]
        case = Case(name, action.risk if action else risk, SEPARATOR in name, seat, origin, arguments)
        outcomes = [outcome_of(rule, case) for rule in varying] if is_shareable else []
        changed_origin = self._changed(origin)
        key = (
            seat_id,
            name,
            case.risk,
            origin["ceiling"],
            changed_origin["ceiling"],
            origin["read_outside_text"],
            origin["configuration_hash"],
            *outcomes,
        )
        if key not in self.known or (varying and not is_shareable):
            self.known[key] = (
                decide(case, rules),
                decide(replace(case, seat=changed_seat, origin=changed_origin), changed_rules),
            )
        return self.known[key]

    def proposals(self) -> QuerySet[Proposal]:
        # One that the seat did not have was denied before any rule was asked.
        past = Proposal.objects.filter(seat__in=self.by_seat).exclude(
            verdict=Effect.DENY, reason__endswith="this seat's actions."
        )
        if "seat" in self.change and len(self.by_seat) > 1:
            return past.filter(Q(seat=self.change["seat"]) | Q(pk__in=self._passed_down().values("pk")))
        return past if not self.actions or "" in self.actions else past.filter(action__in=self.actions)

    def _passed_down(self) -> QuerySet[Proposal]:
        """Other seats' proposals, on work that the changed seat handed to them with no review."""
        others = Proposal.objects.exclude(seat=self.change["seat"])
        return others.alias(text=Cast("origin", models.TextField())).filter(
            text__contains=f'"{self.change["seat"]}"'
        )

    def _changed(self, origin: dict[str, Any]) -> dict[str, Any]:
        if self.change.get("seat") not in origin["ceilings"]:
            return origin
        ceilings = origin["ceilings"] | {self.change["seat"]: self.change["autonomy"]}
        return origin | {"ceiling": lower_autonomy(*ceilings.values())}


def _work_through(replay: Replay, gates: _Gates) -> None:
    replay.done = replay.reviews_saved = replay.reviews_added = replay.newly_denied = replay.errors = 0
    replay.newly_allowed, replay.regrets = 0, []
    # As text, because Django's conversions would take longer than the gate does.
    proposed = Coalesce("original_arguments", "arguments") if gates.reads_arguments else models.Value("{}")
    texts = [Cast(column, models.TextField()) for column in ("id", "seat", "origin", proposed)]
    rows = gates.proposals().order_by("pk").values_list(*texts, "action", "risk", "decision")
    # Seat by seat, which an index has in order.
    for own in (rows.filter(seat=key) for key in gates.by_seat):
        batch = list(own[:BATCH])
        while batch:
            for key, seat_id, origin, arguments, name, risk, decision in batch:
                _count(
                    replay,
                    key,
                    decision,
                    *gates.verdicts(seat_id, name, risk, json.loads(origin), json.loads(arguments)),
                )
            replay.done += len(batch)
            Replay.objects.filter(pk=replay.pk).update(done=replay.done)
            batch = list(own.filter(pk__gt=batch[-1][0])[:BATCH]) if len(batch) == BATCH else []
    replay.regrets.sort()
    replay.finished_at = timezone.now()
    replay.save()


# Looked up once, because a member of an enumeration is slow to reach.
_ALLOW, _HOLD = Effect.ALLOW, Effect.HOLD
_UNREVIEWED = ("", Decision.UPHELD, Decision.FAULTED)


def _count(replay: Replay, key: str, decision: str, before: Verdict, after: Verdict) -> None:
    replay.errors += after.has_error
    if after.effect == before.effect:
        return
    if after.effect == _ALLOW:
        replay.reviews_saved += before.effect == _HOLD and decision not in _UNREVIEWED
        replay.newly_allowed += before.effect != _HOLD
        if decision in CORRECTED:
            replay.regrets.append(str(UUID(key)))
    elif after.effect == _HOLD:
        replay.reviews_added += 1
    else:
        replay.newly_denied += 1


@chore
def forget_old_replays() -> None:
    Replay.objects.filter(created_at__lt=timezone.now() - timedelta(days=7)).delete()
