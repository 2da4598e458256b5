"""How long a backlog takes from upload to the last card, and how memory grows with the file.

Run from the checkout: python -m benchmarks.importing
"""

import tempfile
import time

import psutil

from tests.support.api import encoded
from tests.support.installation import Installation


def backlog(rows: int) -> bytes:
    lines = (
        f'Card {n},BIKE-{n},To Do,High,14/Mar/27,maps,BIKE-{n // 50 * 50 + 49},"{"Words about it. " * 6}"'
        for n in range(rows)
    )
    return "\n".join(
        ["Summary,Issue key,Status,Priority,Due date,Labels,Parent,Description", *lines]
    ).encode()


def measure(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(folder).serve()
        try:
            api, content = installation.organization(), backlog(rows)
            team, memory = (
                api.add("teams", name="Product"),
                psutil.Process(installation.server.pid).memory_info,
            )
            before, peak, started = memory().rss, 0, time.perf_counter()
            staged = api.add("imports", team=team["id"], name="backlog.csv", content=encoded(content))
            api.expect("GET", f"imports/{staged['id']}/preview/")
            api.do("imports", staged, "start")
            while api.get("imports", staged)["status"] == "running":
                peak = max(peak, memory().rss)
                time.sleep(0.2)
            assert api.get("imports", staged)["done"] == rows
            seconds = time.perf_counter() - started
            print(
                f"{rows:,} rows, {len(content) / 1e6:.1f} MB: {seconds:.1f} s, and {(peak - before) / 1e6:.0f} MB more memory"
            )
        finally:
            installation.close()


if __name__ == "__main__":
    for size in (5_000, 10_000, 20_000):
        measure(size)
