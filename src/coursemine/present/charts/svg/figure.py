"""The whole picture: as wide as the specification says, and as high as its parts need."""

from coursemine.present.charts.svg import marks
from coursemine.present.charts.svg.axes import Axis
from coursemine.present.charts.svg.elements import Label, element, shortened, width_of
from coursemine.present.charts.svg.layers import Layer, Spec
from coursemine.present.charts.svg.legends import legend_of
from coursemine.present.charts.svg.scales import Plot, scales_of

_MARGIN = 6
_TITLE = 20  # the room that an axis title takes
_NARROWEST_PLOT = 40
_FITTING_ROUNDS = 12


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
        """At the middle of its axis, or as near to that as the picture allows."""
        size = self._config["axis"]["titleFontSize"]
        room = self._width if direction == "x" else height
        text = shortened(self._titles[direction], room - _MARGIN, size)
        half = (width_of(text, size) + _MARGIN) / 2
        middle = min(max(self.plot.at(direction, 0.5), half), room - half)
        if direction == "x":
            return Label(text, middle, height - _MARGIN - size / 2, size, "center")
        return Label(text, _MARGIN + size / 2, middle, size, "center", angle=-90)
