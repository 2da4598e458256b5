"""How often luck earns an offer, and how long a search takes."""

import tempfile
import time
from contextlib import closing
from random import Random
from typing import Any

from benchmarks.in_process import CHECKOUT, open_database
from benchmarks.lines_of_work import LINES
from benchmarks.shrinking_review import Company, Month
from tests.support.installation import Installation

HISTORIES = 200
LENGTH = 300
LOOKS_EVERY = 10
SHARE_WRONG = 0.2


def random_history(dice: Random, length: int, more_fields: int) -> list[dict[str, Any]]:
    """Right refunds, of which the reviewer rejects one in five all the same."""
    from tests.support.past import decided

    cases = []
    for number in range(length):
        work = LINES[0].right_work(number, dice)
        for field in range(more_fields):
            work.records["order"][f"field_{field}"] = (
                dice.randrange(1000) if field % 2 else dice.choice("abc")
            )
        decision = "rejected" if dice.random() < SHARE_WRONG else "approved"
        cases.append(decided(work.arguments, work.records, decision=decision, requester=work.requester))
    return cases


def is_ever_lucky(original: Any, seed: int) -> bool:
    from governance.actions.registry import find_action
    from governance.lookups.models import Lookup
    from governance.offers.candidates import Candidates
    from governance.offers.history import history_from
    from governance.offers.safe_parts import SafeParts
    from tests.support.past import copy_of

    proposals = [
        copy_of(original, case, original.created_at) for case in random_history(Random(seed), LENGTH, 6)
    ]
    action = find_action(original.action)
    lookups = list(Lookup.objects.filter(action=original.action))
    for length in range(LOOKS_EVERY, LENGTH + 1, LOOKS_EVERY):
        candidates = Candidates(history_from(proposals[:length], original.seat, action, lookups, ""))
        if (
            SafeParts(candidates, bar_percent=90, is_steerable=True, put_back_at=None)
            .find(candidates.all)
            .parts
        ):
            return True
    return False


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Installation(home, embedded=True, fresh=True, PYTHONPATH=CHECKOUT)) as installation,
        closing(Company()) as company,
    ):
        month = Month(installation.serve(), company, seed=1, unseen_share=0)
        month.play(0, range(1))
        open_database(installation)
        from governance.proposals.models import Proposal
        from teamup.ground.models import Organization
        from teamup.ground.tenancy import tenant_scope
        from tests.support.past import copy_into_history

        with tenant_scope(Organization.objects.get()):
            original = Proposal.objects.get()
            cases = random_history(Random(0), 10_000, 92)
            for case in cases:
                if case["decision"] == "rejected":
                    case["card"]["requester"] = "stranger@sample.example"
            copy_into_history(original.pk, cases)
            started = time.monotonic()
            offers = month.api.expect("POST", "rules/suggest/")["results"]
            seconds = time.monotonic() - started
            print(f"10,000 decisions with 100 fields: {len(offers)} offers in {seconds:.1f} s", flush=True)
            lucky = sum(is_ever_lucky(original, seed) for seed in range(HISTORIES))
            print(f"{lucky} of {HISTORIES} random histories were ever offered a rule to allow")


if __name__ == "__main__":
    main()
