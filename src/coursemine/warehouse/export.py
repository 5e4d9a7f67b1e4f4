"""The tables as plain files, for a reporting tool."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.warehouse.tables import NAMES, Tables

FORMATS = ("parquet", "csv")


def export(tables: Tables, folder: Path, file_format: str) -> list[Path]:
    """Write one file for each table. Each replaces its forerunner in one step."""
    if file_format not in FORMATS:
        raise SettingError(_("The tables export as parquet or csv."))
    if folder.resolve().is_relative_to(tables.store.home.warehouse.resolve()):
        raise SettingError(_("Export to a folder outside the warehouse."))
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.{file_format}" for name in NAMES]
    drafts = [path.with_name(f".{path.name}.new") for path in paths]
    write = _write_csv if file_format == "csv" else _write_parquet
    try:
        for name, draft in zip(NAMES, drafts, strict=True):
            write(tables.pieces(name), draft)
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
    return paths


def _as_text(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns((pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String))


def _write_parquet(pieces: Iterator[pl.DataFrame], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (_as_text(piece).to_arrow() for piece in pieces)
    first = next(tables)
    with ParquetWriter(path, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_csv(pieces: Iterator[pl.DataFrame], path: Path) -> None:
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    inert = pl.selectors.string().str.replace(r"^[=+\-@\t\r]", "'$0")
    with path.open("wb") as file:
        for number, piece in enumerate(pieces):
            table = _as_text(piece).with_columns(inert)
            table.write_csv(file, include_header=not number, datetime_format="%Y-%m-%dT%H:%M:%S")
