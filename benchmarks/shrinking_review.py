"""A simulation: a month of cards through a real server, with a reviewer who is right and an admin who says yes.

Run from the checkout: python -m benchmarks.shrinking_review [--unseen-percent 2]
Each night, the stored times are moved back by a day, so that daily totals start again.
"""

import argparse
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing
from random import Random
from typing import Any

from benchmarks.in_process import CHECKOUT
from benchmarks.lines_of_work import LINES, Line
from tests.support.api import eventually
from tests.support.installation import Installation
from tests.support.model import Raw
from tests.support.receiver import Receiver, Then, seat_outsider

WEEKS = 4
DAYS = 7 * WEEKS
SHARE_OF_MISTAKES = 1 / 8
FIRST_LATE_DAY = 18
UNSEEN_NOTE = "The customer has changed their mind on the phone."
_TIMES = {
    "governance_proposal": ("created_at", "decided_at", "settled_at"),
    "governance_totalentry": ("counted_at",),
    "governance_rule": ("created_at", "changed_at"),
}


class Company(Receiver):
    def __init__(self) -> None:
        super().__init__()
        self.records: dict[str, Any] = {}
        self.otherwise = Then(
            lambda handler: Raw(self.records.get(handler.path, {"is_done": True})).send(handler)
        )


class Month:
    def __init__(self, installation: Installation, company: Company, seed: int, unseen_share: float) -> None:
        self.installation = installation
        self.company = company
        self.dice = Random(seed)
        self.unseen_share = unseen_share
        self.api = installation.organization()
        self.api.policy(undo_seconds=0)
        self.team = self.api.add("teams", name="Operations")
        self.agents = {line.action: self._set_up(line) for line in LINES}
        # Why each proposal is wrong, or "", by its id.
        self.faults: dict[str, str] = {}

    def _set_up(self, line: Line) -> Any:
        reads = [
            {"name": name, "method": "GET", "path": f"/{name}/{{id}}", "risk": "read"}
            for name in line.lookups
        ]
        change = {"name": "do", "method": "POST", "path": f"/{line.action}", "risk": "publish"}
        self.api.add(
            "connectors", name=line.action, kind="http", url=self.company.url, actions=[*reads, change]
        )
        action = f"{line.action}__do"
        for name, key in line.lookups.items():
            using = f"{line.action}__{name}"
            self.api.add("lookups", action=action, name=name, using=using, arguments={"id": f"string({key})"})
        return seat_outsider(self.api, self.team, name=line.action.title(), actions=[action])

    def play(self, day: int, numbers: range) -> Counter[str]:
        counts: Counter[str] = Counter()
        for number in numbers:
            counts.update(self._play_card(day, number))
        eventually(
            lambda: not any(self.api.all("proposals", status=one) for one in ("approved", "executing"))
        )
        for item in self.api.open_items(kind="sample"):
            fault = self.faults[item["subject"]]
            self.api.do("proposals", {"id": item["subject"]}, "spot-check", is_fine=not fault, note=fault)
            counts["spot checks"] += 1
        for offer in self.api.expect("POST", "rules/suggest/")["results"]:
            self.api.change("rules", offer, is_enabled=True)
            counts["offers"] += 1
        self._let_a_night_pass()
        return counts

    def _play_card(self, day: int, number: int) -> list[str]:
        line = LINES[number % len(LINES)]
        work = line.right_work(number, self.dice)
        mistakes = line.mistakes | (line.late_mistakes if day >= FIRST_LATE_DAY else {})
        luck = self.dice.random()
        fault = ""
        if luck < SHARE_OF_MISTAKES:
            fault = self.dice.choice(list(mistakes))
            mistakes[fault](work, self.dice)
        elif luck < SHARE_OF_MISTAKES + self.unseen_share:
            fault = UNSEEN_NOTE
        self.company.records |= {f"/{name}/{record['id']}": record for name, record in work.records.items()}
        card = self.api.add(
            "work-items", team=self.team["id"], title=f"Card {number}", requester=work.requester
        )
        proposal = self.agents[line.action].add(
            "proposals", action=f"{line.action}__do", arguments=work.arguments, work_item=card["id"]
        )
        while proposal["status"] == "checking":
            time.sleep(0.02)
            proposal = self.api.get("proposals", proposal)
        self.faults[proposal["id"]] = fault
        fate = proposal["status"] if proposal["status"] in ("held", "denied") else "let through"
        if fate == "held" and fault:
            self.api.reject(proposal, note=fault)
        elif fate == "held":
            self.api.approve(proposal)
        return ["changes", fate, "wrong" if fault else "right", f"{'wrong' if fault else 'right'} {fate}"]

    def _let_a_night_pass(self) -> None:
        path = self.installation.folder / "home" / "teamup.sqlite3"
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            for table, columns in _TIMES.items():
                moves = ", ".join(
                    f"{name} = strftime('%Y-%m-%d %H:%M:%f', {name}, '-1 day')" for name in columns
                )
                database.execute(f"UPDATE {table} SET {moves}")


def report(title: str, counts: Counter[str]) -> None:
    reviews = counts["held"] + counts["spot checks"]
    print(
        f"{title}: {100 * reviews / counts['changes']:.1f} reviews per 100 changes "
        f"({counts['held']} held, {counts['spot checks']} spot checks); "
        f"{counts['wrong let through']} of {counts['let through']} let through were wrong; "
        f"{counts['right denied']} of {counts['right']} right and {counts['wrong denied']} of {counts['wrong']} "
        f"wrong were denied; {counts['offers']} offers",
        flush=True,
    )


def main(cards: int, seed: int, unseen_percent: float) -> None:
    variables = {"TEAMUP_REQUESTS_PER_MINUTE": "1000000", "PYTHONPATH": CHECKOUT}
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Installation(home, embedded=True, fresh=True, **variables)) as installation,
        closing(Company()) as company,
    ):
        month = Month(installation.serve(), company, seed, unseen_percent / 100)
        whole: Counter[str] = Counter()
        for week in range(WEEKS):
            counts: Counter[str] = Counter()
            for day in range(7 * week, 7 * week + 7):
                counts += month.play(day, range(day * cards // DAYS, (day + 1) * cards // DAYS))
            report(f"Week {week + 1}", counts)
            whole += counts
        report("The month", whole)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--cards", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--unseen-percent", type=float, default=0, help="Wrong in ways that nothing shows.")
    main(**vars(parser.parse_args()))
