"""What agents can do. An action's risk is set here, and never by a model or a skill."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import models

from governance.actions.origin import Origin
from teamup.board.models import WorkItem
from teamup.board.queries import visible_work_items, with_key
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.ids import parse_id
from teamup.ground.models import Role
from teamup.ground.text import one_line
from teamup.teams.models import Seat, lower_autonomy

Arguments = dict[str, Any]


class Risk(models.TextChoices):
    READ = "read"
    DRAFT = "draft"
    PUBLISH = "publish"
    DESTRUCTIVE = "destructive"


@dataclass(frozen=True)
class Call:
    """One use of an action: who makes it, and with what."""

    seat: Seat
    arguments: Arguments
    source: str
    origin: Origin
    # The card that it acts on, for an action that acts on one.
    target: WorkItem | None = None
    is_reviewed: bool = False

    @property
    def autonomy(self) -> str:
        return lower_autonomy(self.seat.autonomy, self.origin.ceiling)

    @property
    def actor(self) -> Actor:
        seat = self.seat
        return Actor(
            "agent",
            seat.name,
            Role.MEMBER,
            seat_id=seat.pk,
            team_id=seat.team_id,
            source=self.source,
            ceiling="" if self.is_reviewed else self.autonomy,
        )

    @property
    def card(self) -> WorkItem:
        if self.target is None:
            raise Invalid("The work item no longer exists.")
        return self.target


@dataclass(frozen=True)
class Action:
    name: str
    risk: Risk
    # For people; it completes "wants to …".
    verb: str
    # For the model.
    description: str
    schema: dict[str, Any]
    perform: Callable[[Call], Any]
    # The argument that names the card it acts on. Left out, that is the run's own card.
    card_argument: str = ""
    # Refuses what the schema can't: a column or a seat that does not exist.
    check: Callable[[Call], object] | None = None
    # Makes arguments from a plain text answer, for an action that can be a skill's primary one.
    from_text: Callable[[str, WorkItem], Arguments] | None = None
    # Executing only starts something, such as a question, and the calls after it wait for how that ends.
    has_sequel: bool = False

    @property
    def definition(self) -> dict[str, Any]:
        """What a fingerprint covers. Rewording a description does not make held proposals stale."""
        return {"risk": self.risk.value, "schema": _without(self.schema, "description", str)}

    @property
    def tool(self) -> dict[str, Any]:
        """As a model is shown it. llama.cpp can't build a grammar from a large maxLength, and then uses none."""
        return {
            "name": self.name,
            "description": self.description,
            "parameters": _without(self.schema, "maxLength", int),
        }

    @property
    def can_be_primary(self) -> bool:
        return self.from_text is not None

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator

        return Draft202012Validator(self.schema)

    def validate(self, arguments: Any) -> None:
        problems: dict[str, list[str]] = {}
        for error in list(self._validator.iter_errors(arguments))[:10]:
            path = ".".join(["arguments", *map(str, error.absolute_path)])
            problems.setdefault(path, []).append(_describe(error))
        if problems:
            raise Invalid.of(problems)

    def aim(self, actor: Actor, arguments: Arguments, own_card: WorkItem | None) -> WorkItem | None:
        """The card that these arguments name. Another team's is as missing as one that does not exist."""
        if not self.card_argument:
            return None
        path, named = f"arguments.{self.card_argument}", arguments.get(self.card_argument)
        if not named and own_card:
            return own_card
        if not named:
            raise Invalid.field(path, "There is no current work item, so name one.")
        card = visible_work_items(actor).filter(with_key(named) or models.Q(pk=parse_id(named))).first()
        if card is None:
            raise Invalid.field(path, "This team's board has no such work item.")
        return card


_built_in: dict[str, Action] = {}


def action(**definition: Any) -> Callable[[Callable[[Call], Any]], Action]:
    """Registers a built-in action under its function's name."""

    def register(perform: Callable[[Call], Any]) -> Action:
        _built_in[perform.__name__] = Action(name=perform.__name__, perform=perform, **definition)
        return _built_in[perform.__name__]

    return register


def all_actions() -> list[Action]:
    return sorted(_built_in.values(), key=lambda one: Risk.values.index(one.risk))


def find_action(name: str) -> Action | None:
    return _built_in.get(name)


def text(description: str, max_length: int) -> dict[str, Any]:
    return {"type": "string", "description": description, "minLength": 1, "maxLength": max_length}


def takes(*required: str, **properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


WORK_ITEM = {"type": "string", "description": "A work item's key or id. Leave it out for the current one."}


def _without(schema: Any, keyword: str, kind: type) -> Any:
    """`kind` tells the keyword from a property of the same name."""
    if not isinstance(schema, dict):
        return schema
    return {
        k: _without(v, keyword, kind) for k, v in schema.items() if not (k == keyword and isinstance(v, kind))
    }


def _describe(error: Any) -> str:
    # The library's own message quotes the whole value, which can be very long.
    limit = error.validator_value
    return {
        "maxLength": f"At most {limit} characters.",
        "maxItems": f"At most {limit} entries.",
        "minLength": "Must not be empty." if limit == 1 else f"At least {limit} characters.",
        "minItems": "Must not be empty." if limit == 1 else f"At least {limit} entries.",
        "type": f"Must be of type {limit}.",
    }.get(error.validator) or one_line(error.message, 200) + "."
