"""The statistics of a group's marks, withheld where they would give away those of a few."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coursemine.analysis.cohort import Cohort, once
from coursemine.analysis.guard import Guard
from coursemine.analysis.items import Item, kinds_of_student
from coursemine.analysis.outcomes import Outcome
from coursemine.analysis.records import Mask, Values


@dataclass(frozen=True)
class Statistics:
    marked: int | None
    mean: float | None = None
    sd: float | None = None
    min: float | None = None
    max: float | None = None

    def columns(self, suffix: str = "") -> dict[str, Any]:
        return {name + suffix: value for name, value in vars(self).items()}


def statistics(cohort: Cohort, values: Values, group: Mask, admitted: bool = True) -> Statistics:
    """`admitted` is a guard's answer, where other groups are shown beside this one."""
    marks = cohort.known(values, group)
    if not (admitted and may_show(cohort, values, len(marks))):
        return Statistics(len(marks))
    sd = float(marks.std(ddof=1)) if len(marks) > 1 else None
    return Statistics(len(marks), float(marks.mean()), sd, float(marks.min()), float(marks.max()))


def may_show(cohort: Cohort, values: Values, size: int) -> bool:
    """A group's marks stay hidden if it is small, or if the rest of a known total is."""
    totals = (
        cohort.count_known(values, whole) for whole in (cohort.members, cohort.records.counted)
    )
    smallest = cohort.min_group
    return size >= smallest and not any(0 < total - size < smallest for total in totals)


def partition_statistics(
    cohort: Cohort, outcome: Outcome | None, groups: Sequence[Mask]
) -> list[Statistics]:
    """Statistics of groups that share no student, hiding enough that the rest stays hidden."""
    if not outcome:
        return [Statistics(None)] * len(groups)
    admitted = _admitted_parts(cohort, _new_guard(cohort, outcome), outcome, groups)
    pairs = zip(groups, admitted, strict=True)
    return [statistics(cohort, outcome.values, *pair) for pair in pairs]


def usual_guard(cohort: Cohort, outcome: Outcome) -> Guard:
    """A guard that knows the activities and kinds of student, so that all tables hide the same."""
    return _usual_guard(cohort, outcome).fork()


def admitted_items(
    cohort: Cohort, guard: Guard, outcome: Outcome, items: Sequence[Item]
) -> list[bool]:
    """For one item, or for several that divide the students: may its two sides be shown?"""
    if len(items) == 1:
        return [guard.admits(cohort.having(items[0]), _others(cohort, items[0]))]
    parts = _admitted_parts(cohort, guard, outcome, [cohort.having(item) for item in items])
    pairs = zip(items, parts, strict=True)
    return [admitted and guard.admits(_others(cohort, item)) for item, admitted in pairs]


@once
def _usual_guard(cohort: Cohort, outcome: Outcome) -> Guard:
    guard = _new_guard(cohort, outcome)
    items = [item for item in cohort.activities if not item.topics & outcome.topics]
    earns = [item.activity and outcome.is_made_of(item.activity, cohort) for item in items]
    clashes = guard.clashes([cohort.having(item) for item in items])
    # Those that hide the fewest others go first. One that earns the mark says least about it.
    for place in sorted(range(len(items)), key=lambda place: (earns[place], clashes[place])):
        admitted_items(cohort, guard, outcome, [items[place]])
    for members in kinds_of_student(cohort.records):
        if not members[0].topics & outcome.topics:
            admitted_items(cohort, guard, outcome, members)
    return guard


def _new_guard(cohort: Cohort, outcome: Outcome) -> Guard:
    return Guard(cohort.members & ~np.isnan(outcome.values), cohort.min_group)


def _others(cohort: Cohort, item: Item) -> Mask:
    others: Mask = cohort.members & (item.values == 0)
    return others


def _admitted_parts(
    cohort: Cohort, guard: Guard, outcome: Outcome, groups: Sequence[Mask]
) -> list[bool]:
    """The largest first, so that it is a small one that covers for the smallest."""
    marked = ~np.isnan(outcome.values)
    order = sorted(range(len(groups)), key=lambda place: -np.count_nonzero(groups[place] & marked))
    admitted = guard.admits_parts(cohort.members, [groups[place] for place in order])
    return [admitted[rank] for rank in np.argsort(order)]
