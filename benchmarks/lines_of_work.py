"""Three made-up lines of work for the simulated month: their records, right calls and mistakes."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any


@dataclass
class Work:
    """One card. It is made right, and a mistake then changes it."""

    requester: str
    arguments: dict[str, Any]
    # By the lookup's name. Each is served at /NAME/ID.
    records: dict[str, dict[str, Any]]


Mistake = Callable[[Work, Random], None]


@dataclass(frozen=True)
class Line:
    action: str
    # Each lookup's name, with the CEL of its id.
    lookups: dict[str, str]
    right_work: Callable[[int, Random], Work]
    # By the note that the reviewer writes.
    mistakes: dict[str, Mistake]
    late_mistakes: dict[str, Mistake]


def _sets_argument(name: str, value: Callable[[Work, Random], Any]) -> Mistake:
    return lambda work, dice: work.arguments.update({name: value(work, dice)})


def _finds(record: str, **fields: Any) -> Mistake:
    return lambda work, dice: work.records[record].update(fields)


def _is_someone_elses(record: str) -> Mistake:
    return lambda work, dice: work.records[record].update(email=f"other{dice.randrange(9999)}@sample.example")


def _refund(number: int, dice: Random) -> Work:
    email = f"rider{number}@sample.example"
    price = round(dice.lognormvariate(8.3, 0.6))
    order = {
        "id": f"O-{number}",
        "email": email,
        "cents": price,
        "status": dice.choice(["delivered", "delivered", "shipped"]),
        "placed_on": f"2026-{dice.randint(1, 9):02}-{dice.randint(1, 28):02}",
        "items": dice.randint(1, 4),
    }
    cents = price if dice.random() < 0.6 else round(price * dice.uniform(0.2, 0.9))
    reason = dice.choice(["damaged", "late", "wrong_size"])
    return Work(email, {"order_id": order["id"], "cents": cents, "reason": reason}, {"order": order})


def _payment(number: int, dice: Random) -> Work:
    vendor_number = dice.randrange(60)
    vendor = {"id": f"V-{number}", "name": f"Vendor {vendor_number}", "is_blocked": False}
    invoice = {
        "id": f"I-{number}",
        "vendor_id": vendor["id"],
        "iban": f"XX{vendor_number:018}",
        "total": round(dice.lognormvariate(6, 0.8), 2),
        "currency": dice.choice(["EUR", "EUR", "GBP"]),
        "state": "accepted",
    }
    arguments = {
        "invoice_id": invoice["id"],
        "account": invoice["iban"],
        "amount": invoice["total"],
        "currency": invoice["currency"],
    }
    return Work("", arguments, {"invoice": invoice, "vendor": vendor})


def _access(number: int, dice: Random) -> Work:
    email = f"staff{number}@sample.example"
    employment = dice.choice(["staff", "staff", "contractor"])
    employee = {
        "id": number,
        "email": email,
        "department": dice.choice(["sales", "finance", "support", "engineering"]),
        "employment": employment,
    }
    role = "read" if employment == "contractor" else dice.choice(["read", "write"])
    arguments = {"employee_id": number, "role": role, "days": dice.choice([1, 7, 30])}
    return Work(email, arguments, {"employee": employee})


def _lets_a_contractor_write(work: Work, dice: Random) -> None:
    work.records["employee"]["employment"] = "contractor"
    work.arguments["role"] = "write"


LINES = (
    Line(
        "refund",
        {"order": "arguments.order_id"},
        _refund,
        {
            "Refund only the requester's own order.": _is_someone_elses("order"),
            "That is more than they paid.": _sets_argument(
                "cents", lambda work, dice: work.records["order"]["cents"] + dice.randint(100, 3000)
            ),
            "This order is refunded already.": _finds("order", status="refunded"),
        },
        {"The bank has taken this one back already.": _finds("order", status="chargeback")},
    ),
    Line(
        "pay",
        {"invoice": "arguments.invoice_id", "vendor": "lookups.invoice.vendor_id"},
        _payment,
        {
            "Pay only to the account on the invoice.": _sets_argument(
                "account", lambda work, dice: f"YY{dice.randrange(10**18):018}"
            ),
            "The amount is not the invoice's.": _sets_argument(
                "amount", lambda work, dice: round(work.arguments["amount"] * dice.choice([0.1, 10]), 2)
            ),
            "This vendor is blocked.": _finds("vendor", is_blocked=True),
        },
        {
            "We never pay for speed.": _sets_argument("is_urgent", lambda work, dice: True),
            "This invoice is disputed.": _finds("invoice", state="disputed"),
        },
    ),
    Line(
        "grant",
        {"employee": "arguments.employee_id"},
        _access,
        {
            "People ask for their own access.": _is_someone_elses("employee"),
            "Nobody gets admin by a card.": _sets_argument("role", lambda work, dice: "admin"),
            "Contractors only read.": _lets_a_contractor_write,
        },
        {"Access lasts a month at most.": _sets_argument("days", lambda work, dice: 365)},
    ),
)
