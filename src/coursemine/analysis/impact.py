"""How the marks of an activity's users compare with those of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose
from typing import Any

import polars as pl

from coursemine.analysis.cohort import Cohort, once
from coursemine.analysis.items import Item, kinds_of_student
from coursemine.analysis.outcomes import Outcome
from coursemine.analysis.records import Values
from coursemine.analysis.regression import slope
from coursemine.analysis.statistics import Statistics, admitted_items, statistics, usual_guard
from coursemine.analysis.tables import table

_COLUMNS = {
    "activity label kind": str,
    "users marked": int,
    "mean mean_others difference adjusted_difference low high": float,
    "absent others marked_others absent_others": int,
    "sd min max sd_others min_others max_others": float,
    "earns_mark": bool,
}


@dataclass(frozen=True)
class Impact:
    cohort: Cohort
    outcome: Outcome
    overall: Statistics
    rows: pl.DataFrame
    items: list[Item]  # of each row

    def by_item(self) -> list[tuple[Item, dict[str, Any]]]:
        return list(zip(self.items, self.rows.to_dicts(), strict=True))


def impact(cohort: Cohort, outcome: Outcome, chosen: Sequence[Item] = ()) -> Impact:
    """A row for each item; by default for each activity, group and category."""
    return _impact(cohort, outcome, _in_sets(chosen)) if chosen else _usual(cohort, outcome)


@once
def _usual(cohort: Cohort, outcome: Outcome) -> Impact:
    activities = [[item] for item in cohort.activities]
    return _impact(cohort, outcome, activities + kinds_of_student(cohort.records))


def _impact(cohort: Cohort, outcome: Outcome, sets: list[list[Item]]) -> Impact:
    sets = [members for members in sets if not members[0].topics & outcome.topics]
    guard, level = usual_guard(cohort, outcome), outcome.activity_level(cohort)
    admitted = [ok for members in sets for ok in admitted_items(cohort, guard, outcome, members)]
    items = [item for members in sets for item in members]
    rows = [_row(cohort, outcome, *pair, level) for pair in zip(items, admitted, strict=True)]
    overall = statistics(cohort, outcome.values, cohort.members)
    return Impact(cohort, outcome, overall, table(rows, _COLUMNS), items)


def _in_sets(items: Sequence[Item]) -> list[list[Item]]:
    """Items that divide the students go together: the groups, and each column's values."""
    sets: dict[object, list[Item]] = {}
    for item in items:
        divides = item.verb in ("group", "=") and not item.negated
        column = item.name if item.verb == "=" else None
        sets.setdefault((item.course, column) if divides else item.text, []).append(item)
    return list(sets.values())


def _row(
    cohort: Cohort, outcome: Outcome, item: Item, admitted: bool, level: Values
) -> dict[str, Any]:
    using, not_using = cohort.having(item), cohort.having(~item)
    users, others = (
        statistics(cohort, outcome.values, side, admitted) for side in (using, not_using)
    )
    if users.marked and others.marked and None in (users.mean, others.mean):
        users, others = Statistics(users.marked), Statistics(others.marked)
    activity = item.activity if item.is_bare else None
    row = users.columns() | others.columns("_others")
    row |= {
        "activity": activity.name if activity else item.shown,
        "label": item.shown,
        "kind": activity.kind if activity else "group",
        "users": using.sum(),
        "absent": using.sum() - users.marked,
        "others": not_using.sum(),
        "absent_others": not_using.sum() - others.marked,
        "earns_mark": bool(item.activity and outcome.is_made_of(item.activity, cohort)),
    }
    if users.mean is None or others.mean is None:
        return row
    row["difference"] = 0.0 if isclose(users.mean, others.mean) else users.mean - others.mean
    members = cohort.members
    if adjusted := slope(outcome.values[members], item.values[members], level):
        row["adjusted_difference"] = adjusted.value
        row["low"], row["high"] = adjusted.interval(robust=outcome.condition is not None)
    return row
