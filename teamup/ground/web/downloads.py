"""CSV that a spreadsheet opens as text, streamed in batches."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponseBase

from teamup.ground.rows import in_batches
from teamup.ground.web.streams import stream_batches

M = TypeVar("M", bound=Model)


def csv_download(
    request: HttpRequest,
    name: str,
    header: Sequence[str],
    rows: QuerySet[M],
    as_row: Callable[[Any], Sequence[Any]],
    *,
    present_batch: Callable[[list[M]], Iterable[Any]] = list,
) -> HttpResponseBase:
    """`present_batch` can look up what a whole batch needs. `as_row` gets each thing that it returns."""

    def batches() -> Iterator[str]:
        # The mark makes Excel read it as UTF-8.
        yield "\ufeff" + _lines([header])
        for batch in in_batches(rows):
            yield _lines(map(as_row, present_batch(batch)))

    return download(request, name, batches(), content_type="text/csv; charset=utf-8")


def download(
    request: HttpRequest,
    name: str,
    batches: Iterator[str] | Iterator[bytes],
    *,
    content_type: str = "application/jsonl",
) -> HttpResponseBase:
    response = stream_batches(request, batches, content_type=content_type)
    response["Content-Disposition"] = f'attachment; filename="{name}"'
    return response


def _lines(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, date):
        return value.isoformat()
    # An apostrophe keeps a cell that looks like a formula as text.
    return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[=+@＝＋－＠-]", value) else value
