"""The tables as plain files, for a reporting tool."""

from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.warehouse.tables import NAMES, Tables

FORMATS = ("parquet", "csv")
_ROWS_AT_ONCE = 200_000


def export(tables: Tables, folder: Path, file_format: str) -> list[Path]:
    """Write one file for each table. Each replaces its forerunner in one step."""
    if file_format not in FORMATS:
        raise SettingError(_("The tables export as parquet or csv."))
    if folder.resolve().is_relative_to(tables.store.home.warehouse.resolve()):
        raise SettingError(_("Export to a folder outside the warehouse."))
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.{file_format}" for name in NAMES]
    drafts = [path.with_name(f".{path.name}.new") for path in paths]
    write = _write_csv if file_format == "csv" else pl.LazyFrame.sink_parquet
    try:
        for name, draft in zip(NAMES, drafts, strict=True):
            write(_streamed(tables, name), draft)
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
    return paths


def _streamed(tables: Tables, name: str) -> pl.LazyFrame:
    """The table for writing as a whole: its source heeds no filter and no choice of columns."""
    schema = next(tables.only(()).pieces(name)).schema
    rows = (part for piece in tables.pieces(name) for part in piece.iter_slices(_ROWS_AT_ONCE))
    table = register_io_source(lambda *_wishes: rows, schema=schema)
    return table.with_columns((pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String))


def _write_csv(table: pl.LazyFrame, path: Path) -> None:
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    inert = pl.selectors.string().str.replace(r"^[=+\-@\t\r]", "'$0")
    table.with_columns(inert).sink_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S")
