"""Finds columns by what their first cells look like."""

import polars as pl

from coursemine.sources.documents.table import ROW, Table


def columns_like(table: Table, pattern: str, least: float = 0.5) -> list[str]:
    """Those in which more than this share of the cells that hold something fit."""
    head = table.head.drop(ROW)
    fits = pl.concat(head.get_columns(), rechunk=True).str.contains(pattern)
    each = (fits.slice(at * head.height, head.height) for at in range(head.width))
    return [str(at) for at, own in enumerate(each) if int(own.sum()) > least * own.count()]
