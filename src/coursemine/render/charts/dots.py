"""Dots and lines."""

import polars as pl

from coursemine import defaults
from coursemine.language import _
from coursemine.render.charts.base import (
    DARK,
    GREY,
    INK,
    LIGHT,
    ORANGE,
    ROW,
    Chart,
    amount,
    chart,
    data,
    keyed,
    layer,
    names,
    told_apart,
)
from coursemine.render.charts.svg.scales import Spec
from coursemine.render.formats import plain
from coursemine.render.words import word

_DOT = {"type": "point", "filled": True, "size": 70, "opacity": 1}
_MOST_LINEAR_LIFT = 5
_LIFT_TICKS = [digit * 10**power / 100 for power in range(6) for digit in (1, 2, 5)]
_SHARE = {"axis": {"format": ".0%", "tickCount": 5}, "scale": {"domain": [0, 1]}}
_LOOKS = [(DARK, [1, 0]), (ORANGE, [7, 3]), (LIGHT, [1, 0]), (INK, [2, 3]), (GREY, [9, 3, 2, 3])]
MOST_LINES = len(_LOOKS)


def differences(rows: pl.DataFrame, title: str) -> Chart:
    """A dot chart of plain and adjusted differences.

    `rows` has name, difference, adjusted_difference, low and high.
    """
    y = names("name", rows["name"], grid=True)
    looks = {
        "difference": (_("Plain difference"), ORANGE, "diamond"),
        "adjusted_difference": (_("Adjusted difference, with its interval"), DARK, "circle"),
    }
    interval = {"type": "rule", "color": LIGHT, "strokeWidth": 4}
    return chart(
        rows,
        ROW * rows.height,
        layer(interval, y=y, x=amount("low", title, axis={"tickCount": 8}), x2={"field": "high"}),
        _line_at(x=0),
        _dots(rows, looks, y=y, x=amount("value", title)),
    )


def paired_shares(rows: pl.DataFrame, sides: tuple[str, str], title: str) -> Chart:
    """A dot chart of two shares for each name. `rows` has name, first and second."""
    y = names("name", rows["name"], grid=True)
    looks = {"first": (sides[0], DARK, "circle"), "second": (sides[1], ORANGE, "diamond")}
    link = {"type": "rule", "color": GREY, "strokeWidth": 2}
    return chart(
        rows,
        ROW * rows.height,
        layer(link, y=y, x=amount("first", title, **_SHARE), x2={"field": "second"}),
        _dots(rows, looks, y=y, x=amount("value", title, **_SHARE)),
    )


def confidences(rows: pl.DataFrame) -> Chart:
    """A chart of the confidences at each step of a series.

    `rows` has name, local_confidence, global_confidence and global_chance.
    """
    looks = {
        "local_confidence": (_("Did the one before"), ORANGE, "diamond"),
        "global_confidence": (_("Did all before"), DARK, "circle"),
        "global_chance": (_("All before, by chance"), GREY, "square"),
    }
    rows = told_apart(rows, 12)
    x = names("name", rows["name"], labelAngle=0 if rows.height < 9 else -40, labelLimit=85)
    y = amount("value", _("Share of its students"), **_SHARE)
    dots = _dots(rows, looks, x=x, y=y)
    lines = dots | layer("line", x=x, y=y, color=dots["encoding"]["color"] | {"legend": None})
    return chart(
        rows,
        190,
        _line_at(y=float(defaults.STRONG_STEP)),
        lines,
        dots,
        resolve={"legend": {"color": "independent", "shape": "independent"}},
    )


def cosine_and_lift(rules: pl.DataFrame) -> Chart:
    looks = {
        word("both"): (DARK, "circle"),
        word("cosine_only"): (LIGHT, "square"),
        word("lift_only"): (ORANGE, "diamond"),
        word("neither"): (GREY, "cross"),
    }
    # Rules that would be drawn on one spot need one dot.
    spots = rules.select(
        pl.col("cosine").round(2), pl.col("lift").round(2).clip(_LIFT_TICKS[0]), "verdict"
    )
    spots = spots.drop_nulls().unique()
    spots = spots.sort(pl.all()).with_columns(
        pl.col("verdict").replace({code: word(code) for code in spots["verdict"].unique()})
    )
    dots = layer(
        _DOT | {"size": 40, "opacity": 0.8},
        x=amount("cosine", _("Cosine"), scale={"domain": [0, 1]}, axis={"tickCount": 10}),
        y=amount("lift", _("Lift"), **_lift_scale(spots["lift"].to_list())),
        color=keyed("verdict", {name: look[0] for name, look in looks.items()}),
        shape=keyed("verdict", {name: look[1] for name, look in looks.items()}),
    )
    limits = _line_at(x=float(defaults.COSINE_PASSES)), _line_at(y=float(defaults.LIFT_PASSES))
    return chart(spots, 280, dots, *limits)


def _lift_scale(lifts: list[float]) -> Spec:
    """The scale for lift, which is logarithmic if some lifts are large.

    A few rare pairs can have lifts of 50, which would press all others onto one line.
    """
    if max(lifts, default=0) <= _MOST_LINEAR_LIFT:
        return {"scale": {"zero": False}}
    low = max(tick for tick in _LIFT_TICKS if tick <= min(1, *lifts))
    high = min((tick for tick in _LIFT_TICKS if tick >= max(lifts)), default=max(lifts))
    ticks = [tick for tick in _LIFT_TICKS if low <= tick <= high]
    return {
        "scale": {"type": "log", "domain": [low, high], "nice": False},
        "axis": {"values": ticks, "format": ",~f"},
    }


def _dots(rows: pl.DataFrame, looks: dict[str, tuple[str, str, str]], **position: Spec) -> Spec:
    """A dot for each of the columns in `looks`, which gives its words, colour and shape."""
    long = pl.concat(
        rows.select("name", value=key, what=pl.lit(look[0])) for key, look in looks.items()
    )
    colours = {words: colour for words, colour, _shape in looks.values()}
    shapes = {words: shape for words, _colour, shape in looks.values()}
    encoding = {"color": keyed("what", colours), "shape": keyed("what", shapes), **position}
    return layer(_DOT, **encoding) | {"data": data(long.drop_nulls())}


def _line_at(**place: float) -> Spec:
    rule = {"type": "rule", "color": INK, "strokeDash": [4, 3]}
    position = {axis: {"datum": value, "type": "quantitative"} for axis, value in place.items()}
    return layer(rule, **position) | {"data": {"values": [{}]}}


def membership_curves(rows: pl.DataFrame, title: str) -> Chart:
    """A chart of each label's membership function.

    `rows` has name, x and y: the corners of each label's line.
    """
    x = amount("x", plain(title), scale={"zero": False, "nice": False})
    y = amount("y", _("Membership"), scale={"domain": [0, 1]}, axis={"tickCount": 2})
    return chart(rows, 110, _lines(rows, x, y), width=480)


def entropy_curves(rows: pl.DataFrame) -> Chart:
    """A chart of entropy against α. `rows` has name, x for α and y for the entropy."""
    y = amount("y", _("Entropy, in bits"), scale={"domain": [0, 1]}, axis={"tickCount": 5})
    lines = _lines(rows, amount("x", "α", axis={"tickCount": 8}), y)
    legend = {"direction": "vertical", "labelLimit": 600}
    for channel in ("color", "strokeDash"):
        lines["encoding"][channel]["legend"] = legend
    return chart(rows, 190, lines)


def weekly_curves(rows: pl.DataFrame, title: str) -> Chart:
    """A line for each name over the weeks of a term. `rows` has name, x for the week, and y."""
    axis = {"format": ",d", "tickCount": min(rows["x"].n_unique() - 1, 10) or 1}
    x = amount("x", _("Week of the term"), scale={"zero": False, "nice": False}, axis=axis)
    return chart(rows, 190, _lines(rows, x, amount("y", title, axis={"tickCount": 4})))


def _lines(rows: pl.DataFrame, x: Spec, y: Spec) -> Spec:
    names = dict.fromkeys(map(plain, rows["name"]))
    looks = {name: _LOOKS[number % MOST_LINES] for number, name in enumerate(names)}
    return layer(
        {"type": "line", "strokeWidth": 2.5},
        x=x,
        y=y,
        color=keyed("name", {name: look[0] for name, look in looks.items()}),
        strokeDash=keyed("name", {name: look[1] for name, look in looks.items()}),
    )
