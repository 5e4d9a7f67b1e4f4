"""Comparing an activity's users with students who were there too, and as active."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from coursemine import defaults
from coursemine.analyses.statistics import Gap, mean_gap, share_gap, slope
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item, kinds_of_student
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.presence import presence
from coursemine.cohort.records import Mask, Values
from coursemine.cohort.restating import is_cut_from_a_mark
from coursemine.cohort.timetables import timetables, unnamed_timetables

_STUDENTS_PER_GROUP = 10  # no more groups are held fixed than the class can tell apart
_FAVOURS = 0.15  # a timetable's activities: it uses them by so much more than the rest does
# The shares who came latest, or left soonest, each get their own level. A large class has more.
_STEPS, _FINER_STEPS, _LARGE = (0.1, 0.25, 0.5), (0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5), 400


@once
def free_kinds(cohort: Cohort, outcome: Outcome) -> list[list[Item]]:
    """The groups and categories, without those that are themselves results."""
    return [
        members
        for members in kinds_of_student(cohort.records)
        if not members[0].topics & outcome.topics
        and (
            members[0].verb == "group"
            or not (members[0].is_result or is_cut_from_a_mark(cohort, [i.values for i in members]))
        )
    ]


@once
def differing_groups(cohort: Cohort, outcome: Outcome) -> list[Values]:
    """The groups, categories and timetables whose marks differ, which may flatter an activity."""
    kinds = [item for members in free_kinds(cohort, outcome) for item in members]
    groups = [*(cohort.table(kinds) == 1), *timetables(cohort)]
    marks = outcome.values[cohort.members]
    known = ~np.isnan(marks)
    if known.sum() < 2:
        return []
    centred = np.where(known, marks - marks[known].mean(), 0)

    def distance(group: Mask) -> float:
        """How many standard errors the group's mean lies from the others'."""
        size = (group & known).sum()
        variance = centred[known].var() * size * (1 - size / known.sum())
        return float(abs(centred[group].sum()) / np.sqrt(variance)) if variance else 0.0

    differing = sorted((group for group in groups if distance(group) > 2), key=distance)
    most = max(2, int(known.sum()) // _STUDENTS_PER_GROUP)
    return [group.astype(np.float64) for group in differing[-most:]]


def stay_columns(first: Values, *last: Values) -> list[Values]:
    """What holds the first week fixed, and the last if it is given, however they bear on marks."""
    columns = []
    for weeks in (-first, *last):
        if len(known := np.sort(weeks[np.isfinite(weeks)])):
            # A stray visit long before or after the term says no more than one at its edge.
            weeks = weeks.clip(known[0], known[int((1 - defaults.TERM_WEEK) * len(known))])
            shares = _FINER_STEPS if len(known) >= _LARGE else _STEPS
            steps = {known[int(share * len(known))] for share in shares}
            columns += [weeks - known[0], *((weeks <= step) * 1.0 for step in sorted(steps))]
    return columns


@dataclass(frozen=True)
class Comparison:
    """One item's users and the others. Each array is over those who were there and have a mark."""

    there: Mask  # over the members
    marks: Values
    used: Values
    fixed: list[Values]
    # Counts of activities, with this one in them, each with what it adds to them for its users.
    levels: list[tuple[Values, Values | float]]
    is_yes_or_no: bool

    @cached_property
    def instead(self) -> Gap | None:
        """Against equally active students who used something else instead."""
        return self._gap(*(level for level, _own in self.levels))

    @cached_property
    def on_top(self) -> Gap | None:
        """On top of the same other activity."""
        return self._gap(*(level - own * self.used for level, own in self.levels))

    def may_reach(self, limit: float) -> bool:
        """A quick look: `instead` has no lower p-value than a straight line gives."""
        fit = slope(self.marks, self.used, *self.fixed, *(level for level, _own in self.levels))
        return bool(fit and fit.p_value < limit)

    def holding(self, *columns: Values) -> "Comparison":
        """With further columns over the members held fixed."""
        return replace(self, fixed=[*self.fixed, *(column[self.there] for column in columns)])

    def _gap(self, *levels: Values) -> Gap | None:
        if not self.is_yes_or_no:
            return mean_gap(self.marks, self.used, *self.fixed, *levels)
        gap = share_gap(self.marks / 100, self.used, *self.fixed, *levels)
        return gap and Gap(100 * gap.value, 100 * gap.low, 100 * gap.high, gap.p_value)


class Adjusting:
    """Makes the comparison for each item, with the work that they share done once."""

    def __init__(self, cohort: Cohort, outcome: Outcome) -> None:
        self._cohort, self._outcome, self._presence = cohort, outcome, presence(cohort)
        self._marks, self._is_yes_or_no = outcome.values[cohort.members], outcome.is_yes_or_no
        self._earned = outcome.earned(cohort)
        counted = [item for item in cohort.activities if not item.topics & outcome.topics]
        self._places = {item.activity: place for place, item in enumerate(counted)}
        did = np.array([self.used(item) == 1 for item in counted]).reshape(len(counted), cohort.n)
        self.level = did.sum(axis=0).astype(np.float64)
        # Use tells a timetable only roughly. The count of its activities holds the rest fixed.
        favoured = (
            did[:, part].mean(axis=1) - did[:, ~part].mean(axis=1) > _FAVOURS
            for part in unnamed_timetables(cohort)
        )
        sets = [chosen for chosen in favoured if 1 < chosen.sum() < len(chosen)]
        self._favoured = [(chosen, did[chosen].sum(axis=0) * 1.0) for chosen in sets]

    def used(self, item: Item) -> Values:
        """The members' values, without use that came after the mark was earned."""
        values = item.values[self._cohort.members]
        if self._earned is None or item.negated:
            return values
        return np.where(self._presence.first_days(item) > self._earned, 0.0, values)

    def compare(self, item: Item) -> Comparison:
        used = self.used(item)
        there = self._presence.there(item) & ~np.isnan(self._marks + used)
        place = self._places.get(item.activity) if item.is_bare else None
        levels: list[tuple[Values, Values | float]] = [(self.level[there], place is not None)]
        fixed = []
        if item.activity:
            fixed = [group[there] for group in differing_groups(self._cohort, self._outcome)]
            levels += [
                (level[there], place is not None and chosen[place])
                for chosen, level in self._favoured
            ]
        if self._presence.quartiles(item) is not None:
            fixed += stay_columns(*(weeks[there] for weeks in self._presence.stay(item)))
            share = 1 / (self._presence.on_offer(item)[there] + 1)
            levels.append((self.level[there] * share, share * (place is not None)))
        return Comparison(there, self._marks[there], used[there], fixed, levels, self._is_yes_or_no)


@once
def adjusting(cohort: Cohort, outcome: Outcome) -> Adjusting:
    return Adjusting(cohort, outcome)
