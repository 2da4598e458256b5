"""How an action's fields and values read for people: 24000 as $240.00, `lookups.order.email` as a phrase."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

from teamup.ground.errors import Invalid

MAX_FORMATS = 50
# A format by a field's whole path, or by its last name for every field of that name.
Formats = Mapping[str, str]
PLACE = re.compile(r"\{([\w.-]+)\}")
_MONEY = re.compile(r"([A-Z]{3})( cents)?")
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}


def check_formats(formats: Any) -> None:
    if not isinstance(formats, dict) or len(formats) > MAX_FORMATS:
        raise Invalid.field("formats", f"Give a format for each of at most {MAX_FORMATS} fields.")
    for name, format_name in formats.items():
        if not isinstance(format_name, str) or not (format_name == "date" or _MONEY.fullmatch(format_name)):
            advice = "Use a currency such as USD, “USD cents” for hundredths of it, or “date”."
            raise Invalid.field("formats", f"The format of “{name}” is unknown. {advice}")


def check_sentence(sentence: str) -> None:
    if {"{", "}"} & set(PLACE.sub("", sentence)):
        raise Invalid.field(
            "sentence", "Put each field's name in braces, as in {cents} or {lookups.order.cents}."
        )


def path_of_place(name: str) -> tuple[str, ...]:
    """A name in a sentence is an argument's, unless it says otherwise."""
    path = tuple(name.split("."))
    return path if len(path) > 1 and path[0] in ("arguments", "lookups", "card") else ("arguments", *path)


def format_of(path: Sequence[str] | None, formats: Formats) -> str:
    names = [".".join(path[start:]) for start in range(len(path))] if path else []
    return next((formats[name] for name in names if name in formats), "")


def shown_value(value: Any, format_name: str = "") -> str:
    """A value that does not fit its format is shown as it is."""
    is_number = type(value) in (int, float, Decimal)
    if is_number and (money := _MONEY.fullmatch(format_name)):
        return _as_money(Decimal(str(value)) / (100 if money[2] else 1), money[1])
    if format_name == "date" and isinstance(value, str):
        with suppress(ValueError):
            return _as_date(value)
    if isinstance(value, Decimal):
        return f"{value.normalize():,f}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def name_in_words(name: str) -> str:
    return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


def without_unit(words: str) -> str:
    """For a field that is shown as money, since "$240.00" is no number of cents."""
    return re.sub(r"^(amount )?cents$", "amount", words)


def field_in_words(path: Sequence[str]) -> str:
    variable, *names = path
    words = [without_unit(name_in_words(name)) for name in names]
    if tuple(path) in (("card", "requester"), ("run", "requester")):
        return "the requester"
    if variable == "lookups" and len(words) > 1:
        return f"the {words[0]}'s {' '.join(words[1:])}"
    if variable in ("arguments", "lookups") and words:
        return f"the {' '.join(words)}"
    return f"the {variable}'s {' '.join(words)}" if words else f"the {variable}"


def _as_money(amount: Decimal, currency: str) -> str:
    # A fraction of a cent is shown, since a reviewer must see what is really sent.
    digits = f"{abs(amount):,.2f}" if amount * 100 == int(amount * 100) else f"{abs(amount).normalize():,f}"
    return f"{'−' if amount < 0 else ''}{_SYMBOLS.get(currency, f'{currency} ')}{digits}"


def _as_date(text: str) -> str:
    moment = datetime.fromisoformat(text)
    return f"{moment:%-d %b %Y, %H:%M %Z}".strip() if ":" in text else f"{moment:%-d %b %Y}"
