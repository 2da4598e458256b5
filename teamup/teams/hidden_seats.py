"""Keeps the seats of private teams from outsiders, where work that they can see was delegated to or from one."""

import re
from functools import cached_property
from typing import Any

from teamup.ground.actors import Actor
from teamup.teams.access import visible_teams
from teamup.teams.models import Seat

STAND_IN = "a private team's seat"
# The places where TeamUp itself, or a call to `delegate`, names another seat. Other text is left as it is,
# since a seat can be named after an ordinary word.
_LIST_OF_DELEGATES = re.compile(r"(?<=You may delegate to: ).*")
_AGENT_ARGUMENT = re.compile(r'("agent":\s*")\s*@?([^"]*?)\s*(?=")')
_NAME_IN_A_SENTENCE = r'(?<=It is not known whether ){name}(?= did )|(?<=<data kind="message">\n){name}(?=: )'


class HiddenSeats:
    """The seats that one person may not see. They are loaded only if some text may name one."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor

    @cached_property
    def _names_by_slug(self) -> dict[str, str]:
        if self.actor.is_admin:
            return {}
        return dict(Seat.objects.exclude(team__in=visible_teams(self.actor)).values_list("slug", "name"))

    def hides_slug(self, slug: object) -> bool:
        return isinstance(slug, str) and slug.strip().removeprefix("@") in self._names_by_slug

    def asker_name(self, label: str, name: str) -> str:
        """Who asked for a run or a proposal."""
        is_hidden = label.startswith("agent:") and name in self._names_by_slug.values()
        return STAND_IN.capitalize() if is_hidden else name

    def in_arguments(self, action: str, arguments: Any) -> Any:
        if action == "delegate" and arguments and self.hides_slug(arguments.get("agent")):
            return {**arguments, "agent": STAND_IN}
        return arguments

    def in_data(self, data: dict[str, Any]) -> dict[str, Any]:
        return {
            name: self.in_text(value) if isinstance(value, str) else value for name, value in data.items()
        }

    def in_text(self, text: str) -> str:
        text = _LIST_OF_DELEGATES.sub(lambda found: self._in_list(found[0]), text)
        text = _AGENT_ARGUMENT.sub(
            lambda found: found[1] + STAND_IN if self.hides_slug(found[2]) else found[0], text
        )
        if "It is not known whether " in text or '<data kind="message">' in text:
            for name in self._names_by_slug.values():
                text = re.sub(_NAME_IN_A_SENTENCE.format(name=re.escape(name)), STAND_IN, text)
        return text

    def _in_list(self, listed: str) -> str:
        for slug in self._names_by_slug:
            # With its name, which it may have changed since.
            entry = rf"(?:^|(?<=, )){re.escape(slug)}(?: \(.*?\))?(?=, |\.(?:$| ))"
            listed = re.sub(entry, STAND_IN, listed)
        return listed
