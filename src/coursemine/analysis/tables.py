"""Result tables that have the same columns and types when they are empty or all null."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl


def table(rows: Iterable[Mapping[str, Any]], columns: Mapping[str, Any]) -> pl.DataFrame:
    """Each key of `columns` names, with spaces between them, columns of one type."""
    schema = {name: dtype for names, dtype in columns.items() for name in names.split()}
    listed = list(rows)
    frame = pl.DataFrame({name: [row.get(name) for row in listed] for name in schema}, schema)
    return frame.fill_nan(None)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def named(places: pl.Expr, names: Sequence[str]) -> pl.Expr:
    """From lists of places in `names` to lists of names."""
    texts = pl.Series(names, dtype=pl.String)
    return places.list.eval(pl.element().replace_strict(range(len(texts)), texts))
