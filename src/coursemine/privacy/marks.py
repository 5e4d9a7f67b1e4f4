"""The statistics of a group's marks: none for a few students, and rounded in what is handed on.

Where one group lies within another, their two means give that of the students in between. So in a
file that is handed on, no exact mean is of a group that lies within another, or within the rest of
another, with only a few in between. Of two such groups, the one that is asked for later is rounded.
"""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item, kinds_of_student
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.records import Mask, Values, bits
from coursemine.render.formats import About


class Guard:
    """Decides which groups may have an exact mean, given those that have one so far.

    Each group is kept as one bit for every mark that goes into its mean.
    """

    def __init__(self, cohort: Cohort, values: Values) -> None:
        self._with_values = partial(cohort.with_values, values)
        self._marked = marked = self._with_values(cohort.members)
        self._smallest = cohort.min_group if cohort.is_handed_on else 1
        self._everyone = bits(marked[marked])
        self._by_size: dict[int, frozenset[int]] = {}
        self._add([self._everyone])

    def admits(self, *groups: Mask) -> bool:
        """Whether all of the groups may be shown. If so, they count as shown from now on."""
        before = dict(self._by_size)
        for group in map(self._bits, groups):
            if self._clashes(group):
                self._by_size = before
                return False
            self._add([group])
        return True

    def admits_parts(self, whole: Mask, parts: Sequence[Mask]) -> list[bool]:
        """Whether each of some groups that share no student may be shown.

        Showing one also tells of what is left of `whole`.
        """
        admitted = []
        for part in parts:
            admitted.append(self.admits(part, whole & ~part))
            whole = whole & ~part if admitted[-1] else whole
        return admitted

    def clashes(self, groups: Sequence[Mask]) -> list[int]:
        """For each group, how many of the others could not be shown beside it."""
        together, each = self.fork(), [self._bits(group) for group in groups]
        together._add(each)
        return [together._clashes(group) for group in each]

    def fork(self) -> "Guard":
        """A copy for one more table, which must not change what the others show."""
        forked = copy(self)
        forked._by_size = dict(self._by_size)
        return forked

    def _bits(self, group: Mask) -> int:
        return bits(self._with_values(group)[self._marked])

    def _add(self, groups: Iterable[int]) -> None:
        for group in groups:
            for side in (group, self._everyone ^ group):
                size = side.bit_count()
                self._by_size[size] = self._by_size.get(size, frozenset()) | {side}

    def _clashes(self, group: int) -> int:
        return sum(
            side & larger == side
            for side in (group, self._everyone ^ group)
            for size in range(side.bit_count() + 1, self._too_many(side))
            for larger in self._by_size.get(size, ())
        )

    def _too_many(self, side: int) -> int:
        return min(side.bit_count() + self._smallest, self._everyone.bit_count() + 1)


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
    """The statistics of a group's marks, as far as they may be shown.

    `admitted` is a guard's answer, where other groups are shown beside this one.
    """
    marks = cohort.known(values, group)
    if len(marks) < cohort.min_group:
        return Statistics(len(marks))
    if not (admitted and may_show(cohort, values, len(marks))):
        return Statistics(len(marks), _rounded(marks, cohort.known(values, cohort.records.counted)))
    sd = float(marks.std(ddof=1)) if len(marks) > 1 else None
    return Statistics(len(marks), float(marks.mean()), sd, float(marks.min()), float(marks.max()))


def may_show(cohort: Cohort, values: Values, size: int) -> bool:
    """Whether exact figures of a group this large may be shown."""
    wholes = (cohort.members, cohort.records.counted) if cohort.is_handed_on else ()
    rests = (cohort.count_known(values, whole) - size for whole in wholes)
    return size >= cohort.min_group and not any(0 < rest < cohort.min_group for rest in rests)


def _rounded(marks: Values, everyones: Values) -> About:
    """The mean, rounded until the group's sum is uncertain by as much as any two marks differ.

    The steps are counted from the class's rounded mean, so an ordinary group looks ordinary.
    """
    spread = float(np.ptp(everyones)) or 1
    unit, step = _step(spread / len(marks))
    _unit, class_step = _step(spread / len(everyones))
    start = _nearest(_nearest(float(everyones.mean()), class_step), unit)
    mean = start + _nearest(float(marks.mean()) - start, step)
    # A step from there may lead off the scale, as to a share of 110%.
    lowest, highest = math.floor(everyones.min() / step), math.ceil(everyones.max() / step)
    shown = round(min(max(mean, lowest * step), highest * step), 9)
    return About(shown, step / 2)


def _step(least: float) -> tuple[float, float]:
    """The power of ten below this width, and the first round multiple of it that is as wide."""
    unit = 10.0 ** math.floor(math.log10(least))
    return unit, next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)


def _nearest(value: float, step: float) -> float:
    return round(value / step) * step


def partition_statistics(
    cohort: Cohort, outcome: Outcome | None, groups: Sequence[Mask], values: Values | None = None
) -> list[Statistics]:
    """Statistics of groups that share no student, of the outcome or of `values` derived from it."""
    if not outcome:
        return [Statistics(None)] * len(groups)
    admitted = _admitted_parts(cohort, Guard(cohort, outcome.values), outcome, groups)
    pairs = zip(groups, admitted, strict=True)
    return [
        statistics(cohort, outcome.values if values is None else values, *pair) for pair in pairs
    ]


def usual_guard(cohort: Cohort, outcome: Outcome) -> Guard:
    """A guard that knows the activities and kinds of student, so that all tables round alike."""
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
    guard = Guard(cohort, outcome.values)
    if not cohort.is_handed_on:
        return guard
    items = [item for item in cohort.activities if not item.topics & outcome.topics]
    earns = [item.activity and outcome.is_made_of(item.activity, cohort) for item in items]
    clashes = guard.clashes([cohort.having(item) for item in items])
    # Those that clash with the fewest go first. One that earns the mark says least about it.
    for place in sorted(range(len(items)), key=lambda place: (earns[place], clashes[place])):
        admitted_items(cohort, guard, outcome, [items[place]])
    for members in kinds_of_student(cohort.records):
        if not members[0].topics & outcome.topics:
            admitted_items(cohort, guard, outcome, members)
    return guard


def _others(cohort: Cohort, item: Item) -> Mask:
    others: Mask = cohort.members & (item.values == 0)
    return others


def _admitted_parts(
    cohort: Cohort, guard: Guard, outcome: Outcome, groups: Sequence[Mask]
) -> list[bool]:
    """Whether each group may be shown.

    The largest first, so that it is a small one that covers for the smallest.
    """
    marked = ~np.isnan(outcome.values)
    order = sorted(range(len(groups)), key=lambda place: -np.count_nonzero(groups[place] & marked))
    admitted = guard.admits_parts(cohort.members, [groups[place] for place in order])
    return [admitted[rank] for rank in np.argsort(order)]
