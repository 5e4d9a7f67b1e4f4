"""Tables whose columns have types: Parquet files, and the data frames of Polars and pandas."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.sources.formats import limits
from coursemine.sources.formats.file import File, damaged, whole
from coursemine.sources.formats.table import HEAD_ROWS, ROW, Table, table_in

_BATCH_CELLS = 1_000_000


def is_parquet(file: File) -> bool:
    return file.head.startswith(b"PAR1")


def open_parquet(file: File) -> list[Table]:
    """The table in a Parquet file.

    Rows are numbered from 1. A field of a struct is the column `outer.inner`.
    """
    table = table_in(file.name, lambda _columns: _grid(file), next(_grid(file, HEAD_ROWS)))
    return [table] if table else []


def as_file(frame: Any, name: str) -> File:
    """A data frame as the CSV file that it would be saved as. The file is only in memory."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        text = _as_text(frame.lazy().collect()).write_csv()
    elif hasattr(frame, "to_csv"):
        text = frame.to_csv(index=any(frame.index.names))
    else:
        raise SettingError(_("Give each file, folder or data frame as an argument of its own."))
    content = text.encode()
    return File(name, partial(io.BytesIO, content), len(content))


def _grid(file: File, size: int | None = None) -> Iterator[pl.DataFrame]:
    done = 0
    for batch in map(_as_text, _batches(file, size)):
        header = pl.DataFrame([pl.Series(name, [name]) for name in batch.columns])
        cells = batch if done else pl.concat([header, batch])
        cells.columns = [str(position) for position in range(cells.width)]
        yield cells.with_row_index(ROW, done)
        done += cells.height


def _batches(file: File, size: int | None) -> Iterator[pl.DataFrame]:
    """All rows, or only the first `size`. There is at least one batch."""
    try:
        with file.open() as stream:
            # Polars jumps about in a file on disk, and needs any other in memory.
            on_disk = isinstance(stream, io.BufferedReader)
            rows = pl.scan_parquet(stream if on_disk else bytes(whole(file.name, file.blocks())))
            empty = pl.DataFrame(schema=rows.collect_schema())
            height, width = rows.select(pl.len()).collect().item(), max(_as_text(empty).width, 1)
            limits.check_columns(file.name, width)
            limits.check_unpacked(file.name, file.stored_size, height * width)
            if size or not height:
                yield rows.head(size or 0).collect()
            else:
                yield from rows.collect_batches(chunk_size=_BATCH_CELLS // width)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise damaged(file.name) from error


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    # pandas saves an index without a name as a column.
    named = (column for column in frame if not column.name.startswith("__index_level_"))
    return pl.DataFrame([cells for column in named for cells in _texts(column)])


def _texts(column: pl.Series) -> Iterator[pl.Series]:
    """A column as text, or a struct as one column for each field.

    No reader takes lists, bytes or durations, so such a column is left empty.
    """
    kind = column.dtype
    if isinstance(kind, pl.Struct):
        for field in column.struct.unnest():
            yield from _texts(field.alias(f"{column.name}.{field.name}"))
    elif kind.is_nested() or kind in (pl.Binary, pl.Duration, pl.Object):
        yield pl.repeat(None, len(column), dtype=pl.String, eager=True).alias(column.name)
    elif kind.is_float():  # as whole numbers are, in a column of pandas that has gaps
        yield column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    else:
        yield column.cast(pl.String)
