"""Tries each limit at ten times the usual size and just past it, on SQLite, under caps on time and memory.

Run from the checkout: python -m benchmarks.limits. It exits with 1 if a case passes a cap.
"""

import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import httpx
import psutil

from tests.support.api import Office, encoded, eventually
from tests.support.files import workbook_with
from tests.support.installation import Installation, signed_in_client
from tests.support.model import Raw, ScriptedModel, call
from tests.support.receiver import CRM, Receiver, connect_crm, seat_outsider

MAX_SECONDS = 2
MAX_ADDED_MB = 150
MAX_REPLY_MB = 2
MAX_LOCK_SECONDS = 0.5
# Its name, its request, and how long it may take if that is not the usual.
Case = tuple[str, Callable[[], httpx.Response]] | tuple[str, Callable[[], httpx.Response], int]


class Bench:
    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.model = ScriptedModel()
        self.receiver = Receiver()
        self.api = installation.organization()
        self.office = Office(self.api, self.model)
        self.browser = signed_in_client(self.api)
        # So that no case pays for loading the templates.
        agent = seat_outsider(self.api, self.office.team, actions=["comment"], name="First")
        held = agent.add(
            "proposals", action="comment", arguments={"body": "Hello"}, work_item=self.office.card()["id"]
        )
        self.page(f"proposals/{held['id']}/")()

    def page(self, path: str) -> Callable[[], httpx.Response]:
        return lambda: self.browser.get(f"{self.installation.url}/o/{self.api.slug}/{path}")

    def post(self, path: str, api: Any = None, **body: Any) -> Callable[[], httpx.Response]:
        return lambda: (api or self.api).send("POST", path, body, **{"Idempotency-Key": str(time.time())})

    def schemas(self) -> Iterator[Case]:
        levels = {f"l{n}": {"allOf": [{"$ref": f"#/$defs/l{n + 1}"}] * 2} for n in range(40)} | {"l40": {}}
        properties = {
            "words": {"type": "string", "pattern": r"^([A-Za-z0-9]+\s?)*$"},
            "lookahead": {"type": "string", "pattern": r"^(?=.)(a|a)*$"},
            "unique": {"type": "array", "uniqueItems": True},
            "references": {"$ref": "#/$defs/l0"},
        }
        schema = {"type": "object", "properties": properties, "$defs": levels}
        action = {"name": "send", "method": "POST", "path": "/", "risk": "publish", "input_schema": schema}
        connect_crm(self.api, self.receiver, name="costly", actions=[action])
        agent = seat_outsider(self.api, self.office.team, actions=["costly__send"], name="Costly")
        for name, arguments in {
            "A backtracking pattern, on 45 characters": {
                "words": "Northwind Traders International Holdings Ltd."
            },
            "The same, on 100,000": {"words": "Northwind " * 10_000 + "."},
            "A backtracking pattern that RE2 lacks": {"lookahead": "a" * 60 + "!"},
            "uniqueItems, on 20,000 objects": {"unique": [{"n": n} for n in range(20_000)]},
            "$refs that double 40 times": {"references": 1},
        }.items():
            yield name, self.post("proposals/", agent, action="costly__send", arguments=arguments)

    def differences(self) -> Iterator[Case]:
        agent = seat_outsider(self.api, self.office.team, actions=["write_document"], name="Author")
        lines = [f"Line {number} says that the refund is due in full, as agreed." for number in range(6700)]
        for name, edited in {
            "one changed word": [*lines[:3000], lines[3000].replace("is due", "is not due"), *lines[3001:]],
            "every line changed": [line.replace("full", "part") for line in lines],
        }.items():
            card = self.office.card()
            arguments = {"title": "Terms", "body": "\n".join(lines)}
            held = agent.add("proposals", action="write_document", arguments=arguments, work_item=card["id"])
            edit = arguments | {"body": "\n".join(edited)}
            approve = self.post(
                f"proposals/{held['id']}/approve/", fingerprint=held["fingerprint"], arguments=edit
            )
            yield f"Approving an edit of 390,000 characters, {name}", approve
            yield "Its difference", self.page(f"proposals/{held['id']}/")

    def actions(self) -> Iterator[Case]:
        for count in (500, 501):
            actions = [
                {
                    "name": f"action{n}",
                    "method": "POST",
                    "path": f"/{n}",
                    "risk": "publish",
                    "input_schema": {"properties": {f"field{n}_{k}": {"type": "string"} for k in range(20)}},
                }
                for n in range(count)
            ]
            saving = self.post(
                "connectors/", name=f"many{count}", kind="http", url=self.receiver.url, actions=actions
            )
            yield f"Saving {count} actions", saving, 10

    def pages(self) -> Iterator[Case]:
        card = self.office.card()
        for number in range(2000):
            self.office.say(card, f"Comment **{number}**, of an ordinary length. " * 5)
        yield "A card with 2,000 comments", self.page(f"cards/{card['id']}/")
        for name, text in {
            "12,000 characters of wide tables": ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "x\n" * 250 + "\n")
            * 8,
            "a table of 20,000 cells": "|a" * 10 + "|\n" + "|-" * 10 + "|\n" + ("|x" * 10 + "|\n") * 2000,
            "100,000 brackets": "[" * 99_999 + "]",
            "100,000 characters of emphasis": "*a **b " * 14_000,
        }.items():
            card = self.office.card()
            self.office.say(card, text)
            yield f"A comment of {name}", self.page(f"cards/{card['id']}/")
        connect_crm(self.api, self.receiver)
        self.receiver.otherwise = Raw({"text": "word " * 10_000})
        self.model.will(*(call("crm__look", id=number) for number in range(199)))
        seat = self.office.seat(autonomy="autonomous", actions=CRM, max_steps=200, max_tokens=100_000_000)
        run = self.api.run_of(self.office.card(seat))
        eventually(lambda: self.api.get("runs", run)["finished_at"], seconds=600, pause=1)
        yield (
            f"A run of {self.api.get('runs', run)['steps']} steps, with 50 kB results",
            self.page(f"runs/{run['id']}/"),
        )

    def inputs(self) -> Iterator[Case]:
        team = self.office.team["id"]
        for count in (200, 2001, 200_000):
            yield (
                f"{count:,} blank labels",
                self.post("work-items/", team=team, title="Labels", labels=[""] * count),
            )
        yield (
            "Two million values of JSON",
            self.post("work-items/", team=team, title="Values", more=[0] * 1_999_000),
        )
        empty = workbook_with(b"<row>" + b"<c/>" * 1_000_000 + b"</row>")
        yield (
            "A workbook of a million empty cells",
            self.post("imports/", team=team, name="a.xlsx", content=encoded(empty)),
        )
        rows = "Title\n" + "".join(f"Card {number}\n" for number in range(20_000))
        staged = self.api.add("imports", team=team, name="a.csv", content=encoded(rows.encode()))
        self.api.do("imports", staged, "start")
        eventually(lambda: self.api.get("imports", staged)["status"] == "done", seconds=600, pause=1)
        yield "A board of 20,000 cards, with ?limit=9999", self.page(f"teams/{team}/board/?limit=9999")
        yield (
            "Deleting the organization with all of this",
            self.post("organization/delete/", slug=self.api.slug),
            60,
        )

    def measure(
        self, name: str, request: Callable[[], httpx.Response], most_seconds: int = MAX_SECONDS
    ) -> bool:
        server = psutil.Process(self.installation.server.pid)
        log = self.installation.folder / "home/teamup.log"
        log.touch()
        logged = log.stat().st_size
        memory = [server.memory_info().rss]
        is_done = threading.Event()

        def watch_memory() -> None:
            while not is_done.wait(0.01):
                memory.append(server.memory_info().rss)

        threading.Thread(target=watch_memory).start()
        started = time.perf_counter()
        response = request()
        seconds = time.perf_counter() - started
        is_done.set()
        # The server logs each transaction that takes more than a quarter of a second.
        locks = re.findall(r"waiting for ([\d.]+) s", log.read_bytes()[logged:].decode())
        lock = max(map(float, locks), default=0)
        added = (max(memory) - memory[0]) / 1e6
        size = len(response.content) / 1e6
        is_within = seconds <= most_seconds and added <= MAX_ADDED_MB and size <= MAX_REPLY_MB
        is_within = is_within and lock <= MAX_LOCK_SECONDS and response.status_code < 500
        figures = f"{response.status_code}, {seconds:.2f} s, {added:.0f} MB more, {size:.2f} MB sent, lock {lock or '<0.25'} s"
        print(f"{'ok  ' if is_within else 'OVER'} {name}: {figures}", flush=True)
        return is_within


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(folder, embedded=True, TEAMUP_REQUESTS_PER_MINUTE="1000000")
        try:
            bench = Bench(installation.serve())
            groups = (bench.schemas, bench.differences, bench.actions, bench.pages, bench.inputs)
            results = [bench.measure(*case) for group in groups for case in group()]
        finally:
            installation.close()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
