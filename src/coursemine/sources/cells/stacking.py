"""Many columns as one, so that a table of 2,000 columns takes no more steps than one of 20."""

import polars as pl


def stacked(columns: pl.DataFrame) -> pl.DataFrame:
    """Each `cell` that holds something, with the places of its `column` and its row (`at`)."""
    texts = [column.cast(pl.String) for column in columns]
    cells = pl.concat(texts) if texts else pl.Series(dtype=pl.String)
    place, height = pl.int_range(pl.len(), dtype=pl.UInt32), max(columns.height, 1)
    frame = cells.rechunk().to_frame("cell")
    return frame.with_columns(column=place // height, at=place % height).drop_nulls("cell")
