"""Forms that change a stored row, and never undo what a colleague saved after the page was opened.

The page carries a hash of each value as it was shown. When it is posted, a field is in one of three states:

- Its person left it alone. It takes the value that is stored now, whatever the page showed.
- Only its person changed it. It is saved.
- Someone else changed it too. Nothing is saved, and the page shows both values. Saving again overrules.

A list, such as ticked boxes or a card's labels, has a hash for each item. What its person added or removed
is applied to the list that is stored now, so it never clashes.

A post with no hashes comes from a script, and is saved as it is.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

from django import forms
from django.db import transaction
from django.http import QueryDict

from teamup.ground.decoding import unix_lines
from teamup.ground.errors import Conflict
from teamup.ground.rows import locked
from teamup.ground.web.list_fields import as_posted, holds_items, items_in

SHOWN_FIELD = "shown"
CLASH_MESSAGE = (
    "Someone changed this meanwhile, so nothing was saved. Save again to replace theirs with yours."
)


@dataclass(frozen=True)
class Clash:
    """One field that two people changed, with both values as a person reads them."""

    label: str
    theirs: str
    yours: str

    @property
    def is_long(self) -> bool:
        return any(len(text) > 80 or "\n" in text for text in (self.theirs, self.yours))


class EditForm(forms.Form):
    """Without a row it adds one, and is a plain form.

    The template includes "forms/errors.html" inside its <form>, or renders the whole form. The view saves so:

        with refusals_shown_on(form), form.saving():
            update_team(actor=request.actor, team=team, **form.changes)
    """

    # Fields that only make sense as a set, such as the rows of a condition. One person's set wins whole.
    edited_together: ClassVar[tuple[tuple[str, ...], ...]] = ()

    def __init__(self, data: QueryDict | None = None, *, row: Any = None, **options: Any) -> None:
        self.row = row
        self.clashes: list[Clash] = []
        if row is not None:
            options["initial"] = {**options.get("initial", {}), **self.stored_values(row)}
        super().__init__(None if data is None else data.copy(), **options)

    def stored_values(self, row: Any) -> dict[str, Any]:
        """What each field shows for the row. A field that is left out, such as a secret, starts empty."""
        return {name: getattr(row, name) for name in self.base_fields if hasattr(row, name)}

    def lock_row(self) -> Any:
        """The row as it is now. Override this where the change takes another lock before the row's."""
        return locked(self.row)

    @property
    def shown(self) -> str:
        """The hashes that the page carries."""
        if self.row is None:
            return ""
        return json.dumps(self._posted_hashes() or self._stored_hashes(self.initial))

    @property
    def changes(self) -> dict[str, Any]:
        """The cleaned values that differ from the stored ones. For a new row, all of them."""
        if self.row is None:
            return dict(self.cleaned_data)
        stored, typed = self._stored_hashes(self.initial), self._typed_hashes()
        unchanged = {name for name in stored if stored[name] == typed[name]}
        return {name: value for name, value in self.cleaned_data.items() if name not in unchanged}

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Holds the row for the change, and refuses if it was saved again since this request read it."""
        with transaction.atomic():
            if self.row is not None and self._posted_hashes():
                latest = {**self.initial, **self.stored_values(self.lock_row())}
                if self._stored_hashes(latest) != self._stored_hashes(self.initial):
                    raise Conflict(
                        "Someone saved this at the same moment, so yours was not saved. Save again."
                    )
            yield

    def full_clean(self) -> None:
        if self.is_bound and self.row is not None:
            self._merge_with_stored()
        super().full_clean()
        if self.clashes:
            self.add_error(None, CLASH_MESSAGE)

    def _merge_with_stored(self) -> None:
        shown = self._posted_hashes()
        if not shown:
            return
        stored, typed = self._stored_hashes(self.initial), self._typed_hashes()
        for names in self._units(stored):
            # A field that the page did not have yet was left alone.
            as_shown = [shown.get(name, typed[name]) for name in names]
            as_stored = [stored[name] for name in names]
            as_typed = [typed[name] for name in names]
            if as_stored in (as_shown, as_typed):
                continue
            if as_typed == as_shown:
                for name in names:
                    self._take_stored_value(name)
            elif len(names) == 1 and holds_items(self.fields[names[0]]):
                self._merge_items(names[0], shown_hashes=str(as_shown[0]).split())
            else:
                self.clashes += [self._clash(name) for name in names if stored[name] != typed[name]]
        # If the page comes back, its person has now seen what is stored.
        self._posted[SHOWN_FIELD] = json.dumps(stored)

    def _merge_items(self, name: str, *, shown_hashes: list[str]) -> None:
        field = self.fields[name]
        stored = items_in(field, self._stored_texts(name, self.initial))
        typed = items_in(field, self._typed_texts(name))
        kept = [item for item in stored if item in typed or _hash([item]) not in shown_hashes]
        added = [item for item in typed if item not in stored and _hash([item]) not in shown_hashes]
        self._posted.setlist(self.add_prefix(name), as_posted(field, kept + added))

    def _units(self, names: Iterable[str]) -> list[list[str]]:
        """The fields in the sets that are merged: each by itself, unless it is edited together with others."""
        present = list(names)
        sets = [[name for name in together if name in present] for together in self.edited_together]
        in_a_set = {name for together in sets for name in together}
        return sets + [[name] for name in present if name not in in_a_set]

    @property
    def _posted(self) -> QueryDict:
        assert isinstance(self.data, QueryDict)
        return self.data

    def _posted_hashes(self) -> dict[str, Any]:
        try:
            hashes = json.loads(self.data.get(SHOWN_FIELD, ""))
        except (ValueError, RecursionError):
            return {}
        return hashes if isinstance(hashes, dict) else {}

    def _editable_names(self) -> list[str]:
        return [name for name, field in self.fields.items() if not (field.disabled or field.widget.is_hidden)]

    def _stored_hashes(self, values: Mapping[str, Any]) -> dict[str, str]:
        return {
            name: self._hash_of(name, self._stored_texts(name, values)) for name in self._editable_names()
        }

    def _typed_hashes(self) -> dict[str, str]:
        return {name: self._hash_of(name, self._typed_texts(name)) for name in self._editable_names()}

    def _hash_of(self, name: str, texts: list[str]) -> str:
        field = self.fields[name]
        if holds_items(field):
            return " ".join(_hash([item]) for item in items_in(field, texts))
        return _hash(texts)

    def _stored_texts(self, name: str, values: Mapping[str, Any]) -> list[str]:
        """What a browser would post for the field, if it showed this stored value."""
        field = self.fields[name]
        value = field.prepare_value(values.get(name, field.initial))
        if isinstance(field.widget, forms.CheckboxInput):
            return _texts(bool(value))
        return _texts(field.widget.format_value(value))

    def _typed_texts(self, name: str) -> list[str]:
        return _texts(self[name].data)

    def _take_stored_value(self, name: str) -> None:
        self._posted.pop(self.add_prefix(name), None)
        for text in self._stored_texts(name, self.initial):
            self._posted.appendlist(self.add_prefix(name), text)

    def _clash(self, name: str) -> Clash:
        field = self.fields[name]
        if isinstance(field.widget, forms.PasswordInput):
            return Clash(str(self[name].label), theirs="the stored secret", yours="a new secret")
        theirs = _readable(field, self._stored_texts(name, self.initial))
        return Clash(str(self[name].label), theirs=theirs, yours=_readable(field, self._typed_texts(name)))


def hash_of_text(text: str) -> str:
    """As a page carries it, for a field that shows this text."""
    return _hash(_texts(text))


def _texts(value: Any) -> list[str]:
    """One spelling for a value, since browsers change line breaks and leave out what is empty or unticked."""
    if isinstance(value, bool):
        return ["on"] if value else []
    values = value if isinstance(value, list | tuple) else [value]
    texts = (unix_lines(str(one)) for one in values if one is not None)
    return sorted(text for text in texts if text.strip())


def _hash(texts: list[str]) -> str:
    trimmed = [text.strip() for text in texts]
    return hashlib.sha256(json.dumps(trimmed).encode()).hexdigest()[:16]


def _readable(field: forms.Field, texts: list[str]) -> str:
    if isinstance(field.widget, forms.CheckboxInput):
        return "ticked" if texts else "not ticked"
    labels = {str(value): str(label) for value, label in getattr(field, "choices", ())}
    return ", ".join(labels.get(text, text) for text in texts or [""])
