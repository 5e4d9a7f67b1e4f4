"""When each activity was in use, and who was there at the time.

Whoever left in week 4 cannot have used week 9's video, and whoever joined late missed week 1's.
"""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import polars as pl

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.days import DAY_MS
from coursemine.cohort.items import Item
from coursemine.cohort.records import Mask, Values, signs_of
from coursemine.course.schema import DAY_ZERO, OWN_USE

# Days since a Monday, so that dividing by seven gives the week.
DAY = (pl.col("time") - DAY_ZERO).dt.total_milliseconds() / DAY_MS


def monday(week: float) -> date:
    return DAY_ZERO.date() + timedelta(weeks=week)


class Presence:
    """The members' times. A matrix has a row for each activity and the course page.

    Weeks are numbers, as `monday` takes them. Without times, everyone was always there.
    """

    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        page = cohort.data.activities.height
        self._spans = (
            cohort.uses.lazy()
            .drop_nulls("time")
            .group_by("person", pl.col("activity").fill_null(page), "action")
            .agg(first=DAY.min(), last=DAY.max())
            .collect()
        )
        self.is_timed = not self._spans.is_empty()
        self._first = self._matrix(OWN_USE)
        self._starts = _Extreme(self._first // 7)
        self._ends = _Extreme(-(self._matrix(OWN_USE, latest=True) // 7))
        self._days = {"used": self._first}
        self._quartiles: dict[str, Values | None] = {}
        in_use = [(item, self.week(item)) for item in cohort.activities]
        self._weeks = {item.text: week for item, week in in_use if week is not None}
        self._in_order = np.sort(list(self._weeks.values()))

    def first_days(self, item: Item) -> Values:
        """The day on which each member first did the item. NaN if never, or not known."""
        if not item.activity:
            return np.full(self._cohort.n, np.nan)
        verb = item.verb if item.verb in OWN_USE else "used"
        if verb not in self._days:
            self._days[verb] = self._matrix(signs_of(verb))
        days: Values = self._days[verb][item.activity.row]
        return days

    def quartiles(self, item: Item) -> Values | None:
        """The days by which a quarter, half and three quarters of its users had first done it."""
        if item.text not in self._quartiles:
            days = np.sort(self.first_days(item))
            count = np.count_nonzero(~np.isnan(days))
            self._quartiles[item.text] = days[np.arange(1, 4) * count // 4] if count else None
        return self._quartiles[item.text]

    def week(self, item: Item) -> float | None:
        days = self.quartiles(item)
        return None if days is None else float(days[1] // 7)

    def stay(self, apart_from: Item | None = None) -> tuple[Values, Values]:
        """Each member's first and last week with use, or with use of anything else."""
        row = apart_from.activity.row if apart_from and apart_from.activity else -1
        return self._starts.without(row), -self._ends.without(row)

    def there(self, *items: Item) -> Mask:
        """The members with other use both up to and from the time when each item was in use."""
        there = np.ones(self._cohort.n, dtype=bool)
        for item in items:
            days, others = self.quartiles(item), self._other_weeks(item)
            if days is not None and len(others):
                first, last = self.stay(item)
                # Nothing else can be used before the term's first activity, or after its last.
                there &= first <= max(days[0] // 7, others[0])
                there &= last >= min(days[2] // 7, others[-1])
        return there

    def on_offer(self, item: Item) -> Values:
        """For each member, how many other activities were in use during their stay."""
        weeks, (first, last) = self._other_weeks(item), self.stay(item)
        return (weeks.searchsorted(last, "right") - weeks.searchsorted(first)).astype(np.float64)

    def _other_weeks(self, item: Item) -> Values:
        if item.text not in self._weeks:
            return self._in_order
        return np.delete(self._in_order, self._in_order.searchsorted(self._weeks[item.text]))

    def _matrix(self, actions: Sequence[str], *, latest: bool = False) -> Values:
        cohort, rows = self._cohort, self._spans.filter(pl.col("action").is_in(actions))
        days = np.full((cohort.data.activities.height + 1, cohort.n), np.nan)
        member = (np.cumsum(cohort.members) - 1)[rows["person"].to_numpy()]
        pick, column = (np.fmax, "last") if latest else (np.fmin, "first")
        pick.at(days, (rows["activity"].to_numpy(), member), rows[column].to_numpy())
        return days


class _Extreme:
    """The lowest value in each column, also with any one row left out. Infinite if none."""

    def __init__(self, values: Values) -> None:
        values = np.nan_to_num(values, nan=np.inf)
        self._row, self._lowest = values.argmin(axis=0), values.min(axis=0)
        values[self._row, np.arange(values.shape[1])] = np.inf
        self._next = values.min(axis=0)

    def without(self, row: int) -> Values:
        lowest: Values = np.where(self._row == row, self._next, self._lowest)
        return lowest


@once
def presence(cohort: Cohort) -> Presence:
    return Presence(cohort)
