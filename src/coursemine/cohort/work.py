"""The common work: what half of a class or group has done by now, and who has not done it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.days import clicks, days_of, in_days
from coursemine.cohort.deadlines import deadlines, known_until
from coursemine.cohort.evidence import STRONGEST
from coursemine.cohort.items import group_items
from coursemine.cohort.names import Activity
from coursemine.cohort.records import Mask, Values
from coursemine.cohort.replay import enrolments
from coursemine.cohort.versions import versions

COMMON = 0.5
_GRACE_DAYS = 4
_FEWEST = 3  # with fewer students, an activity says nothing of a class
_SMALLEST_GROUP = 5
_NOT_THEIRS = 0.1  # a group of which no more did an activity was not meant to
_HANDING_IN = ["attempted", "submitted"]
_WHOSE = ["person", "activity"]


@dataclass(frozen=True)
class Piece:
    """An activity, or its versions for several groups. Arrays have a value for each person."""

    activities: list[Activity]  # the most used first
    done: Mask
    when: Values  # in days; NaN where not done, or done at a time that no file tells
    audience: Mask  # those it was meant for, and of whom the files can tell
    due: Values  # each one's own date; NaN without one, and infinite for those freed from it
    late: Mask
    unfinished: Mask  # began a quiz, which counts as doing it, and never handed it in

    @property
    def name(self) -> str:
        return self.activities[0].label

    @cached_property
    def share(self) -> float:
        return float(self.done[self.audience].mean())

    @cached_property
    def usual_time(self) -> float:
        """When the middle one of those who did it did so."""
        times = self.when[~np.isnan(self.when)]
        return float(np.median(times)) if len(times) else np.nan

    def set_for(self, joined: Values) -> Mask:
        """Its audience, without those who joined after the class had done it, and never did."""
        return self.audience & (self.done | ~(joined > self.usual_time))

    def overdue(self, now: float, share: float) -> Mask:
        """For whom its time is up: this share has done it, by their date or some days ago."""
        long_done = self.done & ~(self.when > now - _GRACE_DAYS)
        is_past = long_done[self.audience].mean() >= share
        up: Mask = np.where(np.isnan(self.due), is_past, (self.due < now) & (self.share >= share))
        return up


class Work:
    """What the members have done. Each list is in order of time."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._records, self._members = cohort, cohort.records, cohort.members
        self._groups = [cohort.having(group) for group in group_items(cohort.records)]
        self._deadlines = deadlines(cohort).partition_by("activity", as_dict=True)
        self._freed = cohort.data.extensions.filter(pl.col("due").is_null())
        entries = cohort.records.activities.entries
        self._offered = [one for one in entries if one.state in (None, "visible")]
        self.now = in_days(known_until(cohort.records))

    @cached_property
    def tasks(self) -> list[Piece]:
        """Quizzes and assignments, done by handing in."""
        handed_in = [
            self._cohort.uses.filter(pl.col("action").is_in(_HANDING_IN)),
            self._records.credited,
            self._records.attempts.rename({"started": "time"}),
        ]
        times = _first_times(pl.concat(rows.select(*_WHOSE, "time") for rows in handed_in))
        return self._of([a for a in self._offered if a.row in times or a.kind in STRONGEST], times)

    @cached_property
    def material(self) -> list[Piece]:
        """Every activity, done by any use."""
        times = _first_times(self._cohort.uses)
        return self._of([a for a in self._offered if a.row in times], times, material=True)

    @property
    def common(self) -> list[Piece]:
        """The common tasks. In a course without any, the common material."""
        tasks = [piece for piece in self.tasks if piece.share >= COMMON]
        return tasks or [piece for piece in self.material if piece.share >= COMMON]

    @cached_property
    def enrolled(self) -> Values:
        """Since when, where the files say so. Whoever came before that was enrolled again."""
        said, since = enrolments(self._cohort.data), np.full(self._records.size, np.nan)
        since[said["person"].to_numpy()] = days_of(said["since"])
        first_seen = clicks(self._cohort).seen[0]
        return np.where(first_seen < since, first_seen, since)

    def _of(
        self, activities: list[Activity], times: dict[int, pl.DataFrame], *, material: bool = False
    ) -> list[Piece]:
        single = (self._single(one, times.get(one.row), material) for one in activities)
        used = [piece for piece in single if piece.done.sum() >= _FEWEST]
        if not used:
            return []
        used.sort(key=lambda piece: (-piece.done.sum(), piece.usual_time, piece.name))
        done = np.array([piece.done for piece in used])
        usual = np.array([piece.usual_time for piece in used])
        sets, exclusive = versions([p.activities[0] for p in used], done, usual, self._cohort.n)
        # Those who did one thing instead of another are a group, whether or not a file names it.
        groups = np.vstack([*self._groups, done[exclusive]])
        groups = groups[groups.sum(axis=1) >= _SMALLEST_GROUP]
        pieces = [self._joined([used[at] for at in places], groups) for places in sets]
        return sorted(pieces, key=lambda piece: np.nan_to_num(piece.usual_time, nan=np.inf))

    def _single(self, activity: Activity, times: pl.DataFrame | None, material: bool) -> Piece:
        values = self._records.did("used", activity) if material else self._handed_in(activity)
        when, due = np.full((2, self._records.size), np.nan)
        late = np.zeros(self._records.size, dtype=bool)
        if times is not None:
            when[times["person"].to_numpy()] = days_of(times["time"])
        if not material and (own := self._deadlines.get((activity.row,))) is not None:
            due[own["person"].to_numpy()] = days_of(own["due"])
            due[self._freed.filter(activity=activity.row)["person"].to_numpy()] = np.inf
            late = self._records.among(own.filter(status="late")["person"])
        done = self._members & ((values == 1) | ~np.isnan(when))
        when[~done] = np.nan
        audience, unfinished = done | self._members & (values == 0), np.zeros_like(done)
        if not material and {*_HANDING_IN} <= {*activity.tells}:
            begun, ended = (self._records.did(verb, activity) for verb in _HANDING_IN)
            unfinished = done & (begun == 1) & (ended == 0)
        return Piece([activity], done, when, audience, due, late, unfinished)

    def _handed_in(self, activity: Activity) -> Values:
        records = self._records
        if records.main_action(activity) == "graded":
            return records.did("graded", activity)
        values = np.fmax(*(records.did(verb, activity) for verb in _HANDING_IN))
        # Work that earned points was done, if on paper or in an earlier term.
        item = records.grade_of.get(activity.row)
        has_points = item is not None and not records.is_bounded and records.marks(item) > 0
        return np.where(has_points, 1.0, values)

    def _joined(self, alike: list[Piece], groups: Mask) -> Piece:
        done = np.any([one.done for one in alike], axis=0)
        known = done | np.all([one.audience for one in alike], axis=0)
        return Piece(
            [one.activities[0] for one in alike],
            done,
            np.fmin.reduce([one.when for one in alike]),
            known & self._meant_for(done, groups),
            np.fmax.reduce([one.due for one in alike]),
            np.any([one.late for one in alike], axis=0),
            done & np.all([one.unfinished | ~one.done for one in alike], axis=0),
        )

    def _meant_for(self, done: Mask, groups: Mask) -> Mask:
        """The members or, where some groups left an activity to the others, only those others."""
        shares = np.count_nonzero(groups & done, axis=1) / np.count_nonzero(groups, axis=1)
        apart = shares <= _NOT_THEIRS
        if not apart.any() or shares.max() < COMMON:
            return self._members
        theirs: Mask = groups[~apart].any(axis=0) & ~groups[apart].any(axis=0)
        return self._members & (done | theirs)


@once
def work(cohort: Cohort) -> Work:
    return Work(cohort)


def _first_times(rows: pl.DataFrame) -> dict[int, pl.DataFrame]:
    """Each activity's first times, by person."""
    firsts = rows.lazy().drop_nulls("activity").group_by(_WHOSE).agg(pl.min("time")).collect()
    return {row: own for (row,), own in firsts.partition_by("activity", as_dict=True).items()}
