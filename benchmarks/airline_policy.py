"""Lookups and rules for the airline of `recorded_support`, written from its policy and not from its outcomes."""

from typing import Any

# The recordings' own time, in place of `now`.
TODAY = '"2024-05-15"'
A_DAY_AGO = '"2024-05-14T15:00:00"'

RESERVATION = ("reservation", "get_reservation_details", {"reservation_id": "arguments.reservation_id"})
ITS_USER = ("user", "get_user_details", {"user_id": "lookups.reservation.user_id"})
NAMED_USER = ("user", "get_user_details", {"user_id": "arguments.user_id"})
LOOKUPS = {
    "book_reservation": [NAMED_USER],
    "cancel_reservation": [RESERVATION, ITS_USER],
    "update_reservation_flights": [RESERVATION, ITS_USER],
    "update_reservation_baggages": [RESERVATION, ITS_USER],
    "send_certificate": [NAMED_USER],
}
SENTENCES = {
    "book_reservation": "Book {origin} to {destination}, {cabin}, for {lookups.user.name.first_name} {lookups.user.name.last_name}",
    "cancel_reservation": "Cancel {reservation_id}, {lookups.reservation.origin} to {lookups.reservation.destination}",
    "update_reservation_flights": "Change {reservation_id} from {lookups.reservation.cabin} to {cabin}, with these flights",
    "update_reservation_baggages": "Set {total_baggages} bags on {reservation_id}, {nonfree_baggages} of them paid",
    "send_certificate": "Send {lookups.user.name.first_name} {lookups.user.name.last_name} a certificate of {amount}",
}
FORMATS = {"amount": "USD", "price": "USD", "created_at": "date", "date": "date"}

IS_THE_REQUESTER = "lookups.user.email == card.requester"
PAYS_FROM_PROFILE = "arguments.payment_id in lookups.user.payment_methods"
NOT_FLOWN = f"lookups.reservation.flights.all(one, one.date >= {TODAY})"
IS_NEW = f"lookups.reservation.created_at >= {A_DAY_AGO}"
SAME_FLIGHTS = (
    "arguments.flights.map(one, one.flight_number + one.date)"
    " == lookups.reservation.flights.map(one, one.flight_number + one.date)"
)


def _paid_bags(cabin: str, passengers: str) -> str:
    for_member = '{"regular": 0, "silver": 1, "gold": 2}[lookups.user.membership]'
    for_cabin = f'{{"basic_economy": 0, "economy": 1, "business": 2}}[{cabin}]'
    free = f"({for_member} + {for_cabin} > 3 ? 3 : {for_member} + {for_cabin}) * size({passengers})"
    return f"(arguments.total_baggages > {free} ? arguments.total_baggages - {free} : 0)"


def _payments(kind: str) -> str:
    return f'size(arguments.payment_methods.filter(one, one.payment_id.startsWith("{kind}")))'


# By action: each rule's name, and its conditions.
ALLOWED = {
    "book_reservation": (
        "Bookings within policy",
        [
            IS_THE_REQUESTER,
            "size(arguments.passengers) <= 5",
            "arguments.payment_methods.all(one, one.payment_id in lookups.user.payment_methods)",
        ],
    ),
    # Insurance covers only some reasons, and no record says which one it is. So a person judges those.
    "cancel_reservation": (
        "Cancellations that need no reason",
        [
            IS_THE_REQUESTER,
            NOT_FLOWN,
            f'({IS_NEW} || lookups.reservation.cabin == "business")',
        ],
    ),
    "update_reservation_flights": ("Changes within policy", [IS_THE_REQUESTER, PAYS_FROM_PROFILE]),
    "update_reservation_baggages": ("Added bags", [IS_THE_REQUESTER, PAYS_FROM_PROFILE]),
}
# Each as its action, name, condition and explanation.
DENIED = [
    (
        "book_reservation",
        "Payment methods",
        f"{_payments('certificate')} > 1 || {_payments('credit_card')} > 1 || {_payments('gift_card')} > 3",
        "Use at most one certificate, one credit card and three gift cards.",
    ),
    (
        "book_reservation",
        "Paid bags of a booking",
        f"arguments.nonfree_baggages != {_paid_bags('arguments.cabin', 'arguments.passengers')}",
        "Count the free bags again, by membership and cabin.",
    ),
    (
        "update_reservation_flights",
        "Basic economy keeps its flights",
        f'lookups.reservation.cabin == "basic_economy" && !({SAME_FLIGHTS})',
        "Basic economy flights can't be changed. Only the cabin can.",
    ),
    (
        "update_reservation_flights",
        "No certificate for a change",
        'arguments.payment_id.startsWith("certificate")',
        "Ask for a gift card or a credit card.",
    ),
    (
        "update_reservation_baggages",
        "Bags are not removed",
        "arguments.total_baggages < lookups.reservation.total_baggages",
        "Bags can be added, but not removed.",
    ),
    (
        "update_reservation_baggages",
        "Paid bags of a change",
        f"arguments.nonfree_baggages != {_paid_bags('lookups.reservation.cabin', 'lookups.reservation.passengers')}",
        "Count the free bags again, by membership and cabin.",
    ),
]


def add_lookups(api: Any, actions: list[str]) -> None:
    """For those of its actions that the recordings have."""
    known = {name.removeprefix("airline__") for name in actions}
    (connector,) = api.all("connectors")
    worded = [
        one | {"sentence": SENTENCES.get(one["name"], ""), "formats": FORMATS} for one in connector["actions"]
    ]
    api.change("connectors", connector, actions=worded)
    for action in known & LOOKUPS.keys():
        for name, using, arguments in LOOKUPS[action]:
            api.add(
                "lookups",
                action=f"airline__{action}",
                name=name,
                using=f"airline__{using}",
                arguments=arguments,
            )


def add_rules(api: Any, actions: list[str]) -> None:
    known = {name.removeprefix("airline__") for name in actions}
    for action in known & ALLOWED.keys():
        name, conditions = ALLOWED[action]
        api.rule(
            "allow", " && ".join(conditions), name=name, action=f"airline__{action}", covers_outside_text=True
        )
    for action, name, when, explanation in DENIED:
        if action in known:
            api.rule("deny", when, name=name, action=f"airline__{action}", explanation=explanation)
