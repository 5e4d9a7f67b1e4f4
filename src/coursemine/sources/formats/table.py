"""Rows of text cells, whatever file they came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from coursemine.sources.formats import limits

ROW = "row"
HEAD_ROWS = 200
_TITLE_ROWS = 30
_INDEX_HEADERS = ("", "Unnamed: 0", "...1")

# Gives a file's rows in batches, with at least the columns that are asked for.
Grid = Callable[[list[str]], Iterator[pl.DataFrame]]


@dataclass(frozen=True, eq=False)
class Table:
    """A table below its title, without blank rows and without an index column.

    Headers may be empty or repeat, so frames name their columns by position: "0", "1" and so on,
    with `ROW` for the file's own row number. Every cell is text without outer spaces, or null.
    The first row is always taken as the header; see `without_header`.
    """

    file: str
    header: tuple[str, ...]
    # The file's first rows and all its rows, and where this table lies in them.
    top: pl.DataFrame
    grid: Grid
    header_row: int
    first_column: int = 0
    has_header: bool = True
    # The numbers of rows below the header that belong to it.
    subheader: tuple[int, ...] = ()

    @cached_property
    def head(self) -> pl.DataFrame:
        """The first rows, for recognising the table without reading all of it."""
        return self._body(self.top, self.columns)

    @property
    def columns(self) -> list[str]:
        """The frames' column names, in the order of `header`."""
        return [str(position) for position in range(len(self.header))]

    def column(self, *headers: str) -> str | None:
        """The column under the first of these headers that exists, in any case and spacing."""
        return next(filter(None, (self._by_header.get(plain(name)) for name in headers)), None)

    def has(self, *headers: str) -> bool:
        return all(self.column(header) for header in headers)

    def header_of(self, column: str) -> str:
        return self.header[int(column)]

    def batches(self, columns: Iterable[str] | None = None) -> Iterator[pl.DataFrame]:
        """All rows, some megabytes at a time. There is at least one batch.

        Given `columns`, it is as if the table had no others.
        """
        wanted = self.columns if columns is None else list(dict.fromkeys(columns))
        grid = self.grid(list(self._in_file(wanted)))
        batches, context = (self._body(raw, wanted) for raw in grid), copy_context()

        def following() -> pl.DataFrame | None:
            return next(batches, None)

        yield next(batches)  # often all that is wanted
        # The next batch is cut up while the caller works on this one.
        with ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(context.run, following)
            while (batch := coming.result()) is not None:
                coming = ahead.submit(context.run, following)
                yield batch

    def rows(self) -> pl.DataFrame:
        return pl.concat(self.batches())

    def without_header(self) -> "Table":
        """The same table, with what was taken as its header as the first row."""
        return replace(self, header=("",) * len(self.header), has_header=False)

    @cached_property
    def _by_header(self) -> dict[str, str]:
        pairs = zip(map(plain, self.header), self.columns, strict=True)
        return dict(reversed(list(pairs)))

    def _in_file(self, columns: list[str]) -> dict[str, str]:
        return {str(self.first_column + int(column)): column for column in columns}

    def _body(self, raw: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
        names = self._in_file(columns)
        rows = raw.lazy().filter(pl.col(ROW) >= self.header_row + self.has_header)
        rows = rows.filter(~pl.col(ROW).is_in(self.subheader)) if self.subheader else rows
        rows = rows.select(_tidy(pl.col(names)), ROW).rename(names)
        rows = rows.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
        if self.has_header:  # downloads pasted one below the other repeat their header
            differs = (pl.col(c).ne_missing(self.header_of(c) or None) for c in columns)
            rows = rows.filter(pl.any_horizontal(differs))
        return rows.collect(engine="in-memory")


def table_in(file: str, grid: Grid, top: pl.DataFrame) -> Table | None:
    """Find the table in a grid of cells, of which `top` is the first rows."""
    limits.check_columns(file, top.width - 1)
    cells = top.select(_tidy(pl.exclude(ROW)).fill_null("")).rows() if top.width > 1 else []
    filled = [(number, row) for number, row in zip(top[ROW], cells, strict=False) if any(row)]
    if not filled:
        return None
    numbers, rows = zip(*filled, strict=True)
    start = header_position(rows)
    first = _first_column(rows[start:])
    return Table(file, rows[start][first:], top, grid, numbers[start], first)


def plain(header: str) -> str:
    """A header without what people vary: `Event.context` is `event context` is `eventContext`."""
    return "".join(filter(str.isalnum, header.casefold()))


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """How many of these rows, none of them blank, are a title above the table."""
    top = rows[:_TITLE_ROWS]
    return next((at for at, row in enumerate(top) if not _is_title(row, top[at + 1 :])), 0)


def _is_title(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    filled = _filled(row)
    wider = [other for other in below if len(_filled(other)) > len(filled)]
    if len(filled) == 1:
        # One cell over the second of two columns heads it.
        return any(_filled(other)[1:] != filled for other in wider)
    if wider and row[filled[0]].rstrip().endswith(":"):  # such as "Lecturer:" beside the name
        return True
    return any(
        _filled(other)[-1] > filled[-1]
        and len(filled) <= max(3, len(_filled(other)) // 3)
        and not any(cell[:1].isdigit() for cell in other)
        for other in wider
    )


def _filled(row: Sequence[str]) -> list[int]:
    return [position for position, cell in enumerate(row) if cell.strip()]


def _first_column(rows: Sequence[Sequence[str]]) -> int:
    """The table's first column, past empty ones and the row numbers that pandas and R write."""
    first = min(_filled(row)[0] for row in rows)
    header, *cells = (row[first] for row in rows)
    counts_rows = any(
        cells == [str(number) for number in range(start, start + len(cells))] for start in (0, 1)
    )
    is_index = header in _INDEX_HEADERS and counts_rows and len(rows[0]) > first + 1
    return first + (is_index and bool(cells))


def _tidy(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().replace("", None)


def columns_like(table: Table, pattern: str, least: float = 0.5) -> list[str]:
    """The columns in which more than the share `least` of the filled cells fit the pattern."""
    head = table.head.drop(ROW)
    fits = pl.concat(head.get_columns(), rechunk=True).str.contains(pattern)
    each = (fits.slice(at * head.height, head.height) for at in range(head.width))
    return [str(at) for at, own in enumerate(each) if int(own.sum()) > least * own.count()]
