"""Figures as server-rendered SVG. Sizes are percentages, so a chart fits any width with its text unscaled."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString


@dataclass(frozen=True)
class Bar:
    label: str
    # None where there is nothing to measure, which is not drawn as zero.
    value: float | None
    text: str
    url: str = ""
    note: str = ""


def columns(bars: Sequence[Bar], *, title: str, top: float = 0, top_text: str = "") -> SafeString:
    """One column for each step of time."""
    tallest = max(bars, key=lambda bar: bar.value or 0)
    step, scale = 100 / len(bars), top or tallest.value or 1
    drawn = []
    for place, bar in enumerate(bars):
        height = max((bar.value or 0) / scale * 100, 1) if bar.value is not None else 0
        sizes = {"x": (place + 0.15) * step, "width": step * 0.7, "y": 100 - height, "height": height}
        drawn.append({"bar": bar, **{name: f"{size:.2f}%" for name, size in sizes.items()}})
    context = {
        "title": title,
        "columns": drawn,
        "top": top_text or tallest.text,
        "first": bars[0],
        "last": bars[-1],
    }
    return render_to_string("parts/charts.html#columns", context)


def ranking(bars: Sequence[Bar], *, most: int = 12) -> SafeString:
    ordered = sorted(bars, key=lambda bar: -(bar.value or 0))
    scale = (ordered[0].value if ordered else 0) or 1
    rows = [{"bar": bar, "width": f"{(bar.value or 0) / scale * 100:.2f}%"} for bar in ordered[:most]]
    return render_to_string("parts/charts.html#ranking", {"rows": rows, "more": len(ordered) - most})
