"""Finds columns by what their first cells look like."""

import polars as pl

from coursemine.sources.cells.stacking import stacked
from coursemine.sources.documents.table import ROW, Table


def columns_like(table: Table, pattern: str, least: float = 0.5) -> list[str]:
    """Those in which more than this share of the cells that hold something fit."""
    cells = stacked(table.head.drop(ROW))
    fits = cells.select("column", pl.col("cell").str.contains(pattern))
    shares = fits.group_by("column").mean()
    return [str(at) for at in shares.filter(pl.col("cell") > least)["column"].sort()]
