"""Heat maps: a shade for each pair of a row and a column."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from coursemine.present.charts.base import SHADES, Chart, amount, chart, layer, names


def heat_map(
    cells: pl.DataFrame,
    rows: Sequence[str],
    columns: Sequence[str],
    title: str,
    axis: dict[str, Any],
    *,
    top: float | None = None,
) -> Chart:
    """`cells` has row, column and value. Values are counts, unless `top` ends their scale."""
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
