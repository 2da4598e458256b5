"""Resolves what a queued run needs and freezes it."""

from dataclasses import dataclass
from typing import Any

from assembler.agents.models import Agent
from assembler.conversations.models import Setup
from assembler.conversations.store import append, message
from assembler.prompts.assembly import Prompt, assemble
from assembler.providers.calling import api_key_of
from assembler.providers.failures import ProviderFailure
from assembler.providers.models import ModelConnection
from assembler.runs import lifecycle
from assembler.runs.lifecycle import RunFailed
from assembler.runs.models import Run
from governance.actions.registry import find_action
from skills.formats.skill_file import DEFAULT_ACTION
from teamup.ground.journal.format import digest

# One tool result may fill this much of the model's context.
RESULT_SHARE = 0.25


@dataclass(frozen=True)
class Plan:
    agent: Agent
    connection: ModelConnection
    prompt: Prompt


def plan(run: Run) -> Plan | RunFailed:
    """Only reads, so it runs outside any lock: a cold recall can take a second."""
    agents = Agent.objects.select_related("seat__team", "model_connection", "fallback_connection")
    agent = agents.filter(seat=run.seat_id).first()
    if agent is None or run.work_item is None:
        return RunFailed("seat_unavailable", "Its agent or its work item no longer exists.")
    problem = _problem(agent.model_connection)
    connection = agent.fallback_connection if problem else agent.model_connection
    if connection is None or (problem and _problem(connection)):
        return problem or RunFailed("model_connection_missing", "The agent has no model connection.")
    prompt = assemble(agent, run.work_item, connection)
    if problem:
        news = f"{problem.message} The fallback, {connection.name}, was used."
        prompt.warnings.insert(0, {"code": "fallback_used", "message": news})
    return Plan(agent, connection, prompt)


def begin(run: Run, planned: Plan) -> None:
    agent, connection, prompt = planned.agent, planned.connection, planned.prompt
    skills = {version.skill.key: str(version.pk) for version in prompt.skills}
    configuration = [connection.provider, connection.model, agent.instructions, list(skills.values())]
    used = {
        "skills": skills,
        "memories": [str(one.pk) for one in prompt.memories],
        "configuration_hash": digest(configuration),
    }
    lifecycle.start(
        run,
        setup=Setup.objects.create(instructions=prompt.instructions, tools=prompt.tools),
        input=prompt.input,
        trace=prompt.trace,
        result=_primary_action(prompt),
        warnings=prompt.warnings,
        origin=run.origin | used,
        model=connection.model,
        model_connection=connection,
        fallback_connection=None if agent.fallback_connection == connection else agent.fallback_connection,
        limits={"steps": agent.max_steps, "result_tokens": int(connection.context_tokens * RESULT_SHARE)},
    )
    append(run.conversation, [message("user", prompt.input)], run_id=run.pk)


def _problem(connection: ModelConnection | None) -> RunFailed | None:
    if connection is None:
        return RunFailed("model_connection_missing", "The agent's model connection was deleted.")
    try:
        if (
            not api_key_of(connection)
            and connection.base_url == connection.preset.base_url
            and connection.preset.needs_key
        ):
            return RunFailed("provider_misconfigured", f"The connection {connection.name} has no key.")
    except ProviderFailure as failure:
        return RunFailed(failure.code, failure.message)
    return None


def _primary_action(prompt: Prompt) -> dict[str, Any]:
    first = prompt.skills[0] if prompt.skills else None
    name = first.action if first else DEFAULT_ACTION
    action = find_action(name)
    if action is None or not action.can_be_primary:
        news = f"A plain answer can't be proposed as “{name}”, so {DEFAULT_ACTION} is the primary action."
        prompt.warnings.append({"code": "primary_action_unusable", "message": news})
        action = find_action(DEFAULT_ACTION)
    assert action is not None
    return {"action": action.name, "risk": action.risk.value, "skill": first.skill.key if first else None}
