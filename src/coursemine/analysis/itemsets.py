"""The sets of a course's items that many students have together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from coursemine import mining
from coursemine.analysis.cohort import Cohort
from coursemine.analysis.counting import Counting
from coursemine.analysis.rules import chosen_items, exclusive_groups, with_names
from coursemine.errors import SettingError
from coursemine.language import _


def itemsets(cohort: Cohort, texts: Sequence[str], negate: bool, **search: Any) -> pl.DataFrame:
    """A set's support is its share of the students for whom all of its items are known."""
    items = chosen_items(cohort, texts, negate)
    if not items:
        raise SettingError(_("These files hold no activities or categories to combine."))
    values = cohort.table(items)
    baskets = mining.Transactions.from_array((values == 1).T)
    found = mining.itemsets(baskets, exclusive=exclusive_groups(items), **search)
    if np.isnan(values).any():
        counting = Counting(values)
        sizes = [counting.all_known(places).bit_count() for places in found["items"].to_list()]
        found = found.with_columns(support=pl.col("count") / pl.Series(sizes, dtype=pl.Int64))
    found = found.sort("count", descending=True, maintain_order=True)
    return with_names(found, items, "items")
