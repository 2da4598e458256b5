"""Replays an agent's recorded calls through an autonomous seat, without lookups and rules, and with them.

Run from the checkout: python -m benchmarks.recorded_support FOLDER
The folder has episodes.jsonl and records.json; docs/performance.md has their format. A scripted reviewer approves
just the changes that are marked as expected.
"""

import argparse
import copy
import json
import tempfile
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from benchmarks import airline_policy
from benchmarks.in_process import CHECKOUT
from tests.support.api import Office, eventually
from tests.support.installation import Installation
from tests.support.model import Raw, ScriptedModel, call
from tests.support.receiver import Receiver, Then

Episode = dict[str, Any]
TRIALS = {
    "bare": "Without lookups or rules",
    "policy": "With the policy's lookups and rules",
    "offers": "With the lookups, and every offer accepted",
}


class Airline(Receiver):
    """Answers from its records, which follow the changes that reach it. Other calls get their recorded results."""

    def __init__(self, records: dict[str, Any]) -> None:
        super().__init__()
        self.otherwise = Then(self._answer)
        self._first_records = records

    def begin(self, episode: Episode) -> None:
        self.records = copy.deepcopy(self._first_records)
        self.calls = episode["calls"]

    def _answer(self, handler: Any) -> None:
        name = handler.path.strip("/")
        arguments = handler.asked.json if handler.asked.body else {}
        result = self._record(name, arguments) or self._recorded_result(name, arguments)
        if isinstance(result, dict) and "reservation_id" in result:
            self.records["reservations"][result["reservation_id"]] = result
        is_error = isinstance(result, str) and result.startswith("Error")
        Raw(result, 400 if is_error else 200).send(handler)

    def _record(self, name: str, arguments: dict[str, Any]) -> Any:
        if name == "get_user_details":
            return self.records["users"].get(arguments["user_id"])
        if name == "get_reservation_details":
            return self.records["reservations"].get(arguments["reservation_id"])
        return None

    def _recorded_result(self, name: str, arguments: dict[str, Any]) -> Any:
        same = (one["result"] for one in self.calls if (one["name"], one["arguments"]) == (name, arguments))
        text = next(same, "Error: not found")
        with suppress(ValueError):
            return json.loads(text)
        return text


class Desk:
    """One organization, whose agent makes the recorded calls one at a time."""

    def __init__(
        self, installation: Installation, episodes: list[Episode], airline: Airline, model: ScriptedModel
    ) -> None:
        self.api = installation.organization()
        self.office = Office(self.api, model)
        self.airline = airline
        self.model = model
        self.api.policy(undo_seconds=0)
        is_change = {one["name"]: "is_expected" in one for episode in episodes for one in episode["calls"]}
        is_change = {"get_user_details": False, "get_reservation_details": False} | is_change
        actions = [
            {"name": name, "method": "POST", "path": f"/{name}", "risk": "publish" if changes else "read"}
            for name, changes in is_change.items()
        ]
        self.api.add("connectors", name="airline", kind="http", url=airline.url, actions=actions)
        self.actions = [f"airline__{name}" for name in is_change]
        self.seat = self.office.seat("Support agent", "autonomous", actions=self.actions, max_steps=100)

    def start(self, episode: Episode) -> dict[str, Any]:
        self.airline.begin(episode)
        self.model.script = deque(
            call(f"airline__{one['name']}", **one["arguments"]) for one in episode["calls"]
        )
        card = self.office.card(
            self.seat,
            title=episode["messages"][0][:200].strip(),
            description="\n\n".join(episode["messages"]),
            requester=self.airline.records["users"][episode["user_id"]]["email"],
        )
        return self.api.run_of(card)

    def replay(self, episode: Episode) -> Iterator[tuple[bool, str]]:
        """For each change: whether it was expected, and what the gate did with it."""
        run = self.start(episode)
        changes = [one for one in episode["calls"] if "is_expected" in one]

        def is_expected(proposal: dict[str, Any]) -> bool:
            made = (proposal["action"].removeprefix("airline__"), proposal["arguments"])
            return any(one["is_expected"] and (one["name"], one["arguments"]) == made for one in changes)

        def review_until_done() -> bool:
            for held in self.api.all("proposals", run=run["id"], status="held"):
                if is_expected(held):
                    self.api.approve(held)
                else:
                    self.api.reject(held, lesson_scope="none")
            return self.api.get("runs", run)["status"] not in ("queued", "running", "waiting")

        eventually(review_until_done, pause=0.02)
        proposals = [
            one
            for one in self.api.all("proposals", run=run["id"])
            if one["action"] in self.actions and one["risk"] != "read"
        ]
        for proposal in proposals:
            yield is_expected(proposal), _fate_of(proposal)
        made = Counter(map(is_expected, proposals))
        for is_right, count in (Counter(one["is_expected"] for one in changes) - made).items():
            yield from [(is_right, "refused as a repeat")] * count

    def accept_offers(self) -> None:
        for offer in self.api.expect("POST", "rules/suggest/")["results"]:
            print(f"  Offered: {offer['grounds']}")
            self.api.change("rules", offer, is_enabled=True)


def _fate_of(proposal: dict[str, Any]) -> str:
    if proposal["reviews"]:
        return "held"
    return {"denied": "denied", "failed": "let through, and refused by the airline"}.get(
        proposal["status"], "let through"
    )


def report(title: str, fates: Counter[tuple[bool, str]]) -> None:
    print(f"{title}: {fates[True, 'held'] + fates[False, 'held']} reviews of {fates.total()} changes")
    for is_right in (True, False):
        parts = ", ".join(
            f"{count} {fate}" for (right, fate), count in sorted(fates.items()) if right == is_right
        )
        print(f"  {'Right' if is_right else 'Wrong'}: {parts}")


def main(folder: Path, trials: list[str]) -> None:
    episodes = [
        json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines() if line.strip()
    ]
    with (
        tempfile.TemporaryDirectory() as home,
        closing(
            Installation(
                home, embedded=True, fresh=True, PYTHONPATH=CHECKOUT, TEAMUP_REQUESTS_PER_MINUTE="1000000"
            )
        ) as installation,
        closing(Airline(json.loads((folder / "records.json").read_text()))) as airline,
        closing(ScriptedModel()) as model,
    ):
        installation.serve()
        for trial in trials:
            desk = Desk(installation, episodes, airline, model)
            if trial != "bare":
                airline_policy.add_lookups(desk.api, desk.actions)
            if trial == "policy":
                airline_policy.add_rules(desk.api, desk.actions)
            fates: Counter[tuple[bool, str]] = Counter()
            for episode in episodes:
                fates.update(desk.replay(episode))
                if trial == "offers":
                    desk.accept_offers()
            report(TRIALS[trial], fates)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=list(TRIALS))
    main(**vars(parser.parse_args()))
