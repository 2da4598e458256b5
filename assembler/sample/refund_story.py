"""What riders have asked of the sample's support desk, and what they were charged. Nobody in it is real."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, cycle


@dataclass(frozen=True)
class Request:
    """A rider's request for a refund, with the charge that it is about."""

    number: int
    title: str
    product: str
    charged_cents: int
    asked_cents: int
    # Why the reviewer rejects it. Only a request for somebody else's charge has one.
    objection: str = ""
    # The billing system takes the refund, and its answer is lost.
    loses_answer: bool = False

    @property
    def charge_id(self) -> str:
        return f"CH-{self.number}"

    @property
    def rider_id(self) -> str:
        return f"R-{self.number - 700}"

    @property
    def payer(self) -> str:
        return f"rider{self.number - 700}@riders.example"

    @property
    def requester(self) -> str:
        return "a.friend@riders.example" if self.objection else self.payer

    @property
    def message(self) -> str:
        return f"{self.title}. Please refund ${self.asked_cents / 100:.2f} of charge {self.charge_id}."


@dataclass(frozen=True)
class Day:
    days_ago: int
    requests: tuple[Request, ...]
    # Whether the admin then accepts what is offered.
    accepts_offer: bool = False


_numbers = count(1001)
# The title, and the cents that were charged and asked for.
_RIDES = cycle(
    (
        ("The dock did not take my bike back", 900, 900),
        ("I had a flat tyre after two minutes", 150, 150),
        ("The ride went on after I had parked", 840, 520),
        ("The bike would not unlock", 200, 200),
        ("The battery ran out half way", 610, 300),
        ("The chain came off", 350, 350),
        ("Every dock near me was full", 720, 270),
    )
)
_PASSES = cycle(
    (
        ("My pass renewed after I had cancelled it", 2900, 2900),
        ("I bought a day pass for the wrong day", 1200, 1200),
        ("My dock was closed for half of the month", 2900, 1450),
    )
)


def _requests(product: str, cases: Iterator[tuple[str, int, int]], how_many: int) -> list[Request]:
    taken = [next(cases) for _ in range(how_many)]
    return [Request(next(_numbers), title, product, charged, asked) for title, charged, asked in taken]


def _usual(*, rides: int = 0, passes: int = 0) -> tuple[Request, ...]:
    return (*_requests("ride", _RIDES, rides), *_requests("pass", _PASSES, passes))


_TOO_MUCH = Request(next(_numbers), "The lights were broken, and I want more back", "ride", 450, 2000)
_NOT_THEIRS = Request(
    next(_numbers),
    "My friend no longer needs her pass",
    "pass",
    2900,
    2900,
    objection="Refund a charge only when the rider who paid it asks.",
)
# Refunds of rides earn a rule in the second week. Those of passes have earned a wider one by today.
DAYS = (
    Day(26, _usual(rides=10)),
    Day(22, (*_usual(rides=10), _TOO_MUCH)),
    Day(19, _usual(rides=8), accepts_offer=True),
    Day(15, _usual(rides=3, passes=4)),
    Day(10, (*_usual(rides=7, passes=7), _NOT_THEIRS)),
    Day(5, _usual(rides=10, passes=3)),
    Day(2, _usual(rides=9, passes=1)),
)
TODAY = (
    Request(next(_numbers), "I am moving away, with ten months left", "annual pass", 29_000, 24_000),
    replace(_usual(rides=1)[0], loses_answer=True),
)
FOR_THE_TOUR = Request(next(_numbers), "My pass renewed while I was abroad", "pass", 2900, 2900)
REQUESTS = (*(request for day in DAYS for request in day.requests), *TODAY, FOR_THE_TOUR)
