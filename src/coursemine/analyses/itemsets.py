"""The sets of a course's items that many students have together."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults, mining
from coursemine.analyses.analysis import Analysis, Answer
from coursemine.analyses.rules.search import (
    chosen_items,
    exclusive_groups,
    nearly_everyones,
    with_names,
)
from coursemine.analyses.rules.verdict import Counting
from coursemine.cohort.cohort import Cohort
from coursemine.errors import SettingError
from coursemine.language import _, later, ngettext
from coursemine.parameters import (
    ITEMS,
    LIMITS,
    MAX_LENGTH,
    MIN_COUNT,
    MIN_SUPPORT,
    NEGATE,
    Parameter,
)
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table


def itemsets(cohort: Cohort, texts: Sequence[str], negate: bool, **search: Any) -> pl.DataFrame:
    """The frequent sets of items, the commonest first.

    Those with an item that nearly everyone has come last, since it adds nothing to a set.
    A set's support is its share of the students for whom all of its items are known.
    """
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
    common = set(nearly_everyones(cohort, items, leaving=0))
    places = [place for place, item in enumerate(items) if item in common]
    says_little = pl.col("items").list.eval(pl.element().is_in(places)).list.any()
    found = found.sort(says_little, "count", descending=[False, True], maintain_order=True)
    return with_names(found, items, "items")


def itemset_exhibits(rows: pl.DataFrame) -> list[Exhibit]:
    sentence = ngettext(
        "{count} set of items is shared by enough students.",
        "{count} sets of items are shared by enough students.",
        rows.height,
        count=formats.number(rows.height),
    )
    columns = {"items": (_("Used together"), "text"), "support": (_("Share"), "percent")}
    return [Exhibit("itemsets", _("Itemsets"), sentence, Table(rows, columns), terms=["itemset"])]


def _answer(
    cohort: Cohort,
    items: str | Sequence[str] = (),
    negate: bool = False,
    executor: Executor | None = None,
    **settings: Any,
) -> Answer:
    if settings.get("min_count") is None and settings.get("min_support") is None:
        settings["min_count"] = cohort.min_group
    settings["max_length"] = settings.get("max_length") or None
    rows = itemsets(cohort, items, negate, executor=executor, **settings)
    return Answer(
        rows, lambda: itemset_exhibits(rows), {"items": items, "negate": negate, **settings}
    )


_PARAMETERS = [
    ITEMS,
    replace(MIN_COUNT, default=defaults.MIN_GROUP),
    MIN_SUPPORT,
    Parameter(
        "min_length", "whole", later("Fewest items"), "Items in a set.", default=1, page_default=2
    ),
    replace(
        MAX_LENGTH,
        label=later("Most items"),
        help="0, the default, is no limit.",
        least=0,
        page_default=2,
    ),
    Parameter(
        "kind",
        label=later("Which sets"),
        help="Which sets to list.",
        default="all",
        choices={
            "all": later("All"),
            "closed": later("Those that lose students with any further item"),
            "maximal": later("Only the largest"),
        },
    ),
    NEGATE,
    *LIMITS,
]
ANALYSIS = Analysis(
    later("Itemsets"),
    later("Which things do many students use together?"),
    "explore",
    _answer,
    _PARAMETERS,
    searches=True,
)
