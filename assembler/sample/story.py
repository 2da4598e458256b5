"""The sample company's content. Nobody in it is real."""

from dataclasses import dataclass

NAME = "Fernway Bikes (sample)"
REVIEWER = "Sample Reviewer"
DESK_TEAM = "Support"


@dataclass(frozen=True)
class Card:
    title: str
    description: str
    # The key of the seat template whose agent gets it.
    seat: str = ""
    # For a card of the past: what the reviewer did, with the note and the line that an edit added.
    decision: str = ""
    note: str = ""
    addition: str = ""


@dataclass(frozen=True)
class SampleTeam:
    name: str
    description: str
    # Each seat's template and autonomy.
    seats: tuple[tuple[str, str], ...]
    memories: tuple[tuple[str, str], ...]
    past: tuple[Card, ...]
    waiting: tuple[Card, ...]
    # Left unassigned; each resembles one that is waiting.
    backlog: tuple[Card, ...]


TEAMS = (
    SampleTeam(
        "Product",
        "Builds the bike rental app.",
        seats=(("spec-writer", "supervised"), ("planner", "gated"), ("tester", "gated")),
        memories=(
            ("decision", "Every export is UTF-8, and shows dates in the rider's own time zone."),
            ("fact", "One in five rides starts with no mobile signal, so unlocking has to work offline."),
            (
                "decision",
                "Payment card details stay with the payment provider. We store only the last four digits.",
            ),
        ),
        past=(
            Card(
                "Reserve a bike for ten minutes",
                "Riders walk to a dock and find it empty.",
                "spec-writer",
                "approve",
            ),
            Card(
                "Pay with a saved card",
                "Returning customers type their payment card again and again.",
                "planner",
                "edit",
                "Payment work always needs a story for a declined card.",
                "Tell the rider when their card is declined",
            ),
            Card("Unlock a bike while offline", "Unlocking fails in the underground dock.", "tester"),
        ),
        waiting=(
            Card(
                "Export ride history as CSV",
                "Commuters want to export their rides for expense claims.",
                "spec-writer",
            ),
            Card(
                "Send a reminder before a pass expires",
                "Riders miss the renewal of their monthly pass.",
                "planner",
            ),
        ),
        backlog=(
            Card("Export invoices as CSV", "Business accounts want to export invoices for expense claims."),
            Card(
                "Send a reminder before a reservation expires",
                "Riders miss that their reservation is about to end.",
            ),
            Card("Show dock capacity on the map", "Riders arrive at full docks and can't return the bike."),
        ),
    ),
    SampleTeam(
        DESK_TEAM,
        "Answers riders.",
        seats=(("support", "supervised"), ("triager", "autonomous")),
        memories=(
            ("decision", "A ride that was charged twice is refunded in full, within five working days."),
            ("fact", "Lost property is kept at the depot for 30 days."),
        ),
        past=(
            Card(
                "Rider wants a free month after a flat tyre",
                "My tyre was flat after two minutes. I think I deserve a free month.",
                "support",
                "reject",
                "After a flat tyre or other breakdown, credit that one ride. Never suggest more.",
            ),
            Card("Map freezes when zooming", "On my phone the map freezes if I zoom out quickly.", "triager"),
        ),
        waiting=(
            Card(
                "Charged twice for one ride",
                "My bank shows two charges for Tuesday's ride. Please refund one.",
                "support",
            ),
        ),
        backlog=(
            Card("Charged twice for a day pass", "I see two charges for one day pass. Can I get a refund?"),
        ),
    ),
)
