"""What a seat's page says of its agent."""

from dataclasses import dataclass

from assembler.agents.models import Agent
from governance.actions.registry import Action
from governance.gate.abilities import Ability, abilities_of
from governance.gate.models import Effect
from governance.gate.wording import verdict_label
from teamup.ground.actors import Actor
from teamup.ground.web.labels import Label
from teamup.teams.access import visible_seats
from teamup.teams.models import Seat


@dataclass(frozen=True)
class SortedAbilities:
    # The actions whose verdict is the same for every call, from the most lenient verdict to the strictest.
    groups: dict[Label, list[Action]]
    conditional: list[Ability]


def sorted_abilities(seat: Seat) -> SortedAbilities:
    abilities = abilities_of(seat)
    abilities.sort(key=lambda one: (Effect.values.index(one.verdict.effect), one.verdict.approvals))
    groups: dict[Label, list[Action]] = {}
    for ability in abilities:
        if not ability.conditions:
            groups.setdefault(verdict_label(ability.verdict), []).append(ability.action)
    return SortedAbilities(groups, [ability for ability in abilities if ability.conditions])


def delegate_names(actor: Actor, agent: Agent) -> list[str]:
    """A private team's seats are only counted, for someone outside it."""
    delegates = agent.delegates
    seen = set(visible_seats(actor).filter(pk__in=[seat.pk for seat in delegates]))
    names = [seat.name for seat in delegates if seat in seen]
    if hidden := len(delegates) - len(names):
        names.append("a private team's seat" if hidden == 1 else f"{hidden} seats of private teams")
    return names
