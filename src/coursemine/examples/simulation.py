"""Simulating a course's term: invented people, their attempts and their events."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.random import RandomState
from numpy.typing import NDArray

_FIRST = (
    "Ada Aylin Ben Björn Carla Chen Dario Dilek Elif Emil Farah Felix Greta Hana Ilya Inès Jonas "
    "José Kemal Kira Lena Luis Malik Mei Nadia Niko Olga Oskar Paula Piotr Rosa Sami Tariq Thea "
    "Uma Viktor Wanda Xenia Yusuf Zoë"
)
_STEMS = "Alt Birk Brün Dorn Eich Falk Gren Hasel Isen Kalt Lind Mor Nord Ost Quell Rein Sand Tann"
_ENDINGS = "ani bach berg by ec escu feld holm ini mann oğlu ov sen ski ström wood"
FIRST_NAMES = _FIRST.split()
LAST_NAMES = [stem + ending for stem in _STEMS.split() for ending in _ENDINGS.split()]
Array = NDArray[Any]
# Moodle's downloads hold no pass marks. The exam is out of 100 and each quiz out of 10.
# "Exam" comes last because "Ex*" matches it too, and the later entry wins.
PASS_MARKS = {"Ex*": "60%", "Exam": "50"}
QUESTIONS, QUESTION_MARK, RIGHT_TO_PASS = 5, 2, 3
DAY, HOUR = 86_400, 3_600
# Use from 9 to 23 o'clock, which keeps clear of the hours that a clock change skips or repeats.
_BUSY = np.array([3, 5, 5, 4, 4, 5, 6, 6, 6, 8, 11, 13, 12, 8, 4]) / 100
# The rows of a quiz attempt, by their seconds from its start and from its end.
_AT_START = {"course_viewed": -31, "viewed": -15, "attempted": 0, "attempt_viewed": 1}
_AT_END = {"summary_viewed": -24, "submitted": 0, "regraded": 0, "auto_graded": 0, "reviewed": 1}
_JOINING = ["enrolled", "student_role", "grouped"]
_OTHERS = ["course_created", "teacher_role", "created", "previewed", "completed", "graded"]
_POSTING = ["asked", "replied"]
_ACTION = pl.Enum([*_AT_START, *_AT_END, *_JOINING, *_OTHERS, *_POSTING])
ROWS_PER_ATTEMPT, ROWS_PER_USE = len(_AT_START) + len(_AT_END), 3
MAX_ACTIVITIES = 1_000


def invent_people(users: Iterable[int]) -> pl.DataFrame:
    """A table of user, first, last and email. No two people share a full name.

    A user id gives the same name and email in every course.
    """
    schema = {"user": pl.Int32, "first": pl.String, "last": pl.String, "email": pl.String}
    return pl.DataFrame([_person(user) for user in users], schema, orient="row")


def _person(user: int) -> tuple[int, str, str, str]:
    # Stepping by a prime visits every pair of names once; each later round adds a second surname.
    pairs = len(FIRST_NAMES) * len(LAST_NAMES)
    last_index, first_index = divmod(user * 7919 % pairs, len(FIRST_NAMES))
    first, last = FIRST_NAMES[first_index], LAST_NAMES[last_index]
    if user >= pairs:
        last += "-" + LAST_NAMES[user // pairs % len(LAST_NAMES)]
    return user, first, last, f"{first[0]}{last[:3]}{user}@example.edu".lower().replace("ü", "u")


@dataclass(frozen=True)
class Plan:
    """What is settled before the term is played. Matrices are students by activities."""

    id: int
    name: str
    short_name: str
    start: datetime
    exam_day: int  # days from the start
    teacher: int
    students: Array  # user ids
    activities: list[tuple[str, str, int]]  # name, Moodle's module type, day of release
    used: Array
    right: Array  # questions right at the first try, read only where a quiz is used
    exam: Array  # NaN for those who are absent


@dataclass(frozen=True)
class SimulatedCourse:
    """A course before it is written as files. Times are local, without a zone.

    people: user, first, last, email, student (false for the teacher), group, exam (null if absent)
    activities: activity (course module id), name, kind (Moodle's module type), opens
    attempts: attempt, user, activity, started, finished, right (questions), mark (out of 10)
    events: time, user, action, activity, item (id of the attempt, group, grade or post).
        Oldest first. `user` is whom it is about. Use is "viewed", "attempted" and "submitted".
    responses: attempt, and the columns of a Responses download, for the quizzes that have one
    posts: post, thread, parent (0 for the first), time, user
    """

    id: int
    name: str
    short_name: str
    teacher: int
    people: pl.DataFrame
    activities: pl.DataFrame
    attempts: pl.DataFrame
    events: pl.DataFrame
    responses: pl.DataFrame | None = None
    posts: pl.DataFrame | None = None


def first_tries(engagement: Array, activities: int, rng: RandomState) -> Array:
    """Questions right at each student's first try of each activity."""
    chance = 0.62 + 0.2 * np.tanh(engagement / 2)
    return rng.binomial(QUESTIONS, chance[:, None], (len(engagement), activities))


def staff_rows(students: int, activities: int) -> int:
    """The most log rows that setting up a course and marking its exam can take."""
    return 4 + 4 * students + 3 * activities


def simulate(plan: Plan, log_rows: int, rng: RandomState) -> SimulatedCourse:
    """Play the term. Students come back to what they used until the log has `log_rows` rows."""
    term = _Term(plan, rng)
    attempts = term.attempts()
    parts = [*term.staff_events(), *_attempt_events(attempts)]
    parts += term.visits(log_rows - sum(map(len, parts)))
    events = pl.concat(parts).sort("time", maintain_order=True)
    name = f"{plan.name} (simulated)"
    return SimulatedCourse(
        plan.id, name, plan.short_name, plan.teacher, term.people, term.activities, attempts, events
    )


class _Term:
    def __init__(self, plan: Plan, rng: RandomState) -> None:
        self.plan, self.rng = plan, rng
        names, kinds, days = zip(*plan.activities, strict=True)
        self.days, self.is_quiz = np.array(days), np.array(kinds) == "quiz"
        self.ids = np.arange(len(names), dtype=np.int32) + plan.id * MAX_ACTIVITIES
        self.users = plan.students.astype(np.int32)
        opens = self._clock(self.days * DAY + 8 * HOUR)
        self.activities = pl.DataFrame(
            {"activity": self.ids, "name": names, "kind": kinds, "opens": opens}
        )
        self.group = rng.permutation(len(self.users)) * 2 // len(self.users)
        self.people = invent_people([plan.teacher, *self.users.tolist()]).with_columns(
            student=pl.col("user") != plan.teacher,
            group=pl.Series([None, *(f"Group {'AB'[group]}" for group in self.group)]),
            exam=pl.Series(np.r_[np.nan, plan.exam], nan_to_null=True),
        )

    def staff_events(self) -> list[pl.DataFrame]:
        plan, teacher = self.plan, self.plan.teacher
        founded = pl.DataFrame({"time": self._clock(np.array([-14 * DAY + 10 * HOUR]))})
        turn = np.arange(len(self.users))
        students = pl.DataFrame({"user": self.users, "item": plan.id * 2 + self.group})
        joined = students.with_columns(time=self._clock(-7 * DAY + 9 * HOUR + turn // 4))
        marked = students.with_columns(
            time=self._clock((plan.exam_day + 7) * DAY + 10 * HOUR + turn * 4 * HOUR // len(turn)),
            item=plan.id * 10_000 + turn,
        ).filter(~np.isnan(plan.exam))
        released = self.activities.with_columns(time="opens", user=teacher)
        founding = ["course_created", "enrolled", "teacher_role"]
        return [
            *(_events(founded.with_columns(user=teacher), action) for action in founding),
            *(_events(joined, action) for action in _JOINING),
            _events(released, "created"),
            _events(released, "viewed", 70),
            _events(released.filter(self.is_quiz).with_columns(item="activity"), "previewed", 85),
            _events(marked, "graded"),
        ]

    def attempts(self) -> pl.DataFrame:
        """A first try for each use of a quiz. Most who fail try again within the hour."""
        rng = self.rng
        who, what = np.nonzero(self.plan.used & self.is_quiz)
        start, right = self._moments(who, what, rush=0.15), self.plan.right[who, what]
        again = np.flatnonzero((right < RIGHT_TO_PASS) & (rng.rand(len(who)) < 0.6))
        who, what = np.r_[who, who[again]], np.r_[what, what[again]]
        start = np.r_[start, start[again] + rng.randint(1_200, 2_400, len(again))]
        right = np.r_[right, right[again] + rng.randint(0, 4, len(again))]
        attempts = self._uses(who, what, start).with_columns(
            finished=self._clock(start + rng.randint(180, 1_080, len(who))),
            right=right,
            mark=right * float(QUESTION_MARK),
        )
        in_order = attempts.rename({"time": "started"}).sort("started", maintain_order=True)
        return in_order.with_row_index("attempt", offset=self.plan.id * 10_000)

    def visits(self, rows: int) -> list[pl.DataFrame]:
        """Views in that many rows: one for each use of a resource, and then return visits."""
        who, what = np.nonzero(self.plan.used)
        once = np.flatnonzero(~self.is_quiz[what])
        spare = rows - ROWS_PER_USE * len(once)
        keenness = self.rng.lognormal(0, 0.8, len(self.users))[who]
        returns = self.rng.choice(len(who), spare - spare // 3, p=keenness / keenness.sum())
        uses = np.r_[once, returns].astype(np.int32)
        who, what = who.astype(np.int32)[uses], what.astype(np.int32)[uses]
        views = self._uses(who, what, self._moments(who, what, rush=0.25))
        resources = views.filter(~self.is_quiz[what])
        first = resources.group_by("user", "activity", maintain_order=True).agg(pl.min("time"))
        return [
            _events(views.head(len(once) + spare // 3), "course_viewed", -12),
            _events(views, "viewed"),
            _events(first, "completed"),
        ]

    def _moments(self, who: Array, what: Array, rush: float) -> Array:
        """Seconds into the term: soon after the release or, if sitting the exam, just before it."""
        rng, exam_day, size = self.rng, self.plan.exam_day, len(who)
        day = self.days[what]
        wait = rng.exponential(5, size).astype(np.int32) % (exam_day - day)
        rushes = (rng.rand(size) < rush) & ~np.isnan(self.plan.exam)[who]
        seconds: Array = np.where(rushes, exam_day - 1 - wait, day + wait) * DAY
        seconds += (9 + rng.choice(len(_BUSY), size, p=_BUSY)) * HOUR
        seconds += rng.randint(0, HOUR, size)
        return seconds

    def _uses(self, who: Array, what: Array, seconds: Array) -> pl.DataFrame:
        return pl.DataFrame(
            {"user": self.users[who], "activity": self.ids[what], "time": self._clock(seconds)}
        )

    def _clock(self, seconds: Array) -> pl.Series:
        return pl.Series(np.datetime64(self.plan.start, "us") + seconds.astype("timedelta64[s]"))


def _attempt_events(attempts: pl.DataFrame) -> list[pl.DataFrame]:
    return [
        _events(attempts.with_columns(time=moment, item="attempt"), action, seconds)
        for moment, steps in [("started", _AT_START), ("finished", _AT_END)]
        for action, seconds in steps.items()
    ]


def _events(rows: pl.DataFrame, action: str, seconds_later: int = 0) -> pl.DataFrame:
    absent = [name for name in ("activity", "item") if name not in rows.columns]
    if action == "course_viewed":
        absent = ["activity", "item"]
    return rows.select(
        pl.col("time") + pl.duration(seconds=seconds_later),
        pl.col("user").cast(pl.Int32),
        pl.lit(action, _ACTION).alias("action"),
        *(
            (pl.lit(None) if name in absent else pl.col(name)).cast(pl.Int32).alias(name)
            for name in ("activity", "item")
        ),
    )
