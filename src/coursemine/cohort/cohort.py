"""The population of an analysis: the students who count, after the user's narrowing."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import polars as pl

from coursemine.cohort.items import Item, activity_items
from coursemine.cohort.parsing import parse_one
from coursemine.cohort.records import Mask, OtherCourses, Records, Values
from coursemine.cohort.selection import Moment, Selection
from coursemine.course.model import CourseData
from coursemine.errors import SettingError
from coursemine.language import _

P = ParamSpec("P")
T = TypeVar("T")


class Cohort:
    def __init__(
        self,
        data: CourseData,
        selection: Selection,
        others: OtherCourses | None = None,
        records: Records | None = None,
    ) -> None:
        """Choose the members.

        `records` are those of a cohort whose selection differs only in `where`.
        """
        if selection.min_group < 1:
            raise SettingError(_("The smallest group to show must be 1 or more."))
        self.data, self.selection, self.min_group = data, selection, selection.min_group
        self.is_handed_on = False  # see `privacy`
        self.records = records or Records(data, selection, others)
        self.conditions = [parse_one(self.records, text) for text in selection.where]
        self.members = self.records.counted.copy()
        for condition in self.conditions:
            self.members &= condition.values == 1
        # Students whom a limited log does not cover would look idle: only `enrolled` has them.
        self._enrolled, seen = self.members, self.members & ~self.records.evidence.unseen
        self._take(seen if seen.any() else self.members)

    def _take(self, members: Mask) -> None:
        self.members, self.n = members, int(members.sum())
        self.unseen = int(self._enrolled.sum()) - self.n
        self.answers: dict[Hashable, Any] = {}  # see `once`

    @cached_property
    def enrolled(self) -> "Cohort":
        """The cohort with the students whose use is not known, for plain counts and marks."""
        if not self.unseen:
            return self
        whole = Cohort(self.data, self.selection, records=self.records)
        whole._take(self._enrolled)
        whole.is_handed_on = self.is_handed_on
        return whole

    @cached_property
    def handed_on(self) -> "Cohort":
        """The same students, for a file that others will read."""
        same = Cohort(self.data, self.selection, records=self.records)
        same.is_handed_on = True
        return same

    @property
    def whole(self) -> "Cohort":
        """The class before any narrowing, with which its students are compared."""
        return class_of(self.records)

    def where(self, *items: str) -> "Cohort":
        narrowed = replace(self.selection, where=(*self.selection.where, *items))
        return Cohort(self.data, narrowed, records=self.records)

    def period(self, since: Moment | None, until: Moment | None) -> "Cohort":
        dated = replace(self.selection, since=since, until=until)
        return Cohort(self.data, dated, self.records.others)

    @cached_property
    def activities(self) -> list[Item]:
        return activity_items(self.records)

    @cached_property
    def activity_level(self) -> Values:
        """The number of activities that each member used."""
        level = np.zeros(self.n)
        for item in self.activities:
            level += item.values[self.members] == 1
        return level

    @cached_property
    def uses(self) -> pl.DataFrame:
        """The members' own actions."""
        uses = self.records.uses
        own = self.members[uses["person"].to_numpy()]
        return uses if own.all() else uses.filter(own)

    def table(self, items: Sequence[Item]) -> Values:
        """The items' values, with a row for each item and a column for each member."""
        rows = [item.values[self.members] for item in items]
        return np.array(rows).reshape(len(items), self.n)

    def having(self, item: Item) -> Mask:
        having: Mask = self.members & (item.values == 1)
        return having

    def widened(self, chosen: Mask) -> Mask:
        """Turn a mask over the members into one over all people."""
        mask = self.members.copy()
        mask[self.members] = chosen
        return mask

    def count(self, values: Values) -> int:
        """The members for whom a recorded fact holds, with namesakes' records counted once."""
        total = np.nansum(values[self.members])
        for students, stand_ins in self.records.twins:
            if self.members[students].all():
                total += max(0, np.nansum(values[stand_ins]) - np.nansum(values[students]))
        return int(total)

    def count_known(self, values: Values, group: Mask) -> int:
        return int(np.count_nonzero(self.with_values(values, group)))

    def known(self, values: Values, group: Mask) -> Values:
        """The group's known values. Namesakes' records count where all of them are in it.

        They are sorted, so that a sum does not depend on the order of the pseudonyms.
        """
        return np.sort(values[self.with_values(values, group)])

    def with_values(self, values: Values, group: Mask) -> Mask:
        chosen = group.copy()
        for students, stand_ins in self.records.twins:
            if group[students].all() and np.isnan(values[students]).all():
                chosen[stand_ins] = True
        return chosen & ~np.isnan(values)


def class_of(records: Records) -> Cohort:
    if records.whole is None:
        records.whole = Cohort(records.data, replace(records.selection, where=()), records=records)
    whole: Cohort = records.whole
    return whole


def once(analyse: Callable[Concatenate[Cohort, P], T]) -> Callable[Concatenate[Cohort, P], T]:
    """Keep the answer with the cohort, for what several parts of a report ask. Never change it."""

    @wraps(analyse)
    def remembering(cohort: Cohort, /, *args: P.args, **named: P.kwargs) -> T:
        key = (analyse, args, tuple(named.items()))
        if key not in cohort.answers:
            cohort.answers[key] = analyse(cohort, *args, **named)
        answer: T = cohort.answers[key]
        return answer

    return remembering
