"""How each student works: how much, how evenly, how late, and whether they keep up."""

from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.days import Whole, clicks, days_of
from coursemine.cohort.deadlines import deadlines, known_until
from coursemine.cohort.outcomes import choose_outcome
from coursemine.cohort.records import Mask, Values
from coursemine.cohort.weeks import BUSY, term_of
from coursemine.cohort.work import Piece, work

GAP = timedelta(minutes=30)
_CLOSING = 0.2  # of the term
_STILL_TAUGHT = 0.4  # of the busiest week's students
_FIRST_MONDAY = 4  # in days since 1970


def monday_of(days: Whole) -> Whole:
    return days - (days - _FIRST_MONDAY) % 7


class Habits:
    """Each array has a value for each person, and NaN where the files cannot tell."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._clicks = cohort, clicks(cohort)
        self._person, self._day = self._clicks.active_days
        self.first_seen, self.last_seen = self._clicks.seen
        self.is_timed = bool(len(self._day))

    def _told(self, values: Values, can_tell: bool = True) -> Values:
        known = self._cohort.members & ~self._cohort.records.evidence.unseen
        return np.where(known & can_tell, values, np.nan)

    def _counted(self, rows: pl.DataFrame) -> Values:
        return self._clicks.total(rows["person"].to_numpy(), rows["count"].to_numpy())

    def _tells(self, word: str) -> bool:
        return any(word in one.tells for one in self._cohort.records.activities.entries)

    @cached_property
    def clicks(self) -> Values:
        can_tell = self._cohort.records.evidence.shows_visits or self._tells("viewed")
        return self._told(self._counted(self._cohort.uses), can_tell)

    @cached_property
    def posts(self) -> Values:
        posted = self._cohort.uses.select("person", "count", "action").filter(action="posted")
        return self._told(self._counted(posted), self._tells("posted"))

    @cached_property
    def active_days(self) -> Values:
        return self._told(self._clicks.total(self._person), self.is_timed)

    @cached_property
    def active_weeks(self) -> Values:
        return self._told((self.weekly[1] > 0).sum(axis=1), self.is_timed)

    def sessions(self, gap: timedelta = GAP) -> tuple[Values, Values]:
        """The number of sessions, and their minutes from first to last click."""
        found = self._clicks.sessions(gap)
        person = found["person"].to_numpy()
        count, minutes = (
            self._told(self._clicks.total(person, weights), self._clicks.has_clock)
            for weights in (None, found["minutes"].to_numpy())
        )
        return count, minutes.round(1)

    @cached_property
    def weekly(self) -> tuple[Whole, Whole]:
        """The Mondays of the weeks with use, and each person's active days in each."""
        mondays, column = np.unique(monday_of(self._day), return_inverse=True)
        shape = self._clicks.size, len(mondays)
        cells = np.bincount(self._person * shape[1] + column, minlength=shape[0] * shape[1])
        return mondays, cells.reshape(shape)

    @cached_property
    def teaching(self) -> Mask:
        """Which of those weeks are weeks of teaching: in the term, and no holiday."""
        mondays, days = self.weekly
        week = pl.Series(mondays).cast(pl.Date)
        counted = pl.DataFrame({"week": week, "students": (days > 0).sum(axis=0)})
        term = pl.Series(term_of(counted), dtype=pl.Date).implode()
        students = pl.col("students")
        # Logs run on past the exam, with the few who come for their marks or a resit.
        is_taught = students.cum_max(reverse=True) >= _STILL_TAUGHT * students.max()
        return counted.select(BUSY & is_taught & pl.col("week").is_in(term)).to_series().to_numpy()

    @cached_property
    def regularity(self) -> Values:
        """The entropy of the active days over the weeks of teaching, over its maximum."""
        days = self.weekly[1][:, self.teaching]
        total = days.sum(axis=1, keepdims=True)
        shares = days / np.maximum(total, 1)
        entropy = (shares * np.log(1 / np.where(days > 0, shares, 1))).sum(axis=1)
        evenness = np.where(total[:, 0] > 0, entropy / np.log(max(days.shape[1], 2)), np.nan)
        return self._told(evenness.round(4), days.shape[1] > 1)

    @cached_property
    def cramming(self) -> Values:
        """The share of the active days that lie just before the exam or a deadline."""
        rushed = self._clicks.total(self._person, self._is_rushed())
        days = np.where(self.active_days > 0, self.active_days, np.nan)
        return self._told((rushed / days).round(4), self.teaching.sum() > 1)

    def _is_rushed(self) -> Mask:
        """Which active days lie in the week up to a date, or else in the term's last fifth."""
        term = self._day[np.isin(monday_of(self._day), self.weekly[0][self.teaching])]
        if not len(term):
            return np.zeros(len(self._day), dtype=bool)
        first, last = term.min(), term.max()
        due = deadlines(self._cohort).filter(pl.col("due") <= known_until(self._cohort.records))
        person, day = due["person"].to_numpy(), days_of(due["due"]).astype(np.int64)
        # Every week is the last before a weekly deadline, so those tell nothing. Extensions add
        # weeks for the class, but not for its middle student.
        weeks = due.group_by("person").agg(pl.col("due").dt.truncate("1w").n_unique())
        if len(day) and 2 * np.median(weeks["due"].to_numpy()) > self.teaching.sum():
            person, day = person[:0], day[:0]
        if self.exam_day is None and not len(day):
            closing: Mask = (self._day > last - _CLOSING * (last - first + 1)) & (self._day <= last)
            return closing
        week = np.arange(7)
        own = (person.astype(np.int64) << 32) + day
        rushed = np.isin((self._person << 32) + self._day, own[:, None] - week)
        return (
            rushed if self.exam_day is None else rushed | np.isin(self._day, self.exam_day - week)
        )

    @cached_property
    def exam_day(self) -> int | None:
        """The day of the exam, if it is an activity of the course and has been sat."""
        outcome = choose_outcome(self._cohort, None)
        row = outcome.graded.activity if outcome and outcome.graded else None
        tasks = work(self._cohort).tasks if row is not None else []
        times = [one.usual_time for one in tasks if any(own.row == row for own in one.activities)]
        return int(times[0]) if times and not np.isnan(times[0]) else None

    @cached_property
    def _common(self) -> list[tuple[Piece, Mask]]:
        """Each piece of the common work, with those who have done it or should have by now."""
        found = work(self._cohort)
        return [
            (piece, piece.set_for(found.enrolled) & (piece.done | ~(piece.due > found.now)))
            for piece in found.common
        ]

    @cached_property
    def missed(self) -> Values:
        missed = sum((owed & ~piece.done for piece, owed in self._common), self._zeros)
        return np.where(self._cohort.members & bool(self._common), missed, np.nan)

    def missed_work(self, people: Whole) -> list[list[str]]:
        names: list[list[str]] = [[] for _person in people]
        for piece, owed in self._common:
            for place in np.flatnonzero((owed & ~piece.done)[people]).tolist():
                names[place].append(piece.name)
        return names

    @cached_property
    def kept_up(self) -> Values:
        owed = sum((owed for _piece, owed in self._common), self._zeros)
        kept: Values = (1 - self.missed / np.where(owed > 0, owed, np.nan)).round(4)
        return kept

    @cached_property
    def late(self) -> Values:
        dated = [piece for piece, _owed in self._common if np.isfinite(piece.due).any()]
        late = sum((piece.late for piece in dated), self._zeros)
        return np.where(self._cohort.members & bool(dated), late, np.nan)

    @property
    def _zeros(self) -> Values:
        return np.zeros(self._clicks.size)


@once
def habits(cohort: Cohort) -> Habits:
    return Habits(cohort)
