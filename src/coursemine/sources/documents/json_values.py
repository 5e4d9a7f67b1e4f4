"""Cuts JSON text into its values, without holding all of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec import Raw

from coursemine.sources.documents import limits
from coursemine.sources.documents.file import damaged, whole
from coursemine.sources.documents.text import Text

Shape = TypeVar("Shape")

NOT_JSON = (msgspec.DecodeError, RecursionError, UnicodeError)

# Moodle wraps its rows in one more array.
_OPENING = re.compile(rb"\s*\[(\s*\[(?=\s*[\[\]{]))?")
_BETWEEN_VALUES = re.compile(rb"[}\]]\s*,(?=\s*[{\[])")
_CUTS_TRIED = 40
_TAIL_BYTES = 1 << 17


def on_lines(text: Text) -> Iterator[tuple[int, bytes]]:
    """By line number. A logger may write its own words before each object."""
    row = 0
    for block in text.lines():
        for line in block.split(b"\n")[:-1]:
            row += 1
            if line.startswith(b"{"):
                yield row, line
            elif line.strip() and not line.startswith((b"#", b"//")):
                yield row, line[max(line.find(b"{"), 0) :]


def alone(text: Text) -> Raw:
    return _decoded(text, whole(text.file.name, text.blocks()), 0, Raw)


def in_array(text: Text) -> Iterator[Raw]:
    blocks = text.blocks()
    pending = next(blocks)
    opening = _OPENING.match(pending)
    assert opening
    pending, lines = pending[opening.end() :], opening[0].count(b"\n")
    for block in blocks:
        values, end = _whole_values(text, pending, lines)
        yield from values
        lines += pending.count(b"\n", 0, end)
        pending = pending[end:] + block
        limits.check_line(text.file.name, len(pending) - len(block))
    if opening[1]:
        sheets = _decoded(text, b"[[" + pending, lines, list[list[Raw]])
        yield from (value for sheet in sheets for value in sheet)
    else:
        yield from _decoded(text, b"[" + pending, lines, list[Raw])


def is_json(encoded: bytes) -> bool:
    with suppress(*NOT_JSON):
        return msgspec.json.decode(encoded, type=Raw) is not None
    return False


def _whole_values(text: Text, pending: bytes, lines: int) -> tuple[list[Raw], int]:
    """The values before a late comma, and where the rest begins.

    A comma may lie inside a value, but then what is before it is not a whole array.
    """
    cuts = list(_BETWEEN_VALUES.finditer(pending, max(len(pending) - _TAIL_BYTES, 0)))
    for cut in reversed((cuts or list(_BETWEEN_VALUES.finditer(pending)))[-_CUTS_TRIED:]):
        array = b"[%b]" % pending[: cut.start() + 1]
        try:
            return msgspec.json.decode(array, type=list[Raw]), cut.end()
        except NOT_JSON as error:
            if _place(error, array) < len(array) - 1:
                raise damaged(text.file.name, _line(error, array, lines)) from error
    return [], 0


def _decoded(text: Text, content: bytes | bytearray, lines: int, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(content, type=shape)
    except NOT_JSON as error:
        raise damaged(text.file.name, _line(error, content, lines)) from error


def _place(error: Exception, content: bytes | bytearray) -> int:
    place = re.search(r"byte (\d+)", str(error))
    return int(place[1]) if place else len(content)


def _line(error: Exception, content: bytes | bytearray, lines: int) -> int:
    return lines + content.count(b"\n", 0, _place(error, content)) + 1
