"""How soon a warm `teamup serve` is ready, what it then holds in memory, and how long the sample takes to open.

Run from the checkout: python -m benchmarks.startup
"""

import re
import statistics
import tempfile
import time

import httpx
import psutil

from tests.support.api import eventually
from tests.support.installation import Installation

STARTS = 5


def post_form(browser: httpx.Client, url: str, **fields: str) -> httpx.Response:
    return browser.post(url, data={"csrfmiddlewaretoken": browser.cookies["teamup_csrf"], **fields})


def open_sample(installation: Installation) -> tuple[float, float]:
    """The seconds until it is open, and until its history is filled in."""
    link = re.findall(r"http\S+/setup/\S+", installation.log.read_text())[-1]
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        browser.get(link)
        home = post_form(
            browser, link, name="Sample", email="a@b.example", password="a long password", organization="Acme"
        ).url
        started = time.perf_counter()
        sample = post_form(browser, f"{home}sample/open/").url
        eventually(lambda: "1 of 5" in browser.get(sample).text)
        opened = time.perf_counter()
        while "<progress" in browser.get(sample).text:
            time.sleep(1)
        return opened - started, time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(folder, embedded=True).serve()
        try:
            seconds = []
            for _ in range(STARTS):
                installation.kill()
                started = time.perf_counter()
                installation.serve()
                seconds.append(time.perf_counter() - started)
            print(
                f"Warm start to ready: median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s"
            )
            server = psutil.Process(installation.server.pid)
            time.sleep(5)
            print(
                f"Idle: {server.memory_info().rss / 1e6:.0f} MB resident, {server.cpu_percent(5):.0f}% of a core"
            )
            opened, filled = open_sample(installation)
            print(f"Opening the sample: {opened:.1f} s, and {filled:.0f} s until its history is filled in")
            print(f"Idle after that: {server.memory_info().rss / 1e6:.0f} MB resident")
        finally:
            installation.close()


if __name__ == "__main__":
    main()
