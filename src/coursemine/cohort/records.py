"""Who did what in the chosen period, as one value for each person in the course's files."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coursemine.cohort.evidence import STRONGEST, VIEWING, Evidence
from coursemine.cohort.names import Activity, Graded, activities_of, graded_items_of
from coursemine.cohort.runs import Run, runs_of
from coursemine.cohort.selection import Selection
from coursemine.course.model import OWN_GROUPS, CourseData
from coursemine.course.schema import IS_ACTIVE_STUDENT, IS_STUDENT, OWN_USE
from coursemine.errors import SettingError
from coursemine.language import Note, _

Mask = NDArray[np.bool_]
# Yes is 1 and no is 0. NaN stands for "not known", which is never treated as no.
Values = NDArray[np.float64]
OtherCourses = Callable[[str], CourseData]
# Scores are scaled in floating point, and one that is exactly the pass mark must pass.
_ROUNDING = 1e-9


def bits(mask: Mask) -> int:
    """The mask as one number, which is quick to intersect and to count."""
    return int.from_bytes(np.packbits(mask).tobytes())


def signs_of(action: str) -> list[str]:
    """The events that show an action. To read a discussion is to view the forum."""
    return VIEWING if action == "viewed" else [action]


class Records:
    def __init__(
        self, data: CourseData, selection: Selection, others: OtherCourses | None = None
    ) -> None:
        self.data, self.selection, self.others = data, selection, others
        self.size = data.people.height
        self.evidence = Evidence(data)
        self.activities = activities_of(data, self.evidence.tells)
        self.graded = graded_items_of(data, self.activities, selection.pass_marks)
        self.grade_of = {i.activity: i for i in self.graded.entries if i.activity is not None}
        self.runs = [] if selection.everyone else runs_of(data)
        self.run = self._chosen_run()
        self.attempts = self._in_period(data.attempts, "started")
        self._events = self._in_period(self.evidence.events, "time")
        self._done: dict[str, Mask] = {}
        self.whole: Any = None  # see `cohort.class_of`
        self.is_bounded = selection.since is not None or selection.until is not None
        if self.is_bounded and not self.has_times:
            raise SettingError(_("These files hold no times, so no period can be chosen."))

    @cached_property
    def has_times(self) -> bool:
        times = (self.data.events["time"], self.data.attempts["started"])
        return any(column.is_not_null().any() for column in times)

    @cached_property
    def counted(self) -> Mask:
        """The people who count before any narrowing."""
        role = pl.col("role")
        if self.selection.everyone:
            chosen = ~role.is_in(["stand_in", "unmatched"])
        elif self.selection.include_inactive:
            chosen = IS_STUDENT
        else:
            chosen = IS_ACTIVE_STUDENT
        counted = self.among(self.data.people.filter(chosen)["person"])
        return counted & ~self.run.others if self.run else counted

    @cached_property
    def own_groups(self) -> Note | None:
        """The note that the platform showed only these groups of the class."""
        return next((note for note in self.data.notes if note.template == OWN_GROUPS), None)

    @cached_property
    def twins(self) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Each set of namesakes: the students, and the records that stand in for them."""
        sets = (
            self.data.people.drop_nulls("twins")
            .group_by("twins")
            .agg(
                students=pl.col("person").filter(IS_STUDENT),
                stand_ins=pl.col("person").filter(pl.col("role") == "stand_in"),
            )
        )
        return [(np.array(a), np.array(b)) for _twins, a, b in sets.rows() if a and b]

    @cached_property
    def uses(self) -> pl.DataFrame:
        """People's own actions. Attempts, posts and completions fill in where there is no log."""
        logged = [a.row for a in self.activities.entries if "viewed" in a.tells]
        unlogged = ~pl.col("activity").is_in(logged)
        action = pl.col("action")
        events = self._events.filter(action.is_in(OWN_USE) | ((action == "completed") & unlogged))
        started = events.filter(action == "attempted")
        attempts = self.attempts.join(started, on=["person", "activity"], how="anti").select(
            "person",
            "activity",
            action=pl.lit("attempted", dtype=events.schema["action"]),
            time="started",
            count=pl.lit(1, dtype=pl.UInt32),
        )
        logged_posts = events.filter(action == "posted")
        posts = self._in_period(self.data.posts, "time").join(
            logged_posts, on=["person", "activity"], how="anti"
        )
        posts = posts.with_columns(
            action=pl.lit("posted", dtype=events.schema["action"]), count=pl.lit(1, dtype=pl.UInt32)
        )
        return pl.concat(rows.select(attempts.columns) for rows in (events, attempts, posts))

    @cached_property
    def credited(self) -> pl.DataFrame:
        """Work that counts as handed in, though it is no action of the student's own."""
        return self._in_period(self.evidence.credited, "time")

    def among(self, people: pl.Series) -> Mask:
        mask = np.zeros(self.size, dtype=bool)
        mask[people.to_numpy()] = True
        return mask

    def can_tell(self, action: str, activity: Activity) -> bool:
        if action == "used":
            return bool(activity.tells)
        if action == "graded":
            item = self.grade_of.get(activity.row)
            return item is not None and not self.mark_rows(item).is_empty()
        if action == "viewed":
            return action in activity.tells and activity.row not in self.evidence.never_viewed
        if action == "first_try":
            return action in activity.tells and not np.isnan(self.first_try(activity)).all()
        return action in activity.tells

    def main_action(self, activity: Activity) -> str | None:
        """What the activity's bare name means: the strongest sign of use that the files hold."""
        strongest = STRONGEST.get(activity.kind)
        if strongest in activity.tells:
            return strongest
        if strongest and not self.is_bounded and self.can_tell("graded", activity):
            return "graded"
        if "viewed" in activity.tells:
            return "viewed" if self.can_tell("viewed", activity) else "used"
        weaker = ("attempted", "submitted", "posted", "completed", "graded")
        return next((action for action in weaker if self.can_tell(action, activity)), None)

    def did(self, action: str, activity: Activity) -> Values:
        if action == "graded":
            return self.marked(self.grade_of[activity.row])
        if action == "first_try":
            return self.first_try(activity)
        values = self._matrix(action)[activity.row].astype(np.float64)
        gaps = self.gaps(action, activity)
        if action in ("used", "attempted", "submitted"):
            values[self._credited.get(activity.row, [])] = 1
        values[gaps[values[gaps] == 0]] = np.nan
        return self.settle(values)

    def gaps(self, action: str, activity: Activity) -> NDArray[np.intp]:
        """The people of whom no trace does not mean no use."""
        gaps = np.array(self._gaps.get(activity.row, []), dtype=np.intp)
        unseen = np.flatnonzero(self.evidence.unseen)
        if action == "graded" or not len(unseen):
            return gaps
        # Another file than the log may tell of them, such as the quiz's results.
        is_told = action != "used" and self._matrix(action)[activity.row, unseen].any()
        return gaps if is_told else np.union1d(gaps, unseen)

    def first_attempts(self, activity: Activity) -> pl.DataFrame:
        return self._first_attempts.get((activity.row,), self.attempts.clear())

    def first_try(self, activity: Activity) -> Values:
        """Whether the first attempt passed. Not known where there is none that was marked."""
        finished = self.first_attempts(activity).filter(pl.col("state") == "finished")
        return self._passes(finished, "score", self.grade_of.get(activity.row))

    def marks(self, item: Graded) -> Values:
        rows = self.mark_rows(item)
        return self._spread(rows["person"], rows["value"])

    def marked(self, item: Graded) -> Values:
        return self.settle(self.among(self.mark_rows(item)["person"]).astype(np.float64))

    def passed(self, item: Graded) -> Values:
        return self._passes(self.mark_rows(item), "value", item)

    def mark_rows(self, item: Graded) -> pl.DataFrame:
        return self._marks.get((item.row,), self.data.marks.clear())

    def settle(self, values: Values) -> Values:
        """Give namesakes what all of their records agree on. Where they differ, it is not known."""
        for students, stand_ins in self.twins:
            ours, theirs = values[students], values[stand_ins]
            if np.nansum(theirs) > np.nansum(ours) or np.isnan(ours).all():
                agreed = len(theirs) == len(ours) and (theirs == theirs[0]).all()
                values[students] = theirs[0] if agreed else np.where(ours == 1, 1, np.nan)
        return values

    def _passes(self, rows: pl.DataFrame, score: str, item: Graded | None) -> Values:
        passed = rows["passed"]
        if item and item.pass_mark is not None:
            passed = (rows[score] >= item.pass_mark - _ROUNDING).fill_null(passed)
        return self.settle(self._spread(rows["person"], passed))

    def _spread(self, people: pl.Series, column: pl.Series) -> Values:
        values = np.full(self.size, np.nan)
        values[people.to_numpy()] = column.cast(pl.Float64).to_numpy()
        return values

    def _matrix(self, action: str) -> Mask:
        if action not in self._done:
            rows = self._events if action == "completed" else self.uses
            if action != "used":
                rows = rows.filter(pl.col("action").is_in(signs_of(action)))
            rows = rows.select("activity", "person").drop_nulls()
            if action == "submitted":
                rows = pl.concat(
                    [rows, self.attempts.filter(state="finished").select(rows.columns)]
                )
            matrix = np.zeros((self.data.activities.height, self.size), dtype=bool)
            matrix[rows["activity"].to_numpy(), rows["person"].to_numpy()] = True
            self._done[action] = matrix
        return self._done[action]

    def _in_period(self, rows: pl.DataFrame, time: str) -> pl.DataFrame:
        first, last = self.selection.period(self.data)
        if self.run:
            start, end = self.run.start or datetime.min, self.run.end or datetime.max
            rows = rows.filter(pl.col(time).is_between(start, end, closed="left").fill_null(True))
        if first:
            rows = rows.filter(pl.col(time) >= first)
        return rows.filter(pl.col(time) <= last) if last else rows

    def _chosen_run(self) -> Run | None:
        """The latest run within the period, unless the marks are those of an earlier one."""
        if not self.runs:
            return None
        first, last = self.selection.period(self.data)
        runs = [run for run in self.runs if not last or run.first <= last.date()] or self.runs[:1]
        active = self.among(self.data.people.filter(IS_ACTIVE_STUDENT)["person"])
        # The platform's own gradebook is always that of the course as it is now.
        as_it_is = first or last or self.data.items["lms_id"].count()
        marked = active if as_it_is else active & self.among(self.data.marks["person"])
        for known in (marked, active):
            if fitting := [run for run in runs if 2 * known[run.people].sum() > run.people.sum()]:
                return fitting[-1]
        return runs[-1]

    @cached_property
    def _credited(self) -> dict[int, list[int]]:
        return _people_by_activity(self.credited)

    @cached_property
    def _gaps(self) -> dict[int, list[int]]:
        """For each activity, the people whose use of it is not known.

        A mark has no date, so it cannot tell whether the work was done within a period.
        """
        undated = self.evidence.credited.filter(pl.col("time").is_null() & self.is_bounded)
        return _people_by_activity(pl.concat([self.data.gaps, undated.drop("time")]))

    @cached_property
    def _first_attempts(self) -> dict[tuple[object, ...], pl.DataFrame]:
        return self.attempts.filter(pl.col("number") == 1).partition_by("activity", as_dict=True)

    @cached_property
    def _marks(self) -> dict[tuple[object, ...], pl.DataFrame]:
        return self.data.marks.partition_by("item", as_dict=True)


def _people_by_activity(rows: pl.DataFrame) -> dict[int, list[int]]:
    return dict(rows.group_by("activity").agg("person").rows()) if rows.height else {}
