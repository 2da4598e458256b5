"""How soon work starts, how many slow model calls one worker keeps in flight, and whether a flood delays others.

Run from the checkout: python -m benchmarks.load
"""

import statistics
import threading
import time
from typing import Any

import psutil

from benchmarks.in_process import open_database, percentile
from tests.support.api import Office, eventually
from tests.support.cluster import cluster
from tests.support.model import Raw, ScriptedModel, call
from tests.support.receiver import CRM, Receiver, Then, connect_crm

SAMPLES, FLOOD, MODEL_SECONDS, WATCHED_SECONDS = 100, 5000, 10, 60


class Stopwatch:
    """From just before a request to the API, to the arrival of what it causes."""

    def __init__(self, installation: Any) -> None:
        self.model, self.receiver, self.arrived = ScriptedModel(), Receiver(), threading.Event()
        self.api = installation.organization()
        connect_crm(self.api, self.receiver)
        self.office = Office(self.api, self.model)
        self.seat = self.office.seat(actions=CRM)
        self.model.otherwise = lambda asked: (
            "Done." if asked["messages"][-1]["role"] == "tool" else self._note(call("crm__send"))
        )
        self.receiver.otherwise = Then(lambda handler: self._note(Raw({})).send(handler))

    def one_run(self) -> tuple[float, float]:
        to_model = self._time(lambda: self.office.card(self.seat))
        (proposal,) = eventually(self.api.held)
        to_effect = self._time(lambda: self.api.approve(proposal))
        self.api.until({"id": proposal["run"]}, "completed")
        return to_model, to_effect

    def report(self, label: str, samples: int) -> None:
        for name, times in zip(
            ("card to model", "approval to effect"),
            zip(*(self.one_run() for _ in range(samples)), strict=True),
            strict=True,
        ):
            print(
                f"{label}, {name}: p95 {percentile(list(times)):.0f} ms, slowest {max(times):.0f} ms of {samples}"
            )

    def _note(self, reply: Any) -> Any:
        self.at = time.perf_counter()
        self.arrived.set()
        return reply

    def _time(self, cause: Any) -> float:
        self.arrived.clear()
        started = time.perf_counter()
        cause()
        assert self.arrived.wait(120)
        return (self.at - started) * 1000


def queue_flood(installation: Any, slug: str) -> None:
    """While the organization is suspended, so that all of it comes due at once."""
    open_database(installation)
    from django.db import connection, transaction

    from teamup.board.changes import create_work_item
    from teamup.ground.actors import Actor
    from teamup.ground.models import Organization
    from teamup.ground.tenancy import tenant_scope
    from teamup.members.organization import set_suspended
    from teamup.teams.models import Seat

    with tenant_scope(Organization.objects.get(slug=slug)):
        seat = Seat.objects.select_related("team").get()
        set_suspended(actor=Actor.operator(), is_suspended=True)
        for start in range(0, FLOOD, 100):
            with transaction.atomic():
                for number in range(start, start + 100):
                    create_work_item(actor=Actor.system(), team=seat.team, seat=seat, title=f"Card {number}")
            if start in (0, 500, FLOOD - 100):
                connection.cursor().execute("ANALYZE (SKIP_LOCKED)")
        set_suspended(actor=Actor.operator(), is_suspended=False)


def main() -> None:
    slow, in_flight, peaks = ScriptedModel(), [], []

    def answer_slowly(asked: Any) -> str:
        in_flight.append(asked)
        peaks.append(len(in_flight))
        time.sleep(MODEL_SECONDS)
        in_flight.pop()
        return "A document."

    slow.otherwise = answer_slowly
    with cluster() as installation:
        stopwatch, busy = Stopwatch(installation), installation.organization()
        for _ in range(5):
            stopwatch.one_run()
        stopwatch.report("Idle", SAMPLES)

        Office(busy, slow).seat()
        queue_flood(installation, busy.slug)
        worker, seen = psutil.Process(installation.workers[0].pid), []
        for _ in range(WATCHED_SECONDS):
            ports = [one.raddr.port for one in worker.net_connections() if one.raddr]
            seen.append(
                (len(in_flight), ports.count(installation.postgresql.port), worker.memory_info().rss / 1e6)
            )
            time.sleep(1)
        calls, connections, memory = zip(*seen, strict=True)
        print(
            f"One worker: {max(peaks)} calls in flight at most, and {statistics.mean(calls[MODEL_SECONDS:]):.0f} on average, "
            f"on at most {max(connections)} connections and {max(memory):.0f} MB"
        )
        stopwatch.report(f"Beside {FLOOD:,} runs of another organization", 20)
        assert busy.expect("GET", "runs/?status=queued&limit=1")["results"], "The flood ended too soon."


if __name__ == "__main__":
    main()
