"""A specification's layers, each with the rows that it draws."""

import math
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from typing import Any

Spec = dict[str, Any]
Row = dict[str, Any]


class Layer:
    def __init__(self, layer: Spec, shared_data: Spec) -> None:
        mark = layer["mark"]
        self.mark: Spec = {"type": mark} if isinstance(mark, str) else mark
        self.encoding: Spec = layer["encoding"]
        # From here on a row has a value for each channel, such as x or color.
        rows = map(self._by_channel, layer.get("data", shared_data)["values"])
        self.rows = [row for row in rows if self._can_be_drawn(row)]
        if self.mark["type"] == "bar":
            self._stack()

    def look(self, channel: str, row: Row, default: Any = None) -> Any:
        """A row's colour, shape, dashes or the like: by its scale, or else as the mark says."""
        if channel not in self.encoding:
            return self.mark.get(channel, default)
        scale, value = self.encoding[channel]["scale"], row[channel]
        if scale is None:
            return value
        if scale.get("type") == "threshold":
            return scale["range"][bisect_right(scale["domain"], value)]
        if "domain" in scale:
            return scale["range"][scale["domain"].index(value)]
        (thin, thick), (least, most) = scale["range"], self._stroke_widths
        return thin + (thick - thin) * ((value - least) / (most - least) if most > least else 0.5)

    @cached_property
    def _stroke_widths(self) -> tuple[float, float]:
        values = [row["strokeWidth"] for row in self.rows]
        return 0 if self.encoding["strokeWidth"]["scale"]["zero"] else min(values), max(values)

    def _by_channel(self, row: Row) -> Row:
        return {
            channel: row[meaning["field"]] if "field" in meaning else meaning["datum"]
            for channel, meaning in self.encoding.items()
        }

    def _can_be_drawn(self, row: Row) -> bool:
        return all(_on_scale(value, self.encoding[channel]) for channel, value in row.items())

    def _stack(self) -> None:
        """Each bar begins, at x2 or y2, where the one before it with the same name ends."""
        amount, name = ("x", "y") if self.encoding["y"]["type"] == "nominal" else ("y", "x")
        ends: dict[tuple[str, bool], float] = defaultdict(float)
        for row in sorted(self.rows, key=lambda row: row.get("order", 0)):
            stack = row[name], row[amount] < 0
            row[f"{amount}2"] = ends[stack]
            row[amount] = ends[stack] = ends[stack] + row[amount]


def _on_scale(value: Any, encoding: Spec) -> bool:
    if encoding.get("type") == "nominal":
        return value in encoding["scale"]["domain"]
    return value is not None and (isinstance(value, str) or math.isfinite(value))
