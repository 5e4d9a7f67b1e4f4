"""How each student stands beside their classmates at one moment: a rank, and the facts behind it.

The rank is the plain sum of six percentile ranks. A flag also needs facts that a teacher would
act on, so that nobody is flagged merely for being last.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.days import Whole, clicks, in_days, moment_of
from coursemine.cohort.names import Graded
from coursemine.cohort.outcomes import is_a_mark
from coursemine.cohort.records import Mask, Values
from coursemine.cohort.replay import known_at, withdrawn
from coursemine.cohort.weeks import teaching_span
from coursemine.cohort.work import COMMON, Piece, Work, work
from coursemine.errors import SettingError
from coursemine.language import _

_MOST_FLAGGED, _ALWAYS_ROOM = 0.2, 5  # a share of the class; and students, in a small one
_HALF_LIFE_DAYS = 14
_WEEKS_SHOWN = 12
# A teaching week has this share of the students of the last month's busiest, and of the term's.
_OF_MONTH, _OF_TERM = 0.7, 0.35
# Work that one of each pair hands in is done by half, so to count it must be done by more.
_MOST = 0.6
_FEW_DAYS = 1 / 3  # of the days on which the middle student came
_MISSED_SOME, _MISSED_MUCH = 0.1, 1 / 3
_LITTLE_OPENED, _FEWEST_MATERIALS = 0.5, 3
_LOW_MARK, _LOWEST = 0.6, 0.15  # of the middle mark; and the share of a class that can be low
_FEWEST_MARKS = 5
_SERIOUS = 2  # a serious fact counts twice, and so much is needed for a flag


@dataclass(frozen=True)
class Marks:
    """A graded item's marks, and who is among the lowest and also failed or is far behind."""

    item: Graded
    values: Values
    middle: float
    low: Mask


class Standing:
    """Arrays have a value for each person. Weeks are of seven days, counted back from `moment`."""

    def __init__(self, cohort: Cohort, moment: datetime) -> None:
        self.cohort, self.moment, self.now = cohort, moment, in_days(moment)
        self.members, self.size = cohort.members, cohort.records.size
        self.enrolled = self.members & ~withdrawn(cohort.records, moment)
        self._clicks = clicks(cohort)
        self.first_seen, self.last_seen = self._clicks.seen
        self._person, day = self._clicks.active_days
        self._age = int(self.now) - day
        evidence = cohort.records.evidence
        self.shows_visits = evidence.shows_visits and not evidence.unseen[self.members].all()

    @property
    def work(self) -> Work:
        return work(self.cohort)

    # The class's calendar.

    @cached_property
    def weekly_days(self) -> Whole:
        """Each person's active days in each week with use, the latest first."""
        weeks, column = np.unique(self._age // 7, return_inverse=True)
        cells = np.bincount(self._person * len(weeks) + column, minlength=self.size * len(weeks))
        return cells.reshape(self.size, len(weeks))

    @cached_property
    def weeks(self) -> Whole:
        """How many weeks ago each column of `weekly_days` was."""
        return np.unique(self._age // 7)

    @cached_property
    def teaching(self) -> Mask:
        """The weeks in which the class was at work. Silence in any other means nothing."""
        came = (self.weekly_days > 0).sum(axis=0)
        before = self.weeks[None, :] - self.weeks[:, None]
        of_month = (came * ((before >= 0) & (before <= 4))).max(axis=1, initial=0)
        busy: Mask = (came >= _OF_MONTH * of_month) & (came >= _OF_TERM * came.max(initial=0))
        return busy

    @cached_property
    def start(self) -> datetime:
        """When teaching began."""
        span = teaching_span(self.cohort)
        return span[0] if span else moment_of(np.fmin.reduce(self.first_seen, initial=self.now))

    @property
    def week(self) -> int:
        """Of the term; 0 before it."""
        return max((self.moment - self.start).days // 7 + 1, 0)

    @cached_property
    def lately(self) -> Whole:
        """Each person's active days in each of the latest weeks, the earliest first."""
        count = min(max(self.week, 1), _WEEKS_SHOWN)
        days, shown = np.zeros((self.size, count), dtype=np.int64), self.weeks < count
        days[:, self.weeks[shown]] = self.weekly_days[:, shown]
        return days[:, ::-1]

    @cached_property
    def usual_lately(self) -> Values:
        """The middle student's."""
        days = self.lately[self.enrolled]
        usual: Values = np.median(days, axis=0) if len(days) else np.zeros(days.shape[1])
        return usual

    @cached_property
    def joined(self) -> Values:
        """When each one was enrolled. Where no file says so, it may be the day they first came."""
        joined: Values = np.fmin(self.work.enrolled, self.first_seen)
        return joined

    def _weight(self, days_ago: Values) -> Values:
        """What counts fully today counts half after two weeks. Holidays do not age it."""
        taught = np.concatenate([[0], np.cumsum(self.teaching)]) * 7
        week = np.searchsorted(self.weeks, days_ago // 7)
        within = np.isin(days_ago // 7, self.weeks[self.teaching]) * (days_ago % 7)
        weight: Values = 0.5 ** ((taught[week] + within) / _HALF_LIFE_DAYS)
        return weight

    # The rank.

    @cached_property
    def signals(self) -> dict[str, Values]:
        """Each one's percentile rank in each signal. Higher is better, and unknown is 0.5."""
        tasks = self.work.tasks
        ages = np.array([self.now - piece.usual_time for piece in self.work.material])
        recency = self._weight(np.nan_to_num(ages))
        prompt = [
            np.where(one.set_for(self.work.enrolled), self._promptness(one), np.nan)
            for one in tasks
            if one.share >= COMMON
        ]
        marks = [self._ranks(marks.values, np.nan) for marks in self.marks]
        signals = {
            "presence": self._presence(),
            "last_seen": np.nan_to_num(np.floor(self.last_seen), nan=-np.inf),
            "opened": self._share_done(self.work.material, recency),
            "handed_in": self._share_done(tasks, np.ones(len(tasks))),
            "promptness": self._mean(prompt),
            "marks": self._mean(marks),
        }
        return {name: self._ranks(values, 0.5) for name, values in signals.items()}

    def _presence(self) -> Values:
        """Active days since enrolling. A day counts by how recent it is, and by how many came."""
        ages, place, came = np.unique(self._age, return_inverse=True, return_counts=True)
        weights = came * self._weight(ages.astype(np.float64))
        since = np.where(np.isnan(self.work.enrolled), -np.inf, np.floor(self.joined))
        open_days = np.searchsorted(ages, int(self.now) - since, side="right")
        possible = np.concatenate([[0], np.cumsum(weights)])[open_days]
        return _ratio(self._clicks.total(self._person, weights[place]), possible)

    def _share_done(self, pieces: list[Piece], weights: Values) -> Values:
        """The share done, in which each piece counts by how many did it."""
        done, possible = np.zeros((2, self.size))
        for piece, weight in zip(pieces, weights, strict=True):
            counts = weight * piece.share * piece.set_for(self.work.enrolled)
            done, possible = done + counts * piece.done, possible + counts
        return _ratio(done, possible)

    def _promptness(self, piece: Piece) -> Values:
        when = np.where(piece.done, piece.when, np.inf)
        return self._ranks(np.where(piece.audience, -when, np.nan), np.nan)

    def _mean(self, rows: list[Values]) -> Values:
        table = np.reshape(rows, (len(rows), self.size))
        return _ratio(np.nansum(table, axis=0), (~np.isnan(table)).sum(axis=0))

    def _ranks(self, values: Values, unknown: float) -> Values:
        """Percentile ranks among the members. Rounding keeps the order of a sum from mattering."""
        values = values.round(9)
        known = self.members & ~np.isnan(values)
        rising = np.sort(values[known])
        places = np.searchsorted(rising, values) + np.searchsorted(rising, values, side="right")
        return np.where(known, places / max(2 * len(rising), 1), unknown)

    @cached_property
    def score(self) -> Values:
        score: Values = np.sum(list(self.signals.values()), axis=0).round(9)
        return score

    # The facts.

    @cached_property
    def silent_weeks(self) -> Whole:
        """The teaching weeks since each one was last seen, or since they were enrolled."""
        since = np.nan_to_num(np.fmax(self.last_seen, self.joined), nan=-np.inf)
        starts = int(self.now) - 7 * self.weeks[self.teaching] - 6
        silent: Whole = (starts > np.floor(since)[:, None]).sum(axis=1) * self.shows_visits
        return silent

    @cached_property
    def _longest_pause(self) -> Whole:
        """The most teaching weeks in a row that each one stayed away for, and then came back."""
        longest, pause = np.zeros((2, self.size), dtype=np.int64)
        begun = np.zeros(self.size, dtype=bool)
        for came, taught in zip((self.weekly_days > 0).T[::-1], self.teaching[::-1], strict=True):
            longest = np.where(came, np.maximum(longest, pause), longest)
            pause, begun = np.where(came, 0, pause + (begun & taught)), begun | came
        return longest

    @cached_property
    def _is_gone(self) -> Mask:
        gone: Mask = (self.silent_weeks >= 2) & (self.silent_weeks > self._longest_pause)
        return gone

    @cached_property
    def recent_days(self) -> tuple[Whole, float, int]:
        """Each one's active days in the last four weeks, the middle student's, and the weeks."""
        recent = self.weeks < 4
        days = self.weekly_days[:, recent].sum(axis=1)
        middle = float(np.median(days[self.enrolled])) if self.enrolled.any() else 0
        return days, middle, int(self.weeks[recent].max(initial=0)) + 1

    @cached_property
    def comes_seldom(self) -> Mask:
        days, middle, weeks = self.recent_days
        was_there = ~(self.joined > self.now - 7 * weeks + 7)
        is_told = self.shows_visits and middle >= 3 and weeks >= 2
        return (days <= _FEW_DAYS * middle) & was_there & is_told

    @cached_property
    def tasks(self) -> "Owed":
        return Owed.of(self.work.tasks, self, _MOST)

    @cached_property
    def common_tasks(self) -> "Owed":
        """Also those that only half have done. They flag nobody, and are named beside others."""
        return Owed.of(self.work.tasks, self, COMMON)

    def missed_by(self, person: int) -> list[Piece]:
        missed = self.common_tasks.missed[:, person] & (self.concern[person] > 0)
        missed |= self.tasks.missed[:, person]
        return [self.tasks.pieces[at] for at in np.flatnonzero(missed)]

    @cached_property
    def material(self) -> "Owed":
        return Owed.of(self.work.material, self, _MOST)

    @cached_property
    def opens_little(self) -> Mask:
        owed, missed = self.material.counts
        return (owed >= _FEWEST_MATERIALS) & (missed > _LITTLE_OPENED * owed)

    @cached_property
    def marks(self) -> list[Marks]:
        records, found = self.cohort.records, []
        for item in records.graded.entries:
            values = np.where(self.members, records.marks(item), np.nan)
            given = values[~np.isnan(values)]
            is_own = item.kind in ("activity", "manual") and is_a_mark(self.cohort, item)
            if is_own and len(given) >= _FEWEST_MARKS:
                middle = float(np.median(given))
                limit = _LOW_MARK * middle if item.pass_mark is None else item.pass_mark
                below = np.searchsorted(np.sort(given), values) < _LOWEST * len(given)
                found.append(Marks(item, values, middle, below & (values < min(limit, middle))))
        return found

    @cached_property
    def _misses(self) -> Mask:
        owed, missed = self.tasks.counts
        misses: Mask = missed >= np.maximum(1, _MISSED_SOME * owed)
        return misses

    @cached_property
    def _is_behind(self) -> Mask:
        owed, missed = self.tasks.counts
        misses_much = (missed >= 2) & (missed >= _MISSED_MUCH * owed)
        behind: Mask = self._misses & (misses_much | self.tasks.missed_last_two)
        return behind

    @cached_property
    def concern(self) -> Whole:
        """The weight of the facts against each one."""
        owed, missed = self.tasks.counts
        keeps_up = (owed > 0) & (missed == 0)
        low = sum((marks.low for marks in self.marks), np.zeros(self.size, dtype=np.int64))
        marked = sum(~np.isnan(marks.values) for marks in self.marks)
        # Whoever hands in all the work may use as little of the rest as they like.
        absent = ((self.silent_weeks >= 1) | self.comes_seldom) & ~keeps_up
        concern: Whole = (
            np.where(self._is_gone, _SERIOUS, absent)
            + np.where(self._is_behind, _SERIOUS, self._misses)
            + np.where((low >= 2) & (2 * low > marked), _SERIOUS, (low > 0) & (3 * low >= marked))
            + (self.opens_little & ~keeps_up)
        )
        return concern

    # The list.

    @cached_property
    def _by_score(self) -> Whole:
        """The enrolled, the lowest score first. Equals keep the order of their file."""
        claims = self.cohort.data.claims.sort("logged", "record", descending=True)
        place = np.arange(self.size)
        place[claims["person"].to_numpy()] = claims["record"].to_numpy()
        seen = np.nan_to_num([self.first_seen, self.last_seen])
        order = np.lexsort([place, *seen, self.score])
        enrolled: Whole = order[self.enrolled[order]]
        return enrolled

    @cached_property
    def worrying(self) -> Mask:
        """Those with enough against them, unless they are in the better half all the same."""
        lower = np.zeros(self.size, dtype=bool)
        lower[self._by_score[: (len(self._by_score) + 1) // 2]] = True
        return (self.concern >= _SERIOUS) & lower

    @cached_property
    def flagged(self) -> Mask:
        most = max(int(_MOST_FLAGGED * self.enrolled.sum()), _ALWAYS_ROOM)
        flagged = np.zeros(self.size, dtype=bool)
        worrying = self._by_score[self.worrying[self._by_score]]
        # On a full list, whoever has gone or hands in little matters more than a low mark.
        is_urgent = (self._is_gone | self._is_behind)[worrying]
        flagged[worrying[np.argsort(~is_urgent, kind="stable")][:most]] = True
        return flagged

    @cached_property
    def order(self) -> Whole:
        """The enrolled, the most urgent first."""
        return self._by_score[np.argsort(~self.flagged[self._by_score], kind="stable")]


@dataclass(frozen=True)
class Owed:
    """Pieces in order of time. A matrix has a row for each, and a column for each person."""

    pieces: list[Piece]
    owed: Mask  # it was meant for them, and its time is up
    missed: Mask

    @classmethod
    def of(cls, pieces: list[Piece], standing: Standing, share: float) -> "Owed":
        common, shape = [one for one in pieces if one.share >= COMMON], (-1, standing.size)
        owed = [one.set_for(standing.joined) & one.overdue(standing.now, share) for one in common]
        done = np.array([one.done for one in common], dtype=bool).reshape(shape)
        table = np.array(owed, dtype=bool).reshape(shape)
        return cls(common, table, table & ~done)

    @cached_property
    def counts(self) -> tuple[Whole, Whole]:
        return self.owed.sum(axis=0), self.missed.sum(axis=0)

    @property
    def missed_last_two(self) -> Mask:
        """Who missed their last two pieces, and has done none since."""
        done = np.array([one.done for one in self.pieces], dtype=bool).reshape(self.owed.shape)
        since_done = done[::-1].cumsum(axis=0) == 0
        missed: Mask = (self.missed[::-1] & since_done).sum(axis=0) >= 2
        return missed


def _ratio(part: Values, whole: Values) -> Values:
    ratio: Values = np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
    return ratio


def standing(cohort: Cohort) -> Standing:
    """The whole class at the end of the cohort's period, or else at its last event."""
    return _standing(cohort.whole)


@once
def _standing(whole: Cohort) -> Standing:
    if not whole.records.has_times:
        raise SettingError(_("These files hold no times. Add the course's log."))
    if until := whole.selection.period(whole.data)[1]:
        return replayed(whole, until)
    if whole.selection.since is not None:
        whole = whole.period(None, None)
    last = np.fmax.reduce(clicks(whole).seen[1], initial=np.nan)
    if np.isnan(last):
        raise SettingError(_("No student has done anything yet."))
    # A file that knows only days is known to the end of its last.
    return Standing(whole, moment_of(last if clicks(whole).has_clock else last + 1 - 1e-8))


def replayed(cohort: Cohort, moment: datetime, *, undated_marks: bool = False) -> Standing:
    """The whole class as it stood at this moment."""
    data = known_at(cohort.data, moment, undated_marks=undated_marks)
    selection = replace(cohort.selection, where=(), since=None, until=None)
    return Standing(Cohort(data, selection), moment)
