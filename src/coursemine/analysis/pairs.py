"""The most closely linked pairs of items.

All pairs are one product of matrices, so the report need not load the search's compiled kernels.
"""

import numpy as np
import polars as pl

from coursemine.analysis import defaults
from coursemine.analysis.cohort import Cohort
from coursemine.analysis.rules import Rules, exclusive_groups, usual_items
from coursemine.analysis.verdict import judged
from coursemine.mining.measures import with_measures

_LEAST_CHANCE = pl.col("p_value").log().round(6)  # the same for both directions of a pair


def closest_pairs(cohort: Cohort) -> Rules:
    """The rules X → Y that hold for half of X or more, those least likely to be chance first.

    By correlation alone, pairs that everybody or only a handful used would lead.
    """
    items = usual_items(cohort)
    values = cohort.table(items)
    # Single precision counts exactly up to 16 million.
    has, known = (values == 1).astype(np.float32), (~np.isnan(values)).astype(np.float32)
    both, with_left = has @ has.T, has @ known.T
    wanted = (both >= cohort.min_group) & (2 * both >= with_left) & ~np.eye(len(items), dtype=bool)
    for group in exclusive_groups(items):
        wanted[np.ix_(group, group)] = False
    left, right = np.nonzero(wanted)
    counts = {
        "antecedent": left,
        "consequent": right,
        "n": (known @ known.T)[left, right],
        "antecedent_count": with_left[left, right],
        "consequent_count": with_left[right, left],
        "count": both[left, right],
        "unknown_count": has.sum(axis=1)[left] - with_left[left, right],
    }
    ranked = with_measures(pl.DataFrame(counts).cast(pl.Int64), ["correlation"]).sort(
        "correlation", "count", descending=True, nulls_last=True, maintain_order=True
    )
    sides = (pl.concat_list(side) for side in ("antecedent", "consequent"))
    rows = judged(ranked.head(defaults.MAX_PAIRS).with_columns(sides))
    rows = rows.sort(
        ~pl.col("keep"),
        _LEAST_CHANCE,
        -pl.col("correlation").round(9),
        -pl.col("confidence"),
        nulls_last=True,
        maintain_order=True,
    )
    return Rules(rows, items, complete=ranked.height <= defaults.MAX_PAIRS)
