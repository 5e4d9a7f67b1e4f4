"""Exhibits as plain text. No figure is ever cut short to fit the screen."""

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from coursemine.language import _, ngettext
from coursemine.render import formats
from coursemine.render.document import Captioned, Exhibit, Table

_WIDEST_TEXT = 100
_NARROWEST_HEADING = 8
_NARROWEST_TEXT = 18
_GAP = "  "


def screen_width() -> int | None:
    """None where the output goes to no terminal, so that a row stays on one line."""
    return shutil.get_terminal_size((0, 0)).columns or None


def exhibits_text(
    heading: str,
    exhibits: Sequence[Exhibit],
    most_rows: int | None = None,
    width: int | None = None,
) -> str:
    def wrapped(*lines: str) -> str:
        room = min(width or _WIDEST_TEXT, _WIDEST_TEXT)
        return "\n".join(textwrap.fill(formats.plain(line), room) for line in lines if line)

    blocks = [wrapped(heading) if width else formats.plain(heading)]
    for exhibit in exhibits:
        said = exhibit.without_chart if isinstance(exhibit, Captioned) else exhibit.sentence
        action = exhibit.action and f"{_('What to try')}: {exhibit.action}"
        blocks.append(wrapped(exhibit.title, said, action))
        if exhibit.table and exhibit.table.keys and not exhibit.evidence:
            cells = exhibit.table.cells(most_rows)
            hidden = exhibit.table.rows.height - len(cells)
            more = hidden and ngettext(
                "… and {count} more row.\n{setting.format:csv} lists all.",
                "… and {count} more rows.\n{setting.format:csv} lists all.",
                hidden,
            )
            blocks.append(f"{_table(exhibit.table, cells, width)}\n{wrapped(more or '')}".rstrip())
    return "\n\n".join(filter(None, blocks)) + "\n"


@dataclass
class _Column:
    heading: str
    cells: Sequence[str]
    is_numeric: bool
    width: int = 0

    def __post_init__(self) -> None:
        widest = max(map(len, self.cells), default=0)
        lines = textwrap.wrap(self.heading, max(widest, _NARROWEST_HEADING), break_long_words=False)
        self.width = max(1, widest, *map(len, lines))

    def lines(self, text: str) -> list[str]:
        lines = [text] if len(text) <= self.width else textwrap.wrap(text, self.width)
        return [(str.rjust if self.is_numeric else str.ljust)(line, self.width) for line in lines]


def _table(table: Table, cells: list[list[str]], width: int | None) -> str:
    """Long texts wrap. What is still too wide continues below, with the first column again."""
    by_column = zip(*cells, strict=True) if cells else [()] * len(table.keys)
    first, *others = (
        _Column(formats.plain(heading), column, is_numeric)
        for heading, column, is_numeric in zip(
            table.headings, by_column, table.numeric, strict=True
        )
    )
    if not width:
        return _block([first, *others])
    texts = [column for column in (first, *others) if not column.is_numeric]
    for column in texts:
        column.width = min(column.width, width)
    least = min(_NARROWEST_TEXT, width // 3)
    while _width([first, *others]) > width and any(column.width > least for column in texts):
        max(texts, key=lambda column: column.width).width -= 1
    blocks = [[first]]
    for column in others:
        if len(blocks[-1]) > 1 and _width([*blocks[-1], column]) > width:
            blocks.append([first])
        blocks[-1].append(column)
    return "\n\n".join(map(_block, blocks))


def _width(columns: Sequence[_Column]) -> int:
    return sum(column.width + len(_GAP) for column in columns) - len(_GAP)


def _block(columns: Sequence[_Column]) -> str:
    def joined(cells: list[list[str]]) -> list[str]:
        return [
            _GAP.join(part or " " * one.width for part, one in zip(line, columns, strict=True))
            for line in zip_longest(*cells)
        ]

    lines = joined([column.lines(column.heading)[::-1] for column in columns])[::-1]
    lines += joined([["-" * column.width] for column in columns])
    for row in zip(*(column.cells for column in columns), strict=True):
        lines += joined([column.lines(cell) for column, cell in zip(columns, row, strict=True)])
    return "\n".join(line.rstrip() for line in lines)
