"""CPU for one governed run (model call, hold, approve, execute, model call, finish), beside LangGraph and Google ADK.

Run from the checkout: python -m benchmarks.governed_run [--peers PYTHON]
PYTHON is that of an environment with benchmarks/peers/requirements.txt installed.
"""

import argparse
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.support.api import Office, eventually
from tests.support.cluster import cluster, cpu_seconds
from tests.support.model import ScriptedModel, call

RUNS, ROUNDS = 50, 5
Contender = tuple[Callable[[], None], dict[str, int]]


def comments_once(asked: dict[str, Any]) -> Any:
    return "Done." if asked["messages"][-1]["role"] == "tool" else call("comment", body="On it.")


def teamup(installation: Any, model: ScriptedModel) -> Contender:
    """Each run starts as a new card through the API, and is approved through the API."""
    api = installation.organization()
    office = Office(api, model)
    seat = office.seat()

    def calls_reach(count: int) -> None:
        eventually(lambda: len(model.requests) >= count)

    def batch() -> None:
        calls = len(model.requests)
        for _ in range(RUNS):
            office.card(seat)
        calls_reach(calls + RUNS)
        eventually(lambda: not api.expect("GET", "runs/?status=running&limit=1")["results"], pause=0.2)
        for proposal in api.held():
            api.approve(proposal)
        calls_reach(calls + 2 * RUNS)
        eventually(lambda: not api.expect("GET", "runs/?status=running&limit=1")["results"], pause=0.2)

    return batch, {
        "web": installation.server.pid,
        "worker": installation.workers[0].pid,
        "Redis": installation.redis.process.pid,
    }


def peer(name: str, python: str, installation: Any, model: ScriptedModel) -> Contender:
    command = [
        python,
        "-W",
        "ignore",
        str(Path(__file__).parent / "peers/governed.py"),
        name,
        installation.postgresql.database(name),
        model.url,
    ]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    installation.processes.append(process)

    def batch() -> None:
        print(RUNS, file=process.stdin, flush=True)
        assert int(process.stdout.readline()) % RUNS == 0

    return batch, {"Python": process.pid}


def measure(batch: Callable[[], None], processes: dict[str, int]) -> dict[str, float]:
    before = {name: cpu_seconds(pid) for name, pid in processes.items()}
    batch()
    return {name: (cpu_seconds(pid) - before[name]) * 1000 / RUNS for name, pid in processes.items()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--peers", metavar="PYTHON")
    python, model = parser.parse_args().peers, ScriptedModel()
    model.otherwise = comments_once
    with cluster() as installation:
        contenders = {"TeamUp": teamup(installation, model)}
        contenders |= {
            name: peer(name, python, installation, model) for name in ("langgraph", "adk") if python
        }
        # They take turns, so that a machine whose speed drifts is fair to all. The first round warms up.
        rounds = [
            {
                name: measure(batch, {**processes, "PostgreSQL": installation.postgresql.pid})
                for name, (batch, processes) in contenders.items()
            }
            for _ in range(ROUNDS + 1)
        ][1:]
        completed = installation.postgresql.sql(
            "SELECT count(*) FROM assembler_run WHERE status = 'completed'", "teamup"
        )
        assert int(completed) == RUNS * (ROUNDS + 1), completed
    for name in contenders:
        parts = ", ".join(
            f"{part} {statistics.median(one[name][part] for one in rounds):.1f}" for part in rounds[0][name]
        )
        print(
            f"{name}: {statistics.median(sum(one[name].values()) for one in rounds):.1f} ms of CPU a run ({parts})"
        )


if __name__ == "__main__":
    main()
