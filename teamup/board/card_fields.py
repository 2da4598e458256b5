"""The fields beside a card. Each is a form of its own, so saving one never touches another."""

from dataclasses import dataclass

from django.forms import BoundField

from teamup.board.forms import CardFieldsForm
from teamup.board.models import WorkItem
from teamup.ground.web.links import org_url

DETAILS = ("priority", "due_on", "labels", "parent")
# The route that saves each field, in the page's order.
_ROUTES = {"status": "work_item_move", "seat": "work_item_assign"} | dict.fromkeys(
    DETAILS, "work_item_details"
)


@dataclass(frozen=True)
class CardField:
    form: CardFieldsForm

    @property
    def control(self) -> BoundField:
        (only,) = self.form
        return only

    @property
    def url(self) -> str:
        return org_url(_ROUTES[self.control.name], self.form.row.pk)


def card_fields(card: WorkItem, refused: CardFieldsForm | None = None) -> list[CardField]:
    """A form that was refused takes its field's place, with what was typed."""
    return [
        CardField(
            refused if refused and name in refused.fields else CardFieldsForm(None, card=card, names=[name])
        )
        for name in _ROUTES
    ]
