"""How soon the next item appears, how long a replay takes, and how fast recall is."""

import itertools
import random
import shutil
import tempfile
import time
from contextlib import closing
from typing import Any
from uuid import UUID

from benchmarks.in_process import open_database, percentile
from teamup.ground.tenancy import tenant_scope
from tests.support.api import Api
from tests.support.browser import open_browser, sign_in
from tests.support.installation import Installation
from tests.support.receiver import seat_outsider

# From the key press to the first frame that shows the next item, and to the first in which it can be decided.
TIME_ONE_DECISION = """async () => {
  const pane = () => document.querySelector("#live-detail"), shown = () => pane().querySelector("[name=fingerprint]").value;
  const before = shown(), start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true}));
  do await new Promise(requestAnimationFrame); while (shown() === before);
  const appeared = performance.now() - start;
  while (pane().inert) await new Promise(requestAnimationFrame);
  return [appeared, performance.now() - start];
}"""


def next_item(api: Api, agent: Any, card: str) -> None:
    for number in range(100):
        agent.add("proposals", action="comment", arguments={"body": f"Reply {number}. " * 20}, work_item=card)
    with open_browser(shutil.which("chromium")) as browser:
        sign_in(page := browser.page(), api)
        page.goto(f"{api.url}/o/{api.slug}/inbox/")
        times = []
        for _ in range(99):
            page.wait_for_timeout(600)
            times.append(page.evaluate(TIME_ONE_DECISION))
    appears, is_ready = (percentile(list(column)) for column in zip(*times, strict=True))
    print(f"Next item, p95: it appears after {appears:.0f} ms, and can be decided after {is_ready:.0f} ms.")


def replay(api: Api, seat: str) -> None:
    from governance.proposals.models import Proposal

    fields = Proposal.objects.filter(decision="approved").values().first()
    del fields["id"]
    for start in range(Proposal.objects.count(), 100_000, 5000):
        Proposal.objects.bulk_create(
            Proposal(
                **fields
                | {
                    "arguments": {"body": f"Reply {n}. " * 20},
                    "origin": fields["origin"] | {"memories": [str(n)]},
                }
            )
            for n in range(start, min(start + 5000, 100_000))
        )
    rule = {"name": "Short", "effect": "allow", "when": 'action == "comment" && size(arguments.body) < 250'}
    for name, change in (
        ("an autonomy", {"seat": seat, "autonomy": "autonomous"}),
        ("a rule on arguments", {"rule_fields": rule}),
    ):
        started, now, steps = time.monotonic(), api.add("replays", **change), set()
        while not (now := api.get("replays", now))["finished_at"]:
            steps.add(now["done"])
            time.sleep(0.5)
        print(
            f"Replay of {name} over {now['total']:,}: {time.monotonic() - started:.1f} s, with {len(steps)} steps of progress."
        )


def recall_speed(api: Api, team: str) -> None:
    from teamup.memory.models import Memory
    from teamup.memory.recall import recall

    chance = random.Random(1)
    words = ["".join(chance.choices("bcdfgklmnprstaeiou", k=7)) for _ in range(20_000)]
    # Zipf's law, without the 50 commonest words, which recall ignores.
    weights = list(itertools.accumulate(1 / rank for rank in range(50, 20_050)))

    def text(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    def timed() -> float:
        query, started = text(40), time.perf_counter()
        assert recall(UUID(team), query, limit=3)
        return (time.perf_counter() - started) * 1000

    Memory.objects.bulk_create(
        Memory(team_id=team, text=text(25), author_name="Sample", revision=1) for _ in range(9999)
    )
    api.add("memories", team=team, text=text(25))
    cold, warm = timed(), [timed() for _ in range(200)]
    api.add("memories", team=team, text=text(25))
    print(
        f"Recall in 10,000: cold {cold:.0f} ms, warm p95 {percentile(warm):.1f} ms, after one more {timed():.1f} ms."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, closing(Installation(folder)) as installation:
        api = installation.serve().organization()
        api.policy(bar_percent=100)
        team = api.add("teams", name="Sample")
        agent = seat_outsider(api, team, actions=["comment"])
        next_item(api, agent, api.add("work-items", team=team["id"], title="A sample card")["id"])
        open_database(installation)
        from teamup.ground.models import Organization

        with tenant_scope(Organization.objects.get()):
            recall_speed(api, team["id"])
            replay(api, agent.seat["id"])


if __name__ == "__main__":
    main()
