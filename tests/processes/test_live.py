"""The story against a real model. It checks shapes, never words."""

import os
from urllib.parse import urlsplit

import pytest

from tests.support.api import eventually

pytestmark = pytest.mark.live
PATIENCE = 900


def settled(api, card):
    run = eventually(
        lambda: (now := api.run_of(card))["status"] not in ("queued", "running") and now, PATIENCE, pause=2
    )
    assert run["error"] is None, run
    return run


@pytest.mark.parametrize("with_tools", [True, False])
def test_a_real_model_is_held_corrected_and_given_the_lesson(install, with_tools):
    if not (os.environ.get("LIVE_BASE_URL") and os.environ.get("LIVE_MODEL")):
        pytest.fail("Set LIVE_BASE_URL and LIVE_MODEL, and LIVE_API_KEY if the server wants one.")
    url = os.environ["LIVE_BASE_URL"]
    api = install(TEAMUP_EGRESS_ALLOW=urlsplit(url).hostname).serve().organization()
    connection = api.add(
        "model-connections",
        name="Live",
        provider=os.environ.get("LIVE_PROVIDER", "openai_compatible"),
        base_url=url,
        model=os.environ["LIVE_MODEL"],
        api_key=os.environ.get("LIVE_API_KEY", ""),
        context_tokens=8192,
    )
    assert api.do("model-connections", connection, "test")["ok"]
    team = api.add("teams", name="Product")["id"]

    agent = {"model_connection": connection["id"], "actions": ["write_document"], "max_steps": 8}
    # Left free, a very small model words its document anew after every result, and never finishes.
    how = (
        'Call write_document with exactly the title "Export" and exactly the body "It exports CSV."'
        if with_tools
        else "Answer in two plain sentences. Use no tool."
    )
    seat = api.add("seats", team=team, name="Writer", agent=agent | {"instructions": how})["id"]

    card = api.add("work-items", team=team, seat=seat, title="Describe the CSV export", description=how)
    assert settled(api, card)["status"] == "waiting"
    edit = {"title": "Export", "body": "The export is UTF-8."}
    assert (
        api.approve(api.held()[0], arguments=edit, note="Always name the encoding.")["status"] == "executed"
    )
    while (run := settled(api, card))["status"] == "waiting":
        api.approve(api.held()[0])
    assert run["status"] == "completed"
    assert run["usage"]["output_tokens"] > 0
    print(f"with_tools={with_tools}: {run['steps']} steps, {run['usage']['total_tokens']} tokens")

    similar = api.add(
        "work-items", team=team, seat=seat, title="Describe the invoice export", description=how
    )
    assert "Always name the encoding." in settled(api, similar)["prompt"]
