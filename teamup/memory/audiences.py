"""Which seats a memory is for. A lesson about one seat's work stays out of unrelated seats' prompts."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

# The arguments of `audience_of`, as a memory has them.
AUDIENCE_FIELDS = ("scope", "seat_id", "skill", "is_for_any_seat", "is_pinned", "is_shared")


@dataclass(frozen=True)
class Reader:
    """A seat at work, with the keys of its skills."""

    seat_id: UUID | None
    skills: Collection[str] = ()


@dataclass(frozen=True)
class Audience:
    is_everyone: bool = False
    seat_id: UUID | None = None
    # Seats that have it are in the audience too.
    skill: str = ""

    def includes(self, reader: Reader) -> bool:
        is_its_seat = self.seat_id is not None and self.seat_id == reader.seat_id
        return self.is_everyone or is_its_seat or self.skill in reader.skills


EVERYONE = Audience(is_everyone=True)


def audience_of(
    scope: str, seat_id: UUID | None, skill: str, is_for_any_seat: bool, is_pinned: bool, is_shared: bool
) -> Audience:
    if is_pinned or is_shared or scope == "team":
        return EVERYONE
    if scope == "seat":
        return Audience(seat_id=seat_id)
    return EVERYONE if is_for_any_seat else Audience(seat_id=seat_id, skill=skill)
