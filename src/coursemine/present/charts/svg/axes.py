"""An axis: its labels, its grid and its title."""

from itertools import count, pairwise

from coursemine.present.charts.svg.elements import Label, element, shortened
from coursemine.present.charts.svg.layers import Spec
from coursemine.present.charts.svg.scales import Amounts, Plot, Scale

_BETWEEN_LABELS = 6
_SLANT = -40


class Axis:
    def __init__(self, direction: str, scale: Scale, config: Spec) -> None:
        self.direction, self._scale = direction, scale
        self.title: str | None = scale.encoding.get("title")
        self._style: Spec = config["axis"] | scale.encoding.get("axis", {})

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
        return [
            (plot.at(self.direction, share), shortened(text, limit, size))
            for share, text in self._scale.ticks(self._style, pixels)
        ]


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
