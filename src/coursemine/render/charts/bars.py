"""Bars and heat maps: counts and means by name, and counts over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from coursemine.render.charts.base import (
    DARK,
    GREY,
    ROW,
    SHADES,
    WIDTH,
    Chart,
    amount,
    chart,
    head_count,
    keyed,
    layer,
    names,
    told_apart,
)
from coursemine.render.charts.svg.scales import Spec
from coursemine.render.formats import plain

SMALL_WIDTH = 272
# The columns to stack, each with its words and colour.
Parts = Mapping[str, tuple[str, str]]
_TEXT_AFTER_BAR = {"type": "text", "align": "left", "dx": 5}


def bars(rows: pl.DataFrame, title: str, *, of: int | None = None) -> Chart:
    """A chart of horizontal bars.

    `rows` has name, value and text. With `of`, the values count students out of so many.
    """
    y = names("name", rows["name"])
    x = (
        amount("value", title, axis={"tickCount": 6})
        if of is None
        else head_count("value", title, of)
    )
    return chart(
        rows,
        ROW * rows.height,
        layer({"type": "bar", "color": DARK, "height": {"band": 0.8}}, x=x, y=y),
        layer(_TEXT_AFTER_BAR, x=x, y=y, text={"field": "text"}),
    )


def small_bars(rows: list[tuple[str, float, str]], *, lead: int = 0) -> Chart:
    """A few bars of name, value and text without an axis. The one at `lead` stands out."""
    frame = pl.DataFrame(rows, {"name": str, "value": float, "text": str}, orient="row")
    frame = told_apart(frame, 16)
    frame = frame.with_columns(colour=pl.Series([GREY] * len(rows)).scatter(lead % len(rows), DARK))
    room = {"domainMax": 1.35 * max(1e-9, *frame["value"]), "nice": False}  # for the texts
    x, y = amount("value", axis=None, scale=room), names("name", frame["name"], labelLimit=105)
    colour = {"field": "colour", "scale": None}
    return chart(
        frame,
        ROW * len(rows),
        layer({"type": "bar", "height": {"band": 0.8}}, x=x, y=y, color=colour),
        layer(_TEXT_AFTER_BAR, x=x, y=y, text={"field": "text"}),
        width=SMALL_WIDTH,
    )


def stacked_bars(rows: pl.DataFrame, parts: Parts, title: str, of: int) -> Chart:
    """A chart of stacked bars. `rows` has name, and a column for each of `parts`."""
    long, colours = _stacked(rows, parts)
    bar = {"type": "bar", "height": {"band": 0.8}, "stroke": "white", "strokeWidth": 0.5}
    x, y = head_count("value", title, of), names("name", rows["name"])
    return chart(long, ROW * rows.height, layer(bar, x=x, y=y, **colours))


def columns(rows: pl.DataFrame, title: str, of: int, parts: Parts | None = None) -> Chart:
    """A chart of columns over time.

    `rows` has name in order of time, and value or a column for each of `parts`.
    """
    x = names("name", rows["name"], **time_axis(rows["name"]))
    drawn, colours = _stacked(rows, parts) if parts else (rows, {})
    bar = layer({"type": "bar", "color": DARK}, x=x, y=head_count("value", title, of), **colours)
    return chart(drawn, 170, bar, width=min(WIDTH, 300 + 40 * rows.height))


def time_axis(labels: pl.Series, most: int = 10) -> dict[str, object]:
    every = -(-len(labels) // most) or 1
    return {"labelAngle": 0, "values": list(map(plain, labels.gather_every(every)))}


def _stacked(rows: pl.DataFrame, parts: Parts) -> tuple[pl.DataFrame, Spec]:
    long = pl.concat(
        rows.select("name", value=pl.col(key).fill_null(0), part=pl.lit(words), order=pl.lit(order))
        for order, (key, (words, _colour)) in enumerate(parts.items())
    )
    return long, {"color": keyed("part", dict(parts.values())), "order": {"field": "order"}}


def heat_map(
    cells: pl.DataFrame,
    rows: Sequence[str],
    columns: Sequence[str],
    title: str,
    axis: dict[str, Any],
    *,
    top: float | None = None,
) -> Chart:
    """A heat map.

    `cells` has row, column and value. Values are counts, unless `top` ends their scale.
    """
    highest = top or -(-max(cells["value"].to_list(), default=1) // len(SHADES)) * len(SHADES)
    limits = [round(highest * step / len(SHADES), 2) for step in range(1, len(SHADES))]
    shade = amount(
        "value",
        title,
        scale={"type": "threshold", "domain": limits, "range": SHADES},
    )
    rectangles = layer(
        {"type": "rect", "stroke": "white", "strokeWidth": 1},
        x=names("column", columns, **axis),
        y=names("row", rows),
        color=shade,
    )
    return chart(cells, 18 * len(rows), rectangles)
