"""The marks of each activity's users or group, and of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose
from typing import Any

import numpy as np
import polars as pl

from coursemine.analyses.analysis import (
    table,
)
from coursemine.analyses.impact.adjusting import adjusting, free_kinds
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome
from coursemine.privacy.marks import (
    Statistics,
    admitted_items,
    statistics,
    usual_guard,
)
from coursemine.render import formats

_COLUMNS = {
    "activity label kind": str,
    "users marked": int,
    "mean mean_others difference adjusted_difference low high": float,
    "absent others marked_others absent_others": int,
    "sd min max sd_others min_others max_others": float,
    "earns_mark": bool,
    "compared": int,
}


@dataclass(frozen=True)
class Impact:
    cohort: Cohort
    outcome: Outcome
    overall: Statistics
    rows: pl.DataFrame
    by_item: dict[Item, dict[str, Any]]  # each row, with the `sign` of its exact difference


def impact(cohort: Cohort, outcome: Outcome, chosen: Sequence[Item] = ()) -> Impact:
    """A row for each item; by default for each activity, group and category."""
    return _impact(cohort, outcome, _in_sets(chosen)) if chosen else _usual(cohort, outcome)


@once
def _usual(cohort: Cohort, outcome: Outcome) -> Impact:
    activities = [[item] for item in cohort.activities]
    return _impact(cohort, outcome, activities + free_kinds(cohort, outcome))


def _impact(cohort: Cohort, outcome: Outcome, sets: list[list[Item]]) -> Impact:
    sets = [members for members in sets if not members[0].topics & outcome.topics]
    guard = usual_guard(cohort, outcome)
    admitted = [ok for members in sets for ok in admitted_items(cohort, guard, outcome, members)]
    items = [item for members in sets for item in members]
    rows = [_adjusted_row(cohort, outcome, *pair) for pair in zip(items, admitted, strict=True)]
    overall = statistics(cohort, outcome.values, cohort.members)
    return Impact(
        cohort, outcome, overall, table(rows, _COLUMNS), dict(zip(items, rows, strict=True))
    )


def _in_sets(items: Sequence[Item]) -> list[list[Item]]:
    """The items in sets. The groups form one, as do each column's values: they divide the class."""
    sets: dict[object, list[Item]] = {}
    for item in items:
        divides = item.verb in ("group", "=") and not item.negated
        column = item.name if item.verb == "=" else None
        sets.setdefault((item.course, column) if divides else item.text, []).append(item)
    return list(sets.values())


def _adjusted_row(cohort: Cohort, outcome: Outcome, item: Item, admitted: bool) -> dict[str, Any]:
    row = plain_row(cohort, outcome, item, admitted)
    if row["difference"] is None:
        return row
    comparison = adjusting(cohort, outcome).compare(item)
    smaller_side = min(comparison.used.sum(), (1 - comparison.used).sum())
    if smaller_side >= cohort.min_group and (gap := comparison.instead):
        row |= {"adjusted_difference": gap.value, "low": gap.low, "high": gap.high}
        row["compared"] = len(comparison.used)
    return row


def plain_row(cohort: Cohort, outcome: Outcome, item: Item, admitted: bool) -> dict[str, Any]:
    using, not_using = cohort.having(item), cohort.having(~item)
    users, others = (
        statistics(cohort, outcome.values, side, admitted) for side in (using, not_using)
    )
    activity = item.activity if item.is_bare else None
    row = users.columns() | others.columns("_others")
    row |= {
        "activity": activity.name if activity else item.shown,
        "label": item.shown,
        "kind": activity.kind if activity else "group",
        "users": int(using.sum()),
        "absent": int(using.sum() - users.marked),
        "others": int(not_using.sum()),
        "absent_others": int(not_using.sum() - others.marked),
        "difference": None,
        "adjusted_difference": None,
        "earns_mark": bool(item.activity and outcome.is_made_of(item.activity, cohort)),
    }
    if users.mean is None or others.mean is None:
        return row
    gap = 0.0 if isclose(users.mean, others.mean) else users.mean - others.mean
    rounded = [mean.within for mean in (users.mean, others.mean) if isinstance(mean, formats.About)]
    row["difference"] = formats.About(gap, sum(rounded)) if rounded else gap
    exact = [cohort.known(outcome.values, side).mean() for side in (using, not_using)]
    row["sign"] = int(np.sign(exact[0] - exact[1]))
    return row
