"""What the pages that decide several proposals share."""

from collections.abc import Mapping

from django import forms
from django.http import QueryDict

from governance.proposals.models import MAX_NOTE_LENGTH
from governance.reviews import bulk
from teamup.ground.errors import Refused
from teamup.ground.web.forms import TextArea


class BulkForm(forms.Form):
    decision = forms.ChoiceField(choices=[(name, name) for name in bulk.DECISIONS])
    note = TextArea(
        rows=1, required=False, max_length=MAX_NOTE_LENGTH, placeholder="One note for all that are ticked"
    )
    note.widget.attrs["data-key"] = "n"


def ticked_fingerprints(posted: QueryDict) -> dict[str, str]:
    """The fingerprint of each ticked proposal as it was shown, by its id."""
    pairs = (value.partition(" ") for value in posted.getlist("proposal"))
    return {key: fingerprint for key, _, fingerprint in pairs}


def lookups_hashes(posted: QueryDict) -> dict[str, str]:
    """Of what was shown of each proposal's lookups, by its id."""
    pairs = (value.partition(" ") for value in posted.getlist("looked_up"))
    return {key: lookups_hash for key, _, lookups_hash in pairs}


def summary_of(verb: str, outcomes: Mapping[str, Refused | None]) -> str:
    refusals = [refusal for refusal in outcomes.values() if refusal]
    done = f"{verb} {len(outcomes) - len(refusals)}."
    return f"{done} Left {len(refusals)} alone: {refusals[0].for_people}" if refusals else done
