"""Bars, squares, dots, rules, lines and text."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

from coursemine.render.charts.svg.elements import Label, element, shortened
from coursemine.render.charts.svg.scales import Layer, Plot, Row, Scale, Spec

_BAR_OF_BAND = 0.9
# Outlines around the origin, for a dot of radius 1.
_SHAPES = {
    "circle": "M1 0A1 1 0 0 1-1 0A1 1 0 0 1 1 0",
    "square": "M-1-1H1V1H-1Z",
    "diamond": "M0-1.15L1.15 0L0 1.15L-1.15 0Z",
    "triangle": "M0-.87L1 .87H-1Z",
    "cross": "M-1-.4H-.4V-1H.4V-.4H1V.4H.4V1H-.4V.4H-1Z",
}


def shapes(layer: Layer, plot: Plot) -> str:
    """The SVG of everything in a layer but its text."""
    if layer.mark["type"] == "text":
        return ""
    return element("g", "".join(_DRAWERS[layer.mark["type"]](layer, plot)))


def texts(layer: Layer, plot: Plot, config: Spec) -> Iterator[Label]:
    mark, size = layer.mark, config["text"]["fontSize"]
    for row in layer.rows if mark["type"] == "text" else ():
        x, y = plot.place(layer, row, "x") + mark["dx"], plot.place(layer, row, "y")
        text = shortened(row["text"], mark.get("limit", math.inf), size)
        yield Label(text, x, y, size, mark["align"])


def dot(layer: Layer, row: Row, x: float, y: float, size: float) -> str:
    """One dot as SVG. `size` is the area of the square around it."""
    turn = f" rotate({row['angle']:.0f})" if "angle" in row else ""
    return element(
        "path",
        d=_SHAPES[layer.look("shape", row, "circle")],
        transform=f"translate({x:.1f} {y:.1f}){turn} scale({math.sqrt(size) / 2:.2f})",
        fill=layer.look("color", row),
        opacity=layer.mark.get("opacity"),
    )


def stroke(layer: Layer, row: Row, outline: str, width: float | None = None) -> str:
    usual = 2 if layer.mark["type"] == "line" else 1
    return element(
        "path",
        d=outline,
        fill="none",
        stroke=layer.look("color", row),
        stroke_width=width or layer.look("strokeWidth", row, usual),
        stroke_dasharray=" ".join(map(str, layer.look("strokeDash", row, ()))) or None,
        opacity=layer.mark.get("opacity"),
    )


def _rectangles(layer: Layer, plot: Plot) -> Iterator[str]:
    mark = layer.mark
    filled = _BAR_OF_BAND * mark.get("height", {"band": 1})["band"] if mark["type"] == "bar" else 1

    across, up = (plot.scale(layer, direction) for direction in "xy")

    def sides(row: Row, direction: str, scale: Scale) -> tuple[float, float]:
        start, end = _ends(row, direction)
        half = scale.band * filled / 2
        one = plot.at(direction, scale.share(row[start]) - half)
        other = plot.at(direction, scale.share(row[end]) + half)
        return (one, other) if one < other else (other, one)

    for row in layer.rows:
        (left, right), (top, bottom) = sides(row, "x", across), sides(row, "y", up)
        yield element(
            "rect",
            x=left,
            y=top,
            width=right - left,
            height=bottom - top,
            fill=layer.look("color", row),
            stroke=mark.get("stroke"),
            stroke_width=mark.get("strokeWidth"),
        )


def _dots(layer: Layer, plot: Plot) -> Iterator[str]:
    for row in layer.rows:
        x, y = plot.place(layer, row, "x"), plot.place(layer, row, "y")
        yield dot(layer, row, x, y, layer.mark["size"])


def _rules(layer: Layer, plot: Plot) -> Iterator[str]:
    def ends(row: Row, direction: str) -> tuple[float, float]:
        if direction not in row:
            return plot.at(direction, 0), plot.at(direction, 1)
        start, end = _ends(row, direction)
        return plot.place(layer, row, start), plot.place(layer, row, end)

    for row in layer.rows:
        (x, x2), (y, y2) = ends(row, "x"), ends(row, "y")
        yield stroke(layer, row, f"M{x:.1f} {y:.1f}L{x2:.1f} {y2:.1f}")


def _ends(row: Row, direction: str) -> tuple[str, str]:
    """The channels from which and to which a mark reaches."""
    return direction, f"{direction}2" if f"{direction}2" in row else direction


def _lines(layer: Layer, plot: Plot) -> Iterator[str]:
    lines: dict[object, list[Row]] = {}
    for row in layer.rows:
        lines.setdefault((row["color"], row.get("detail")), []).append(row)
    for rows in lines.values():
        rows.sort(key=lambda row: row["order"] if "order" in row else plot.place(layer, row, "x"))
        points = [complex(plot.place(layer, row, "x"), plot.place(layer, row, "y")) for row in rows]
        rest = _curve(points) if "interpolate" in layer.mark else _written(*points[1:])
        yield stroke(layer, rows[0], f"M{_written(points[0])} {rest}")


def _curve(points: list[complex]) -> str:
    """A smooth path through the points.

    Catmull and Rom's: at each point it runs parallel to the line between its neighbours.
    """
    around = [points[0], *points, points[-1]]
    pulls = [(after - before) / 6 for before, after in zip(around, around[2:], strict=False)]
    return "".join(
        f"C{_written(start + onward, end - inward, end)}"
        for (start, onward), (end, inward) in pairwise(zip(points, pulls, strict=True))
    )


def _written(*points: complex) -> str:
    return " ".join(f"{point.real:.1f} {point.imag:.1f}" for point in points)


_DRAWERS: dict[str, Callable[[Layer, Plot], Iterator[str]]] = {
    "bar": _rectangles,
    "rect": _rectangles,
    "point": _dots,
    "circle": _dots,
    "rule": _rules,
    "line": _lines,
}
