"""Rules that need no search: one given by name, or those within given itemsets."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from coursemine.errors import InputError, SettingError
from coursemine.mining.cells import Integers
from coursemine.mining.columns import Labels, bytes_in
from coursemine.mining.constraints import listed, share, whole_or_none
from coursemine.mining.limits import MAX_MEGABYTES, MAX_WORK, Budget
from coursemine.mining.measures import COUNTS, with_measures
from coursemine.mining.rule_request import measure_names
from coursemine.mining.transactions import Transactions, check_transactions

_SPLIT_WORK = 500_000


def rule(
    baskets: Transactions,
    antecedent: Any,
    consequent: Any,
    *,
    measures: Iterable[str] | None = None,
) -> pl.DataFrame:
    """One rule, however rare, as a frame of one row. Each side is an item or a list of items.

    `!item` stands for the baskets that lack an item.
    """
    check_transactions(baskets)
    left, right = (
        list(dict.fromkeys(map(baskets.label_of, listed(side))))
        for side in (antecedent, consequent)
    )
    if not left or not right:
        raise SettingError("A rule needs at least one item on each side.")
    if shared := [item for item in left if item in right]:
        raise SettingError(f"{shared[0]!r} is on both sides of the rule. Keep it on one.")
    x, y = (np.all([baskets.holds(item) for item in side], axis=0) for side in (left, right))
    kind: Any = str if any(isinstance(item, str) for item in left + right) else int
    row = {
        "antecedent": [sorted(map(kind, left))],
        "consequent": [sorted(map(kind, right))],
        **dict(
            zip(COUNTS, (baskets.n, int(x.sum()), int(y.sum()), int((x & y).sum())), strict=True)
        ),
    }
    frame = pl.DataFrame(row).cast(dict.fromkeys(COUNTS, pl.Int64))
    return with_measures(frame, measure_names(measures))


def rules_from_itemsets(
    baskets: Transactions,
    itemsets: pl.DataFrame,
    *,
    min_confidence: float | None = None,
    max_consequent: int | None = 1,
    measures: Iterable[str] | None = None,
    max_work: float = MAX_WORK,
    max_megabytes: float = MAX_MEGABYTES,
) -> pl.DataFrame:
    """The rules whose two sides together are one of the itemsets, such as the closed ones.

    Every count comes from the baskets, so the subsets need not be in the frame.
    """
    check_transactions(baskets)
    if not isinstance(itemsets, pl.DataFrame) or itemsets.schema.get("items") != pl.List:
        raise InputError("Give the itemsets as a Polars frame with a list column `items`.")
    least, names = share("min_confidence", min_confidence or 0), measure_names(measures)
    most = whole_or_none("max_consequent", max_consequent)
    budget = Budget(max_work, max_megabytes, "Give fewer itemsets, or lower max_consequent.")
    used = itemsets["items"].explode().drop_nulls().unique().to_list()
    if any(baskets.label_of(item) not in baskets for item in used):
        baskets = baskets.with_negations()
    labels, nothing = Labels(baskets.items), np.empty((0, 1), np.int64)
    frames = [_counted(baskets, labels, nothing, nothing, budget)]
    for sets in _by_length(baskets, itemsets["items"], used):
        for left, right in _splits(sets, most):
            frame = _counted(baskets, labels, left, right, budget).filter(
                pl.col("count") * least.denominator >= pl.col("antecedent_count") * least.numerator
            )
            frames.append(with_measures(frame, names))
            budget.keep(bytes_in(frames[-1]))
    return pl.concat([with_measures(frames[0], names), *frames[1:]])


def _by_length(baskets: Transactions, lists: pl.Series, used: list[Any]) -> Iterator[Integers]:
    """For each length from 2, a matrix with a sorted row of item numbers for each itemset."""
    numbers = {item: baskets.number_of(item) for item in used}
    lists = lists.list.drop_nulls().list.unique()
    lengths = lists.list.len()
    for length in lengths.filter(lengths > 1).unique().sort():
        items = lists.filter(lengths == length).explode().replace_strict(numbers)
        yield np.sort(items.to_numpy().reshape(-1, length))


def _splits(sets: Integers, max_consequent: int | None) -> Iterator[tuple[Integers, Integers]]:
    length = sets.shape[1]
    for size in range(1, min(max_consequent or length, length - 1) + 1):
        for right in combinations(range(length), size):
            yield np.delete(sets, right, axis=1), sets[:, right]


def _counted(
    baskets: Transactions, labels: Labels, left: Integers, right: Integers, budget: Budget
) -> pl.DataFrame:
    columns = [labels.equal_lists("antecedent", left), labels.equal_lists("consequent", right)]
    columns.append(pl.Series("n", np.full(len(left), baskets.n, np.int64)))
    for name, sets in zip(COUNTS[1:], (left, right, np.hstack([left, right])), strict=True):
        counts, work = baskets.counter.count(sets)
        budget.spend(work + _SPLIT_WORK)
        columns.append(pl.Series(name, counts))
    return pl.DataFrame(columns)
