"""Networks: the steps between activities, and the rules between items."""

import math
from collections.abc import Sequence

import polars as pl

from coursemine.language import _
from coursemine.render.charts.base import (
    DARK,
    INK,
    ORANGE,
    WIDTH,
    Chart,
    amount,
    chart,
    data,
    keyed,
    layer,
    names,
)

_ARC_POINTS = 16
_RING_HEIGHT = 380


def arcs(steps: pl.DataFrame, order: Sequence[str]) -> Chart:
    """An arc diagram of the steps between activities.

    `steps` has from, to and students. A step down the list bends right, one up bends left.
    """
    place = {name: index for index, name in enumerate(order)}
    forward, back = _("On to a later one"), _("Back to an earlier one")
    points = []
    for step, (start, end, students) in enumerate(steps.select("from", "to", "students").rows()):
        span = place[end] - place[start]
        for point in range(_ARC_POINTS + 1):
            angle = math.pi * point / _ARC_POINTS
            x = math.copysign(math.sqrt(abs(span)), span) * math.sin(angle)
            y = place[start] + span * (1 - math.cos(angle)) / 2
            points.append((step, point, round(x, 3), round(y, 3), students, span > 0))
    rows = pl.DataFrame(points, ["step", "point", "x", "y", "students", "on"], orient="row")
    rows = rows.with_columns(way=pl.when("on").then(pl.lit(forward)).otherwise(pl.lit(back)))
    scale = {"domain": [len(order) - 0.5, -0.5], "nice": False, "zero": False}
    reach = max(2.0, *rows["x"].abs()) + 0.1
    lines = layer(
        {"type": "line", "opacity": 0.65, "interpolate": "catmull-rom"},
        x=amount("x", scale={"domain": [-reach, reach], "nice": False}, axis=None),
        y=amount("y", scale=scale, axis=None),
        detail={"field": "step"},
        order={"field": "point"},
        color=keyed("way", {forward: DARK, back: ORANGE}),
        strokeWidth=amount("students", scale={"range": [0.5, 6], "zero": True}, legend=None),
    )
    stops = layer(
        {"type": "circle", "size": 60, "color": INK, "opacity": 1},
        x={"datum": 0, "type": "quantitative"},
        y=names("name", order, grid=True),
    ) | {"data": data(pl.DataFrame({"name": order}))}
    return chart(
        rows, 26 * len(order), lines, stops, width=600, resolve={"scale": {"y": "independent"}}
    )


def ring(links: pl.DataFrame) -> Chart:
    """A network of rules, with their items on a circle.

    `links` has from, to and cosine. An arrow runs from each rule's left side to its right.
    """
    nodes = list(dict.fromkeys(name for link in links.select("from", "to").rows() for name in link))
    angles = {name: math.tau * (index + 0.5) / len(nodes) for index, name in enumerate(nodes)}
    at = {name: (math.sin(angle), math.cos(angle)) for name, angle in angles.items()}
    rows = pl.DataFrame(
        [_arrow(at[start], at[end], cosine) for start, end, cosine in links.rows()],
        ["x", "y", "x2", "y2", "angle", "cosine"],
        orient="row",
    )
    places = pl.DataFrame([(n, *at[n]) for n in nodes], ["name", "x", "y"], orient="row")
    reach = 1.12 * WIDTH / _RING_HEIGHT
    x = amount("x", scale={"domain": [-reach, reach], "nice": False}, axis=None)
    y = amount("y", scale={"domain": [-1.12, 1.12], "nice": False}, axis=None)
    width = amount("cosine", scale={"range": [0.5, 3], "zero": False}, legend=None)
    head = {"type": "point", "shape": "triangle", "filled": True, "color": DARK, "opacity": 1}
    labels = [
        layer(
            {"type": "text", "align": align, "dx": dx, "limit": 175},
            x=x,
            y=y,
            text={"field": "name"},
        )
        | {"data": data(places.filter(side))}
        for align, dx, side in (("left", 9, pl.col("x") >= 0), ("right", -9, pl.col("x") < 0))
    ]
    ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    return chart(
        rows,
        _RING_HEIGHT,
        layer(
            {"type": "rule", "color": DARK, "opacity": 0.55}, x=x, y=y, strokeWidth=width, **ends
        ),
        layer(
            head | {"size": 110},
            x=x | ends["x2"],
            y=y | ends["y2"],
            angle=amount("angle", scale=None),
        ),
        layer({"type": "circle", "size": 90, "color": ORANGE, "opacity": 1}, x=x, y=y)
        | {"data": data(places)},
        *labels,
    )


def _arrow(start: tuple[float, float], end: tuple[float, float], cosine: float) -> list[float]:
    """An arrow's ends, angle and cosine. It stops short of its end, so that its head shows."""
    heading = math.atan2(end[0] - start[0], end[1] - start[1])
    tip = end[0] - 0.07 * math.sin(heading), end[1] - 0.07 * math.cos(heading)
    return [*start, *tip, math.degrees(heading) % 360, cosine]
