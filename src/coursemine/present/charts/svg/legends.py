"""The legend, above the plot. It is drawn from the origin, and then moved into place."""

from collections.abc import Sequence
from typing import NamedTuple

from coursemine.present.charts.svg.elements import Label, element, shortened
from coursemine.present.charts.svg.layers import Layer, Row, Spec
from coursemine.present.charts.svg.marks import dot, stroke
from coursemine.present.charts.svg.scales import brief

_LINE = 16
_BELOW = 12
_SAMPLE, _LINE_SAMPLE, _SHADE = 10, 22, 40
_GAP = 5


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
    """Side by side while they fit."""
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
