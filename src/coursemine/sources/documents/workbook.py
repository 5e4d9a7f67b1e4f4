"""The sheets of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial, reduce

import polars as pl

from coursemine.errors import InputError
from coursemine.language import _
from coursemine.sources.documents import limits
from coursemine.sources.documents.file import BLOCK_BYTES, File, damaged, whole
from coursemine.sources.documents.table import HEAD_ROWS, ROW, Table, table_in

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BATCH_ROWS = 100_000
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
# A cell with content beyond column Z, and the number of a row with content.
_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW_NUMBER = re.compile(rb' r="[A-Z]+(\d+)"')
_SPACE_AROUND_CELL = re.compile(rb">\s+(?=<table:(?:covered-)?table-cell|</table:table-row)")


def is_workbook(file: File) -> bool:
    return file.head.startswith(_SIGNATURES)


def open_workbook(file: File) -> list[Table]:
    """A table for each sheet that holds anything. A date cell becomes ISO 8601 text."""
    sheets = {name: cells for name, cells in _sheets(file) if not cells.is_empty()}
    tables = (
        table_in(
            file.name if len(sheets) == 1 else f"{file.name} ({name})",
            partial(cells.iter_slices, _BATCH_ROWS),
            cells.head(HEAD_ROWS),
        )
        for name, cells in sheets.items()
    )
    return [table for table in tables if table]


def _sheets(file: File) -> Iterator[tuple[str, pl.DataFrame]]:
    import fastexcel

    try:
        book = fastexcel.read_excel(_content(file))
        for name in book.sheet_names:
            # As text, since guessing a column's type turns a late word into null.
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            cells = sheet.to_polars()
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
            for name in filter(_SHEET.fullmatch, book.namelist()):
                limits.check_cells(file.name, _area(book, name))
            return _without_layout(book) or content
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise damaged(file.name) from error


def _area(book: zipfile.ZipFile, name: str) -> int:
    """A sheet is held as a full rectangle, so one far cell can take more memory than there is."""
    rows, letters = 0, {b"Z"}
    with book.open(name) as sheet:
        while block := sheet.read(BLOCK_BYTES):
            letters.update(_FAR_CELL.findall(block))
            end = max(block.rfind(b"</v>"), block.rfind(b"</is>"))
            if end > 0 and (last := _ROW_NUMBER.search(block, block.rfind(b' r="', 0, end))):
                rows = max(rows, int(last[1][:9]))
    widest = max(letters, key=lambda column: (len(column), column))
    return rows * reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, widest, 0)


def _without_layout(book: zipfile.ZipFile) -> bytes | None:
    """Moodle's gradebook puts line breaks between the cells of an ODS, which fastexcel refuses."""
    if "content.xml" not in book.namelist():
        return None
    with book.open("content.xml") as cells:
        if not _SPACE_AROUND_CELL.search(cells.read(limits.MB)):
            return None
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as copy:
        for name in book.namelist():
            copy.writestr(name, _SPACE_AROUND_CELL.sub(b">", book.read(name)))
    return packed.getvalue()
