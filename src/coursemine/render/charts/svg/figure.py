"""Laying out a whole chart as SVG: its axes, its legends and its plot."""

from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple

from coursemine.render.charts.svg import marks
from coursemine.render.charts.svg.elements import Label, element, shortened, width_of
from coursemine.render.charts.svg.marks import dot, stroke
from coursemine.render.charts.svg.scales import (
    Amounts,
    Layer,
    Plot,
    Row,
    Scale,
    Spec,
    brief,
    scales_of,
)

_BETWEEN_LABELS = 6
_SLANT = -40
_LINE = 16
_BELOW = 12
_SAMPLE, _LINE_SAMPLE, _SHADE = 10, 22, 40
_GAP = 5
_MARGIN = 6
_TITLE = 20  # the room that an axis title takes
_NARROWEST_PLOT = 40
_FITTING_ROUNDS = 12


class Axis:
    def __init__(self, direction: str, scale: Scale, config: Spec) -> None:
        self.direction, self._scale = direction, scale
        self.title: str | None = scale.encoding.get("title")
        self._style: Spec = config["axis"] | scale.encoding.get("axis", {})
        self._made: dict[float, list[tuple[float, str]]] = {}  # the ticks, by the axis's length

    def grid(self, plot: Plot) -> str:
        if not self._style.get("grid", isinstance(self._scale, Amounts)):
            return ""
        lines = (
            f"M{int(place) + 0.5} {plot.top}v{plot.height}"
            if self.direction == "x"
            else f"M{plot.left:.1f} {int(place) + 0.5}h{plot.width:.1f}"
            for place, _text in self._ticks(plot)
        )
        return element("path", d="".join(lines), stroke=self._style["gridColor"])

    def labels(self, plot: Plot) -> list[Label]:
        size, gap = self._style["labelFontSize"], self._style["labelPadding"]
        ticks = self._ticks(plot)
        if self.direction == "y":
            return [Label(text, plot.left - gap, y, size, "right") for y, text in ticks]
        y = plot.top + plot.height + gap + size / 2
        level = [Label(text, x, y, size, "center") for x, text in ticks]
        # Numbers and dates can be thinned out, but each name is needed.
        all_needed = not isinstance(self._scale, Amounts) and "values" not in self._style
        crowded = all_needed and _crowded(level)
        if angle := self._style.get("labelAngle") or _SLANT * crowded:
            return _thinned([label._replace(align="right", angle=angle) for label in level])
        return _thinned(level)

    def _ticks(self, plot: Plot) -> list[tuple[float, str]]:
        size, limit = self._style["labelFontSize"], self._style["labelLimit"]
        pixels = plot.width if self.direction == "x" else plot.height
        if pixels not in self._made:
            ticks = self._scale.ticks(self._style, pixels)
            self._made[pixels] = [(share, shortened(text, limit, size)) for share, text in ticks]
        return [(plot.at(self.direction, share), text) for share, text in self._made[pixels]]


def _thinned(labels: list[Label]) -> list[Label]:
    """Every label, or every second, or third, so that none touches the next."""
    choices = (labels[::every] for every in count(1))
    return next(shown for shown in choices if not _crowded(shown))


def _crowded(labels: list[Label]) -> bool:
    return any(
        after.x - label.x < label.size
        if label.angle
        else after.left - label.right < _BETWEEN_LABELS
        for label, after in pairwise(labels)
    )


class Legend(NamedTuple):
    svg: str = ""
    width: float = 0
    height: float = 0


def legend_of(layers: Sequence[Layer], config: Spec, room: float) -> Legend:
    for layer in layers:
        colour = layer.encoding.get("color", {})
        if colour.get("scale") and colour.get("legend", {}) is not None:
            style = config["legend"] | colour.get("legend", {})
            is_shaded = colour["scale"].get("type") == "threshold"
            return _shades(colour, style, room) if is_shaded else _entries(layer, style, room)
    return Legend()


def _entries(layer: Layer, style: Spec, room: float) -> Legend:
    """A legend of named entries, side by side while they fit."""
    size, parts = style["labelFontSize"], []
    indent = _GAP + (_LINE_SAMPLE if layer.mark["type"] == "line" else _SAMPLE)
    x, y, width = 0.0, _LINE / 2, 0.0
    for name in layer.encoding["color"]["scale"]["domain"]:
        label = Label(shortened(name, min(style["labelLimit"], room - indent), size), 0, 0, size)
        if x and (style.get("direction") == "vertical" or x + indent + label.width > room):
            x, y = 0, y + _LINE
        label = label._replace(x=x + indent, y=y)
        parts += [_sample(layer, dict.fromkeys(("color", "shape", "strokeDash"), name), x, y)]
        parts += [label.svg()]
        x, width = label.right + style["columnPadding"], max(width, label.right)
    return Legend("".join(parts), width, y + _LINE / 2 + _BELOW)


def _sample(layer: Layer, row: Row, x: float, y: float) -> str:
    if layer.mark["type"] == "line":
        return stroke(layer, row, f"M{x:.1f} {y}h{_LINE_SAMPLE}", width=2.5)
    if layer.mark["type"] == "point":
        return dot(layer, row, x + _SAMPLE / 2, y, _SAMPLE**2)
    fill = layer.look("color", row)
    return element("rect", x=x, y=y - _SAMPLE / 2, width=_SAMPLE, height=_SAMPLE, fill=fill)


def _shades(colour: Spec, style: Spec, room: float) -> Legend:
    """A strip of the shades, with the number at which each begins."""
    size, shades = style["labelFontSize"], colour["scale"]["range"]
    strip = _SHADE * len(shades)
    title = Label(shortened(colour["title"], room, size), 0, _LINE / 2, size)
    x, y = (title.right + _GAP, 0) if title.right + _GAP + strip <= room else (0, _LINE)
    parts = [title.svg()]
    for place, shade in enumerate(shades):
        left = x + place * _SHADE
        parts.append(element("rect", x=left, y=y, width=_SHADE, height=_LINE, fill=shade))
    for place, limit in enumerate(colour["scale"]["domain"], 1):
        parts.append(
            Label(brief(limit), x + place * _SHADE, y + 1.55 * _LINE, size, "center").svg()
        )
    return Legend("".join(parts), max(x + strip, title.right), y + 2 * _LINE + _BELOW)


class Figure:
    def __init__(self, spec: Spec) -> None:
        self._config, self._width = spec["config"], spec["width"]
        self._layers = [Layer(layer, spec["data"]) for layer in spec["layer"]]
        scales = scales_of(self._layers)
        self._axes = [
            Axis(direction, scale, self._config)
            for (direction, _type), scale in scales.items()
            if scale.encoding.get("axis", {}) is not None
        ]
        self._titles = {axis.direction: axis.title for axis in self._axes if axis.title}
        self._legend = legend_of(self._layers, self._config, self._width - 2 * _MARGIN)
        left = _MARGIN + _TITLE * ("y" in self._titles)
        top = _MARGIN + self._legend.height
        self.plot = self._fitted(
            Plot(scales, left, top, self._width - _MARGIN - left, spec["height"])
        )

    def svg(self) -> str:
        plot, legend = self.plot, self._legend
        labels = self._labels(plot)
        bottom = max([plot.at("y", 1), *(label.bottom for label in labels)])
        height = round(bottom + _TITLE * ("x" in self._titles) + _MARGIN)
        legend_left = min(plot.left, self._width - _MARGIN - legend.width)
        parts = [
            element("rect", width=self._width, height=height, fill="white"),
            *(axis.grid(plot) for axis in self._axes),
            *(marks.shapes(layer, plot) for layer in self._layers),
            *(label.svg() for label in labels),
            *(self._title(direction, height).svg() for direction in self._titles),
            element("g", legend.svg, transform=f"translate({legend_left:.0f} {_MARGIN})"),
        ]
        return element(
            "svg",
            "".join(parts),
            xmlns="http://www.w3.org/2000/svg",
            width=self._width,
            height=height,
            viewBox=f"0 0 {self._width} {height}",
            font_family=self._config["font"],
            fill=self._config["text"]["color"],
        )

    def _fitted(self, whole: Plot) -> Plot:
        """Narrow the plot until no label sticks out. Labels move with it, so that takes rounds."""
        plot = whole
        for _ in range(_FITTING_ROUNDS):
            labels = self._labels(plot)
            left = max([0, *(whole.at("x", 0) - label.left for label in labels)])
            right = max([0, *(label.right - whole.at("x", 1) for label in labels)])
            if left + right < 1:
                break
            width = max(plot.width - left - right, _NARROWEST_PLOT)
            plot = plot._replace(left=plot.left + left, width=width)
        return plot

    def _labels(self, plot: Plot) -> list[Label]:
        return [
            *(label for axis in self._axes for label in axis.labels(plot)),
            *(label for layer in self._layers for label in marks.texts(layer, plot, self._config)),
        ]

    def _title(self, direction: str, height: int) -> Label:
        """An axis's title, at its middle or as near to that as the picture allows."""
        size = self._config["axis"]["titleFontSize"]
        room = self._width if direction == "x" else height
        text = shortened(self._titles[direction], room - _MARGIN, size)
        half = (width_of(text, size) + _MARGIN) / 2
        middle = min(max(self.plot.at(direction, 0.5), half), room - half)
        if direction == "x":
            return Label(text, middle, height - _MARGIN - size / 2, size, "center")
        return Label(text, _MARGIN + size / 2, middle, size, "center", angle=-90)
