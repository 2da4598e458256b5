"""The steps that change functions share: find, lock, validate, save and change status."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import cache
from typing import Any, TypeVar, cast
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from django.utils.text import slugify

from teamup.ground.actors import Actor
from teamup.ground.db.prepared import PreparedQuery, prepared
from teamup.ground.db.row_writes import insert_rows, update_if
from teamup.ground.db.unit_of_work import update_later
from teamup.ground.errors import Conflict, Invalid, Missing
from teamup.ground.ids import parse_id
from teamup.ground.text import text_problem

M = TypeVar("M", bound=models.Model)


COUNT_CAP = 999


def count_up_to_cap(rows: models.QuerySet[Any], *order: str) -> int:
    """For a number that is only shown, and must cost the same however many there are. `order` is an index's."""
    return rows.order_by(*order).values("pk")[: COUNT_CAP + 1].count()


def find(rows: models.QuerySet[M], key: object) -> M:
    """Turns an id into a row. One that is malformed, hidden or another tenant's is just missing."""
    row_id = parse_id(key)
    if row_id and (row := rows.filter(pk=row_id).first()):
        return row
    raise Missing


def finder(visible: Callable[[Actor], models.QuerySet[M]]) -> Callable[[Actor, object], M]:
    """`find` among the rows that an actor can see, as a prepared query."""
    by_id = prepared(lambda actor, row_id: visible(actor).filter(pk=row_id))

    def find_visible(actor: Actor, key: object) -> M:
        row_id = parse_id(key)
        if row_id and (row := by_id.first(actor, row_id)):
            return row
        raise Missing

    return find_visible


def lock(rows: models.QuerySet[M]) -> models.QuerySet[M]:
    # NO KEY lets other transactions go on inserting rows that point at these.
    return rows.select_for_update(no_key=True, of=("self",))


def locked(row: M, *related: str) -> M:
    """The row as it is now, held until the transaction ends."""
    found = _lock_by_id(row.__class__, related).first(row.pk)
    if found is None:
        raise Missing
    return cast(M, found)


@cache
def _lock_by_id(model: Any, related: tuple[str, ...]) -> PreparedQuery[[UUID], Any]:
    def by_id(row_id: UUID) -> models.QuerySet[Any]:
        rows = lock(model._default_manager.filter(pk=row_id)).order_by()
        return rows.select_related(*related) if related else rows

    return prepared(by_id)


def validate(row: models.Model, only: Iterable[str] | None = None) -> None:
    problems: dict[str, list[str]] = {}
    names = None if only is None else set(only)
    for field in row._meta.concrete_fields:
        if field.is_relation or not field.editable or (names is not None and field.name not in names):
            continue
        value = getattr(row, field.attname)
        if isinstance(value, str) and (problem := text_problem(value)):
            problems[field.name] = [problem]
        elif isinstance(value, str) and field.max_length and len(value) > field.max_length:
            problems[field.name] = [f"At most {field.max_length:,} characters; this has {len(value):,}."]
        elif not ((field.blank and value in field.empty_values) or (field.null and value is None)):
            try:
                field.clean(value.strip() if isinstance(value, str) else value, row)
            except ValidationError as error:
                problems[field.name] = error.messages
    if problems:
        raise Invalid.of(problems)


def save_valid(row: M, *, unique: str = "", only: list[str] | None = None) -> M:
    """`unique` names the field to blame if the database finds a duplicate."""
    validate(row, only)
    try:
        with transaction.atomic() if unique else nullcontext():
            row.save(update_fields=only)
    except IntegrityError:
        if not unique:
            raise
        raise Invalid.field(unique, f"Another {row._meta.verbose_name} already has this {unique}.") from None
    return row


def insert_valid(row: M) -> M:
    """Like `save_valid`, from prepared SQL, for the rows that every run adds."""
    validate(row)
    insert_rows(row)
    return row


def apply(row: models.Model, changes: Mapping[str, Any], *, unique: str = "") -> list[str]:
    """Saves the values that differ, and returns their names."""
    changed = [name for name, value in changes.items() if getattr(row, name) != value]
    for name in changed:
        setattr(row, name, changes[name])
    if changed:
        save_valid(row, unique=unique, only=changed)
    return changed


def apply_later(row: models.Model, changes: Mapping[str, Any]) -> list[str]:
    """Like `apply`, for a row whose lock is held. It is written with the rest of the unit of work."""
    changed = {name: value for name, value in changes.items() if getattr(row, name) != value}
    vars(row).update(changed)
    validate(row, changed)
    update_later(row, **changed)
    return list(changed)


def transition(row: Any, status: str, **fields: Any) -> None:
    """Changes status along the model's TRANSITIONS. The row count settles a race."""
    _check_transition(row, status)
    if not update_if(row, {"status": status, **fields}, status=row.status):
        raise Conflict(f"This {row._meta.verbose_name} was just changed by someone else.")


def transition_later(row: Any, status: str, **fields: Any) -> None:
    """The same for a row whose lock is held, written with its other changes in the unit of work."""
    _check_transition(row, status)
    update_later(row, status=status, **fields)


def _check_transition(row: Any, status: str) -> None:
    if status not in row.TRANSITIONS.get(row.status, ()):
        raise Conflict(f"This {row._meta.verbose_name} is {row.status}, so it can't become {status}.")


def free_slug(rows: models.QuerySet[Any], name: str, *, fallback: str, field: str = "slug") -> str:
    stem = slugify(name.replace("_", " "))[:40].strip("-") or fallback
    taken = set(rows.filter(**{f"{field}__startswith": stem}).values_list(field, flat=True))
    candidates = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
    return next(slug for slug in candidates if slug not in taken)


def in_batches(rows: models.QuerySet[M], size: int = 500) -> Iterator[list[M]]:
    """Oldest first, with no cursor held open between batches."""
    batch = list(rows.order_by("pk")[:size])
    while batch:
        yield batch
        batch = list(rows.order_by("pk").filter(pk__gt=batch[-1].pk)[:size])
