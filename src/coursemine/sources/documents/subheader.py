"""Rows under the header that still belong to it: units, weights, or a second row of headers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from coursemine.sources.cells import words
from coursemine.sources.cells.marks import NO_MARK
from coursemine.sources.cells.numbers import BLANKS
from coursemine.sources.documents.table import ROW, Table

_MOST_ROWS, _ROWS_SEEN = 3, 40
_VALUE = re.compile(r"[+-]?[\d.,]*\d(\s*%|/[\d.,]+)?|true|false|x")
_POINTS = r"(%|pts?\.?|points?|marks?|percent|punkte|pkt\.?|puntos|pontos|punti)"
_UNIT = re.compile(
    rf"[(\[]?((in )?{_POINTS}|(/|out of|max\.?:?|von|sur|sobre) ?[\d.,]+( ?{_POINTS})?"
    r"|[01] ?(-|–|to|or|\.\.) ?\d+|y(es)?/no?|min(ute)?s?|hours|count|clicks|views)[)\]]?"
    r"|[(\[](0/1|1/0|[\d.,]+ ?[%a-z]*)[)\]]"
)
_LABEL = re.compile(
    r"[(\[]?(units?|einheit|unidad|unité|weight(s|ing)?|gewicht(ung)?|peso|coefficient"
    rf"|{_POINTS}|(due )?date|deadline|pass mark)[)\]:]?"
)


def without_subheader(table: Table) -> Table:
    rows = table.head.head(_ROWS_SEEN).drop(ROW).fill_null("").rows()
    cells = [["" if cell in BLANKS else cell for cell in map(str.lower, row)] for row in rows]
    header, skipped = table.header, []
    for at, row in enumerate(cells[:_MOST_ROWS]):
        heads_names = any(
            not above and words.fits(cell, *words.IDENTITIES)
            for above, cell in zip(header, row, strict=True)
        )
        if (heads_names and not at) or _is_subheader(row, cells[at + 1 :]):
            skipped.append(table.head[ROW][at])
            header = tuple(_joined(header, rows[at]))
    return replace(table, header=header, subheader=tuple(skipped)) if skipped else table


def _joined(header: Sequence[str], below: Sequence[str]) -> Iterator[str]:
    """A column without a header takes the text below, after that of a cell that spans it."""
    spanning = ""
    for at, (own, text) in enumerate(zip(header, below, strict=True)):
        if own:
            spans = at + 1 < len(header) and text and below[at + 1] and not header[at + 1]
            spanning = own if spans else ""
        is_spanned = spanning and text and not words.fits(text, *words.IDENTITIES)
        yield f"{spanning} {text}" if is_spanned else own or text


def _is_subheader(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It has words where the students have numbers, and is not just a student who was absent."""
    columns = [[cell for cell in column if cell] for column in zip(*below, strict=True)]
    counted = [2 * sum(map(_is_value, column)) > len(column) for column in columns]
    if not any(counted):
        return False
    filled = [(cell, columns[at], counted[at]) for at, cell in enumerate(row) if cell]
    over_numbers = [cell for cell, _column, is_counted in filled if is_counted]
    own = [cell for cell, column, is_counted in filled if column and not is_counted]
    if filled and _LABEL.fullmatch(filled[0][0]) and own in ([], [filled[0][0]]):
        return filled[0][0] not in filled[0][1] and filled[0][0] != "mark"
    if not over_numbers or any(_is_value(cell) and cell != "0/1" for cell in over_numbers):
        return False
    if 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in over_numbers) > len(over_numbers):
        return True
    if any(cell in column or re.match(NO_MARK, cell) for cell, column, _counted in filled):
        return False
    if own:
        return any(words.fits(cell, *words.IDENTITIES) for cell in own)
    return len(over_numbers) > max(1, sum(counted) / 2) and len(set(over_numbers)) > 1


@lru_cache(maxsize=1 << 12)
def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))
