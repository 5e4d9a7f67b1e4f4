"""SVG elements, and text that knows how wide it is."""

import math
import unicodedata
from functools import lru_cache
from html import escape
from typing import NamedTuple

from coursemine.render.formats import plain

# In ems. Liberation Sans, Arial and Helvetica share these widths.
_LETTERS_BY_WIDTH = {
    0.222: "'ijl",
    0.278: " \xa0!,./:;I[\\]ft·|",
    0.333: '()-`r{}"',
    0.5: "Jcksvxyz*^",
    0.556: "#$0123456789?L_abdeghnopqu–",
    0.611: "FTZß",
    0.667: "&ABEKPSVXY",
    0.722: "CDHNRUw",
    0.778: "GOQ",
    0.833: "Mm",
    0.889: "%",
    1.0: "W@…→—",
}
_WIDTHS = {letter: em for em, letters in _LETTERS_BY_WIDTH.items() for letter in letters}
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_SHARE_BEFORE = {"left": 0, "center": 0.5, "right": 1}


def element(tag: str, content: str = "", **attributes: object) -> str:
    """An SVG element. `content` is markup. Attributes that are None are left out."""
    written = "".join([_attribute(*pair) for pair in attributes.items() if pair[1] is not None])
    return f"<{tag}{written}>{content}</{tag}>" if content else f"<{tag}{written}/>"


@lru_cache(maxsize=4096)  # a chart's marks share most of their places and colours
def _attribute(name: str, value: object) -> str:
    text = f"{round(value, 2):zg}" if isinstance(value, int | float) else escape(str(value))
    return f' {name.replace("_", "-")}="{text}"'


@lru_cache(maxsize=4096)
def width_of(text: str, size: float) -> float:
    return size * sum(map(_em, unicodedata.normalize("NFD", text)))


def _em(letter: str) -> float:
    if letter in _WIDTHS:
        return _WIDTHS[letter]
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1
    return 0.76 if letter.isupper() else 0.6


def shortened(text: str, limit: float, size: float) -> str:
    if width_of(text, size) <= limit + 1:  # Kerning, which is not counted, saves a pixel.
        return text
    room = limit - width_of("…", size)
    end = 0
    while (room := room - width_of(text[end], size)) >= 0 and end + 1 < len(text):
        end += 1
    return text[:end].rstrip() + "…"


class Label(NamedTuple):
    """A line of text whose middle is at the height `y`."""

    text: str
    x: float
    y: float
    size: float
    align: str = "left"
    angle: float = 0

    @property
    def width(self) -> float:
        """The horizontal extent of the label, as it is turned."""
        return width_of(self.text, self.size) * math.cos(math.radians(self.angle))

    @property
    def left(self) -> float:
        return self.x - self.width * _SHARE_BEFORE[self.align]

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        """The label's lowest y. A turned label hangs from its end."""
        drop = width_of(self.text, self.size) * math.sin(math.radians(-self.angle))
        return self.y + self.size / 2 + drop

    def svg(self) -> str:
        return element(
            "text",
            escape(plain(self.text), quote=False),
            x=self.x,
            y=self.y + 0.33 * self.size,
            font_size=self.size,
            text_anchor=_ANCHORS[self.align],
            transform=f"rotate({self.angle} {self.x:.1f} {self.y:.1f})" if self.angle else None,
        )
