"""What open tabs cost one web process, and what they do to an approval.

Run from the checkout: python -m benchmarks.open_tabs [--tabs 1000] [--organizations 100]
Each organization has 30 cards. Its tabs are in turn on its board, its inbox and its list of runs.
"""

import argparse
import resource
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import psutil

from benchmarks.in_process import open_database, percentile
from tests.support.api import Api, Office, eventually
from tests.support.cluster import cluster, cpu_seconds
from tests.support.model import ScriptedModel
from tests.support.receiver import seat_outsider
from tests.support.tabs import OpenTabs, Tab

APPROVALS = 100
# Between two approvals. Each one makes its organization's tabs refresh, which the next one may run into.
PAUSE_SECONDS = 0.3
IDLE_SECONDS = 60


class Company:
    def __init__(self, installation: Any, number: int, model: ScriptedModel) -> None:
        from django.test import Client

        from teamup.ground.actors import Actor
        from teamup.ground.models import User
        from teamup.ground.tenancy import tenant_scope
        from teamup.members.changes import create_organization
        from teamup.members.models import Membership
        from teamup.members.tokens import create_token

        slug = f"sample-{number}"
        user = User.objects.create_user(f"owner@{slug}.example")
        with tenant_scope(create_organization(actor=Actor.operator(), name=slug, slug=slug, owner=user)):
            token = create_token(actor=Actor.operator(), name="Benchmark", member=Membership.objects.get())
        self.api = Api(slug, token.secret, installation.url)
        self.office = Office(self.api, model)
        self.cards = [self.office.card(title=f"Card {place}") for place in range(30)]
        self.agent = seat_outsider(self.api, self.office.team, actions=["comment"])
        session = Client()
        session.force_login(user, "allauth.account.auth_backends.AuthenticationBackend")
        cookies = {name: one.value for name, one in session.cookies.items()}
        paths = (f"teams/{self.office.team['id']}/board/", "inbox/", "runs/")
        with httpx.Client(cookies=cookies, trust_env=False, follow_redirects=True, verify=False) as browser:
            self.pages = [Tab(browser, f"{installation.url}/o/{slug}/{path}") for path in paths]
        self.tabs: list[Tab] = []

    def propose(self) -> dict[str, Any]:
        return self.agent.add(
            "proposals",
            action="comment",
            arguments={"body": f"At {time.time()}"},
            work_item=self.cards[0]["id"],
        )


def approval_times(companies: list[Company]) -> list[float]:
    """The proposals are made first, so that only approvals are timed."""
    held = [(company, company.propose()) for company in (companies * APPROVALS)[:APPROVALS]]
    time.sleep(10)
    times = []
    for company, proposal in held:
        started = time.perf_counter()
        company.api.approve(proposal)
        times.append((time.perf_counter() - started) * 1000)
        time.sleep(PAUSE_SECONDS)
    return times


def seconds_until_shown(company: Company) -> float:
    """From before a new card's request until the last of its organization's boards has it."""
    boards = [tab for tab in company.tabs if "live-board" in tab.paths]
    title = f"New at {time.time()}"
    started = time.perf_counter()
    company.office.card(title=title, status="done")
    eventually(lambda: all(tab.shows("live-board", title) for tab in boards), seconds=300)
    time.sleep(PAUSE_SECONDS)
    return max(tab.shown["live-board"][0] for tab in boards) - started


def idle_cpu(installation: Any) -> float:
    processes = (installation.server.pid, installation.postgresql.pid, installation.redis.process.pid)
    before = sum(map(cpu_seconds, processes))
    time.sleep(IDLE_SECONDS)
    return (sum(map(cpu_seconds, processes)) - before) * 60 / IDLE_SECONDS


def bulk_statuses(companies: list[Company]) -> Counter[int]:
    """Fifty reviewers each approve twenty at the same moment."""
    batches = [(one, [one.propose() for _ in range(20)]) for one in (companies * 50)[:50]]

    def decide(batch: tuple[Company, list[dict[str, Any]]]) -> int:
        shown = [{"id": one["id"], "fingerprint": one["fingerprint"]} for one in batch[1]]
        return (
            batch[0]
            .api.send("POST", "proposals/decide/", {"decision": "approve", "proposals": shown})
            .status_code
        )

    with ThreadPoolExecutor(len(batches)) as reviewers:
        return Counter(reviewers.map(decide, batches))


def main(tabs: int, organizations: int) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with cluster(TEAMUP_REQUESTS_PER_MINUTE="1000000") as installation:
        open_database(installation)
        model = ScriptedModel()
        companies = [Company(installation, number, model) for number in range(organizations)]
        for number in range(tabs):
            company = companies[number % organizations]
            company.tabs.append(company.pages[len(company.tabs) % len(company.pages)].copy())
        alone = percentile(approval_times(companies))
        web = psutil.Process(installation.server.pid)
        with OpenTabs(tab for company in companies for tab in company.tabs) as opened:
            eventually(opened.are_listening, seconds=300)
            time.sleep(5)
            cpu = idle_cpu(installation)
            print(
                f"Idle, with {tabs:,} tabs: {cpu:.2f} CPU s a minute in all, or {cpu / tabs:.4f} for each tab"
            )
            beside_tabs = percentile(approval_times(companies))
            print(
                f"Approval p95: {alone:.0f} ms with no tab, {beside_tabs:.0f} ms with them ({beside_tabs / alone:.2f} times)"
            )
            shown = [seconds_until_shown(company) for company in (companies * 3)[:20]]
            print(f"A change shows on all its boards within {max(shown):.2f} s (slowest of {len(shown)})")
            print(f"The web process: {web.memory_info().rss / 1e6:.0f} MB and {web.num_threads()} threads")
            print(
                f"Refreshes: {opened.count('refreshes'):,}, and {opened.count('turned away'):,} turned away"
            )
            print(f"Fifty bulk decisions at once, by status: {dict(bulk_statuses(companies))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tabs", type=int, default=1000)
    parser.add_argument("--organizations", type=int, default=100)
    main(**vars(parser.parse_args()))
