"""Association rules: searched for, given by name, or taken from given itemsets."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from coursemine.errors import InputError, LimitError, SettingError
from coursemine.mining.constraints import listed, share, whole_or_none
from coursemine.mining.data.transactions import Transactions, check_transactions
from coursemine.mining.engine.arrays import Integers
from coursemine.mining.limits import (
    BEST_WAY_OUT,
    MAX_MEGABYTES,
    MAX_WORK,
    RULES_WAY_OUT,
    Budget,
    bytes_in,
)
from coursemine.mining.measures import COUNTS, with_measures
from coursemine.mining.search.columns import Labels, in_order
from coursemine.mining.search.rule_search import RuleRequest, RuleSearch, measure_names
from coursemine.parameters import setting

_EXPLAINING_WORK = 200_000_000

_SPLIT_WORK = 500_000


def rules(
    baskets: Transactions,
    *,
    min_count: int | None = None,
    min_support: float | None = None,
    min_confidence: float | None = None,
    min_length: int = 2,
    max_length: int | None = None,
    max_consequent: int | None = 1,
    antecedents: Iterable[Any] | None = None,
    consequents: Iterable[Any] | None = None,
    negate: bool = False,
    exclusive: Iterable[Iterable[Any]] = (),
    top: int | None = None,
    by: str = "cosine",
    min_improvement: float | None = None,
    measures: Iterable[str] | None = None,
    correction: str | None = None,
    explain: bool = True,
    max_work: float = MAX_WORK,
    max_megabytes: float = MAX_MEGABYTES,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """The rules `antecedent → consequent` that meet every condition given, and no hidden one.

    Thresholds are inclusive, and lengths count both sides. `antecedents` and `consequents` are the
    items allowed on each side, `negate` adds `!item` for each item, and a rule holds at most one
    item of each `exclusive` group.

    `top` keeps exactly the best rules `by` a measure, best first. `min_improvement` keeps a rule
    only if its confidence is above that of each rule with a part of its antecedent, and by at
    least this much. `measures` replaces support, confidence, cosine and lift. `correction`
    ("bonferroni", "holm" or "bh") adds `p_value` and `p_adjusted`.

    Past `max_work` or `max_megabytes` it raises `LimitError`. But `top` with no `max_length` gives
    the best rules up to a length that fits, and logs it. If nothing is left, the reason is logged.
    With `explain` false nothing is logged, so no search is shortened.
    """
    request = RuleRequest(
        min_count=min_count,
        min_support=min_support,
        min_confidence=min_confidence,
        min_length=min_length,
        max_length=max_length,
        max_consequent=max_consequent,
        antecedents=antecedents,
        consequents=consequents,
        negate=negate,
        exclusive=exclusive,
        top=top,
        by=by,
        min_improvement=min_improvement,
        measures=measures,
        correction=correction,
    )
    budget = Budget(max_work, max_megabytes, BEST_WAY_OUT if top else RULES_WAY_OUT)
    search, log = RuleSearch(baskets, request, budget, explain), logging.getLogger("coursemine")
    frame = in_order(search.batches(executor))
    if search.shortened:
        log.warning(
            f"These are the best rules of up to {search.shortened} items, as with "
            f"{setting.max_length:{search.shortened}}. To search longer ones too, raise "
            f"{setting.max_work}."
        )
    elif explain and not frame.height:
        log.warning(_why_none(search))
    return search.completed(frame)


def why_no_rules(baskets: Transactions, **options: Any) -> str:
    """For options with which `rules` found nothing: the one at fault, and a value that works."""
    return _why_none(RuleSearch(baskets, RuleRequest(**options), _explaining_budget()))


def _why_none(search: RuleSearch) -> str:
    needed, request = search.constraints.min_count, search.request
    try:
        commonest = _best(search, "support", min_count=1)
        if commonest is None:
            return "No rules: no basket holds items that these sides, groups and lengths allow."
        if commonest["count"] < needed:
            return (
                f"No rules: the threshold asks for {needed} of {search.baskets.n} baskets, and the "
                f"commonest rule holds in {commonest['count']}. "
                f"Use {setting.min_count:{commonest['count']}} or less."
            )
        surest = _best(search, "confidence")
        if surest and surest["confidence"] < search.constraints.min_confidence:
            both, x = surest["count"], surest["antecedent_count"]
            return (
                f"No rules: none reaches {setting.min_confidence:{request.min_confidence}}. The "
                f"highest is {both} of {x}, so use "
                f"{setting.min_confidence:{both * 1000 // x / 1000}} or less."
            )
    except LimitError:
        return f"No rules: some are frequent enough, so lower {setting.min_confidence}."
    return f"No rules: pruning removed them all. Lower or omit {setting.min_improvement}."


def _best(search: RuleSearch, by: str, **changes: Any) -> dict[str, Any] | None:
    """The best rule with no threshold on confidence or improvement."""
    request = replace(
        search.request, top=1, by=by, negate=False, antecedents=None, consequents=None, exclusive=()
    )
    loose = RuleSearch(search.baskets, request, _explaining_budget())
    loose.constraints = replace(
        search.constraints, min_confidence=Fraction(0), min_improvement=None, **changes
    )
    frame = in_order(loose.batches(None))
    return frame.row(0, named=True) if frame.height else None


def _explaining_budget() -> Budget:
    return Budget(_EXPLAINING_WORK, MAX_MEGABYTES, BEST_WAY_OUT)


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
    budget = Budget(
        max_work, max_megabytes, "Give fewer itemsets, or lower {setting.max_consequent}."
    )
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
