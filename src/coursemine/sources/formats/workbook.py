"""The sheets of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial, reduce
from itertools import chain, pairwise

import polars as pl

from coursemine.errors import InputError
from coursemine.language import _
from coursemine.sources.formats import limits
from coursemine.sources.formats.file import BLOCK_BYTES, File, damaged, whole
from coursemine.sources.formats.table import HEAD_ROWS, ROW, Table, table_in

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BATCH_ROWS = 100_000
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
# A cell with content beyond column Z, and the number of a row with content.
_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW_NUMBER = re.compile(rb' r="[A-Z]+(\d+)"')
_FILLED_ROW = re.compile(rb'<row\b[^>]*? r="(\d+)"[^>]*(?<!/)>.*?</row>', re.DOTALL)
_VALUE = re.compile(rb"</v>|</is>")
_FAR_BELOW = 1000
# Some programs give a sheet's size in rows alone.
_SIZE = re.compile(rb"<dimension [^>]*/>")
_ROWS_AS_SIZE = re.compile(rb'<dimension ref="\$?\d')
_IN_1900 = r"^1900-\d\d-\d\d \d\d:"
_SPACE_AROUND_CELL = re.compile(rb">\s+(?=<table:(?:covered-)?table-cell|</table:table-row)")


def is_workbook(file: File) -> bool:
    return file.head.startswith(_SIGNATURES)


def open_workbook(file: File) -> list[Table]:
    """A table for each sheet that holds anything. A date cell becomes ISO 8601 text."""
    sheets = {name: cells for name, cells in _sheets(file) if not cells.is_empty()}
    tables = (
        table_in(
            file.name if len(sheets) == 1 else f"{file.name} ({name})",
            partial(_grid, cells),
            cells.head(HEAD_ROWS),
        )
        for name, cells in sheets.items()
    )
    return [table for table in tables if table]


def _grid(cells: pl.DataFrame, columns: list[str]) -> Iterator[pl.DataFrame]:
    return cells.select(*columns, ROW).iter_slices(_BATCH_ROWS)


def _sheets(file: File) -> Iterator[tuple[str, pl.DataFrame]]:
    import fastexcel

    try:
        book = fastexcel.read_excel(_content(file))
        for name in book.sheet_names:
            # As text, since guessing a column's type turns a late word into null.
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            cells = pl.DataFrame(list(map(_as_numbers, sheet.to_polars())))
            cells.columns = [str(position) for position in range(cells.width)]
            yield name, cells.with_row_index(ROW, 1)
    except fastexcel.FastExcelError as error:
        problem = _(
            "This is no workbook that can be read: it is damaged, has a password, or is another "
            "kind of document. Download it again, or save it as CSV."
        )
        raise InputError(problem, file=file.name) from error


def _content(file: File) -> bytes:
    content = bytes(whole(file.name, file.blocks()))
    try:
        if not content.startswith(b"PK"):
            return content
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            mended = {
                name: cells for name in book.namelist() if (cells := _mended(file, book, name))
            }
            if not mended:
                return content
            packed = io.BytesIO()
            with zipfile.ZipFile(packed, "w") as copy:
                for name in book.namelist():
                    copy.writestr(name, mended.get(name) or book.read(name))
            return packed.getvalue()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise damaged(file.name) from error


def _mended(file: File, book: zipfile.ZipFile, name: str) -> bytes | None:
    """The cells of a sheet that fastexcel would refuse or that would fill the memory."""
    if name != "content.xml" and not _SHEET.fullmatch(name):
        return None
    with book.open(name) as sheet:
        start = sheet.read(limits.MB)
        if name == "content.xml":  # Moodle's gradebook puts line breaks between the cells
            is_spaced = _SPACE_AROUND_CELL.search(start)
            return _SPACE_AROUND_CELL.sub(b">", start + sheet.read()) if is_spaced else None
        area = _area(chain([start], iter(partial(sheet.read, BLOCK_BYTES), b"")))
    # Each cell takes more than a byte, so a sheet of more cells than bytes is nearly empty.
    is_hollow = area > max(book.getinfo(name).file_size, _BATCH_ROWS)
    cells = None
    if is_hollow or _ROWS_AS_SIZE.search(start):
        cells = _without_strays(_SIZE.sub(b"", book.read(name), count=1))
        area = _area([cells])
    limits.check_cells(file.name, area)
    return cells


def _without_strays(sheet: bytes) -> bytes:
    """The sheet without the rows of one cell that lie far below everything else."""
    rows = [row for row in _FILLED_ROW.finditer(sheet) if _VALUE.search(row[0])]
    last = len(rows)
    while last > 1 and len(_VALUE.findall(rows[last - 1][0])) == 1:
        last -= 1
    gaps = (b for a, b in pairwise(rows[last - 1 :]) if int(b[1]) - int(a[1]) > _FAR_BELOW)
    first = next(gaps, None)
    return sheet[: first.start()] + sheet[rows[-1].end() :] if first else sheet


def _area(blocks: Iterable[bytes]) -> int:
    """The number of cells in the rectangle that a sheet spans.

    A sheet is held as a full rectangle, so one far cell can take more memory than there is.
    """
    rows, letters = 0, {b"Z"}
    for block in blocks:
        letters.update(_FAR_CELL.findall(block))
        end = max(block.rfind(b"</v>"), block.rfind(b"</is>"))
        if end > 0 and (last := _ROW_NUMBER.search(block, block.rfind(b' r="', 0, end))):
            rows = max(rows, int(last[1][:9]))
    widest = max(letters, key=lambda column: (len(column), column))
    return rows * reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, widest, 0)


def _as_numbers(cells: pl.Series) -> pl.Series:
    """The cells, with dates in 1900 turned back into numbers.

    A date in 1900 is a small number in a format that fastexcel takes for a date's.
    """
    if not cells.head(HEAD_ROWS).str.contains(_IN_1900).any():
        return cells
    moments = cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="ms", strict=False)
    days = (moments - datetime(1899, 12, 31)).dt.total_milliseconds() / 86_400_000
    # Spreadsheets count a 29 February 1900.
    numbers = (days + (days >= 60)).round(4).cast(pl.String).str.strip_suffix(".0")
    return numbers.zip_with((days < 366).fill_null(False), cells)
