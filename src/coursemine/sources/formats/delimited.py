"""CSV and its relatives, with any separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from coursemine.errors import InputError
from coursemine.language import _
from coursemine.sources.formats import limits
from coursemine.sources.formats.file import DATA_SUFFIXES
from coursemine.sources.formats.regular import is_regular
from coursemine.sources.formats.table import HEAD_ROWS, ROW, Table, header_position, table_in
from coursemine.sources.formats.text import Text

_SEPARATORS = "\t;|,"
_SNIFFED = 4000
_SAMPLE_BYTES = limits.MB


def open_delimited(text: Text, start: bytes) -> Table | None:
    """The table in a text, of which `start` is the first block."""
    sample = start[:_SAMPLE_BYTES].decode(errors="ignore").replace("\r\n", "\n").replace("\r", "\n")
    separator = _separator(sample)
    rows = _first_rows(sample, separator)
    if len(start) > _SAMPLE_BYTES and len(rows) > 1:
        rows.pop()  # the sample may end in the middle of it
    filled = [(number, row) for number, row in enumerate(rows, 1) if _reach(row)]
    if not filled:
        return None
    filled = filled[header_position([row for _number, row in filled]) :]
    width = _width([row for _number, row in filled])
    limits.check_columns(text.file.name, width)
    uneven = sum(len(row) != width for _number, row in filled)
    if text.file.suffix not in DATA_SUFFIXES and uneven > max(1, len(filled) // 4):
        return None  # prose
    layout = _Layout(text, separator, width, header_row=filled[0][0])
    return table_in(text.file.name, layout.grid, layout.frame(filled))


def _separator(sample: str) -> str:
    from clevercsv import Detector

    lines = sample[: sample.find("\n", _SNIFFED) + 1 or None][: 4 * _SNIFFED]
    # Moodle's gradebook can be saved with colons. Elsewhere they are those of times.
    colon = ":" if re.match(r"[^\d\n]*:", lines) else ""
    dialect = Detector().detect(lines, delimiters=list(_SEPARATORS + colon))
    # A table of one column has no separator.
    return (dialect and dialect.delimiter) or "\t"


def _first_rows(sample: str, separator: str) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.LINE_BYTES))
    return list(islice(csv.reader(io.StringIO(sample), delimiter=separator), HEAD_ROWS))


def _width(rows: list[list[str]]) -> int:
    """The header's width, unless only separators at the ends of lines make the rows differ."""
    header, *body = rows
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    fits_both = all(_reach(row) <= min(usual, len(header)) for row in rows)
    return usual if fits_both else len(header)


def _reach(row: list[str]) -> int:
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


@dataclass(frozen=True)
class _Layout:
    text: Text
    separator: str
    width: int
    header_row: int

    def grid(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        done, unfinished = 0, b""
        for block in self.text.lines():
            rows, unfinished = self._parse(unfinished + block, done, columns)
            done += rows.height
            if len(unfinished) > limits.LINE_BYTES:
                break
            yield rows
        if unfinished:
            problem = _(
                "A quotation mark opens here and never closes. If the file was cut short, "
                "download it again; otherwise remove the mark."
            )
            raise InputError(problem, file=self.text.file.name, row=done + 1)

    def frame(self, rows: list[tuple[int, list[str]]]) -> pl.DataFrame:
        padding = [""] * self.width
        cells = [[*(row + padding)[: self.width], number] for number, row in rows]
        schema = dict.fromkeys(self._columns, pl.String) | {ROW: pl.UInt32}
        return pl.DataFrame(cells, schema=schema, orient="row")

    @property
    def _columns(self) -> list[str]:
        return [str(position) for position in range(self.width)]

    def _parse(self, block: bytes, done: int, columns: list[str]) -> tuple[pl.DataFrame, bytes]:
        """A block's rows, and the text of the row that goes on in the next block."""
        quoted = b'"' in block and _has_quoted_cell(block, self.separator)
        if not is_regular(block, self.separator, self.width, quoted=quoted):
            return self._parse_by_row(block, done)
        # A header of ours keeps Polars from reading anything into the block's first bytes.
        header = self.separator.join(self._columns).encode()
        cells = pl.read_csv(
            b"\n".join((header, block)),
            separator=self.separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
            columns=columns,
        )
        return cells.rechunk().with_row_index(ROW, done + 1), b""

    def _parse_by_row(self, block: bytes, done: int) -> tuple[pl.DataFrame, bytes]:
        """Parse a block as `_parse` does but slowly, for rows of any width and stray quotes."""
        lines = io.StringIO(block.decode(), newline="\n").readlines()
        # The added blank line is the last row, unless a quotation is still open and takes it in.
        reader = csv.reader([*lines, "\n"], delimiter=self.separator)
        rows: list[tuple[int, list[str]]] = []
        finished = 0
        for number, row in enumerate(reader, done + 1):
            if reader.line_num > len(lines):
                break
            is_footnote = len(row) == 1 and bool(rows) and not rows[-1][1]
            if len(row) != self.width and not is_footnote:
                self._require_harmless(number, row)
            rows.append((number, row))
            finished = reader.line_num
        return self.frame(rows), "".join(lines[finished:]).encode()

    def _require_harmless(self, number: int, row: list[str]) -> None:
        """Refuse a row of another width, if that can lose or shift anything."""
        if number <= self.header_row or not _reach(row) or _reach(row) <= self.width <= len(row):
            return
        problem = _(
            "This row has {found} cells where the table has {width}. If the file was cut short, "
            "download it again; otherwise mend or remove the row.",
            found=len(row),
            width=self.width,
        )
        raise InputError(problem, file=self.text.file.name, row=number)


def _has_quoted_cell(block: bytes, separator: str) -> bool:
    """Whether a cell of the block starts with a quotation mark.

    Without one, quotation marks are ordinary letters, as in JSON between tabs.
    """
    return block.startswith(b'"') or f'{separator}"'.encode() in block or b'\n"' in block
