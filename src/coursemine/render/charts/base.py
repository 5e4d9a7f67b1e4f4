"""What all charts share: their look and their common encodings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import polars as pl

from coursemine.render.charts.svg.figure import Figure
from coursemine.render.charts.svg.scales import Spec
from coursemine.render.formats import plain

# These differ in lightness too, so that they stay apart in greyscale and for colour-blind readers.
DARK, LIGHT, ORANGE, GREY, INK = "#1b5583", "#8fbcdb", "#d9791a", "#aab2bb", "#25303b"
SHADES = ["#e3eef6", "#b3d1e6", "#76abd0", "#3c7fb1", "#154a74"]
WIDTH = 720
ROW = 22
MOST_ROWS = 40
_CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "text": {"color": INK, "fontSize": 12},
    "axis": {
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 230,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "gridColor": "#e6e9ed",
        "domain": False,
        "ticks": False,
        "labelPadding": 6,
    },
    "legend": {
        "orient": "top",
        "labelFontSize": 12,
        "labelLimit": 320,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleOrient": "left",
        "columnPadding": 14,
    },
}


@dataclass(frozen=True)
class Chart:
    spec: Spec

    @cached_property
    def svg(self) -> str:
        return Figure(self.spec).svg()


def chart(rows: pl.DataFrame, height: int, *layers: Spec, width: int = WIDTH, **more: Any) -> Chart:
    return Chart(
        {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "data": data(rows),
            "width": width,
            "height": height,
            "autosize": {"type": "fit-x", "contains": "padding"},
            "layer": list(layers),
            "config": _CONFIG,
            **more,
        }
    )


def data(rows: pl.DataFrame) -> Spec:
    values = [
        {key: plain(value) if isinstance(value, str) else value for key, value in row.items()}
        for row in rows.iter_rows(named=True)
    ]
    return {"values": values}


def layer(mark: str | Spec, **encoding: Any) -> Spec:
    return {"mark": mark, "encoding": encoding}


def names(field: str, order: Sequence[str] | pl.Series, **axis: Any) -> Spec:
    """An axis of names in a given order."""
    domain = list(dict.fromkeys(map(plain, order)))
    return {"field": field, "type": "nominal", "scale": {"domain": domain}, "title": None} | (
        {"axis": axis} if axis else {}
    )


def told_apart(rows: pl.DataFrame, room: int) -> pl.DataFrame:
    """The rows with the common start left off each name of over `room` letters.

    An axis cuts the end off a long name, which would make "Notes for week 1" and 2 look alike.
    """
    split = [name.split(" ") for name in rows["name"]]

    def shortened(words: list[str]) -> str:
        others = (other for other in split if other != words)
        shared = max((_alike(words, other) for other in others), default=0)
        is_cut = len(" ".join(words)) > room and shared > 1
        return "…" + " ".join(words[shared - 1 :]) if is_cut else " ".join(words)

    short = pl.Series(map(shortened, split), dtype=pl.String)
    return rows.with_columns(name=short) if short.n_unique() == rows["name"].n_unique() else rows


def _alike(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def amount(field: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def head_count(field: str, title: str, most: int) -> Spec:
    most = max(most, 1)
    axis = {"format": ",d", "tickCount": min(most, 6)}
    return amount(field, title, scale={"domain": [0, most], "nice": False}, axis=axis)


def keyed(field: str, meaning: Mapping[str, Any]) -> Spec:
    """A colour or shape for each named value, with its legend."""
    scale = {"domain": list(map(plain, meaning)), "range": list(meaning.values())}
    return {"field": field, "type": "nominal", "scale": scale, "title": None}
