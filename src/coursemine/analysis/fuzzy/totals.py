"""What each student did in all: clicks, attempts, posts and views by kind of activity."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from coursemine.analysis.fuzzy.variables import Column
from coursemine.analysis.records import Records, Values

_COUNT = pl.col("count").cast(pl.Int64)
_BY_ACTION = {
    "viewed": ("views", _COUNT.sum()),
    "attempted": ("attempts", _COUNT.sum()),
    # A log has several rows for handing in one piece of work.
    "submitted": ("submissions", pl.col("activity").n_unique()),
    "posted": ("posts", _COUNT.sum()),
}


def totals(records: Records, without: list[int]) -> list[Column]:
    """`without` are the activities that do not count, as they earn the mark in question."""
    uses = records.uses.filter(~pl.col("activity").is_in(without).fill_null(False))
    parts = list(_parts(records, uses))
    every_topic = frozenset(["use:"]).union(*(part.topics for part in parts))
    wholes = {
        "Clicks": _COUNT.sum(),
        "Active days": pl.col("time").dt.date().drop_nulls().n_unique(),
    }
    if not any("viewed" in activity.tells for activity in records.activities.entries):
        del wholes["Clicks"]
    found = [Column(name, every_topic, _each(records, uses, how)) for name, how in wholes.items()]
    return found + parts if uses.height else []


def _parts(records: Records, uses: pl.DataFrame) -> Iterator[Column]:
    kinds = records.data.activities.sort("activity")["kind"].cast(pl.Categorical)
    uses = uses.drop("time").with_columns(kind=kinds.gather(uses["activity"]))
    by_kind = uses.drop_nulls("kind").partition_by("kind", "action", as_dict=True)
    for (kind, action), rows in sorted(by_kind.items()):
        # Submitting is how a quiz attempt ends.
        if action in _BY_ACTION and (kind, action) != ("quiz", "submitted"):
            noun, how = _BY_ACTION[action]
            name = f"{kind.capitalize()} {noun}"
            yield Column(name, frozenset([f"use:{kind}"]), _each(records, rows, how))


def _each(records: Records, rows: pl.DataFrame, how: pl.Expr) -> Values:
    found = rows.group_by("person").agg(total=how)
    values = np.zeros(records.size)
    values[found["person"].to_numpy()] = found["total"].to_numpy()
    for students, stand_ins in records.twins:
        if values[stand_ins].sum() > values[students].sum():
            values[students] = np.nan
    return values
