"""A course in its eighth week, with students who fall behind, a wrong key and a forum."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from numpy.random import RandomState

from coursemine.examples import simulation
from coursemine.examples.simulation import Array, Plan, SimulatedCourse

RUNNING = "Statistics"
_SEED, _STUDENTS, _LOG_ROWS, _DAYS = 1, range(200, 290), 12_000, 56
_CHECK_UP, _FORUM, _UNUSED = "Check-up", "Questions and answers", "Table of formulas"
_TOPICS = ["data", "centre", "spread", "chance", "sampling", "tests", "intervals", "correlation"]
# For how many weeks each of them takes part.
_LEAVERS = [0, 2, 3, 3, 4, 4, 4, 4, 4, 6]
# Each question with its options. The right one comes first.
_QUESTIONS = {
    "What is the mean of 1, 2 and 9?": ["4", "2", "6", "12"],
    "Which chart shows one numeric variable?": ["A histogram", "A scatter plot", "A pie chart"],
    "Which of these measures spread?": ["The range", "The mode", "The median", "The sum"],
    "Which measure does an outlier move least?": ["The median", "The mean", "The range"],
    "Two fair coins are tossed. How likely are two heads?": ["25%", "50%", "33%", "75%"],
    "The variance is 16. What is the standard deviation?": ["4", "8", "16", "256"],
    "What share of values lies below the third quartile?": ["75%", "25%", "30%", "50%"],
    "Which sample is the least biased?": ["A random one", "Volunteers", "The front row"],
    "A sample grows. What does its standard error do?": ["It falls", "It rises", "It stays"],
    "What is the mode of 3, 5, 5 and 7?": ["5", "3", "7", "20"],
}
_WRONG_KEY = 4  # this question's second option is marked right
_THREADS, _UNANSWERED = 14, (6, 10, 12)


def running_course() -> SimulatedCourse:
    """The same on every call. Its exam is still to come."""
    rng = RandomState(_SEED)
    ability = rng.normal(size=len(_STUDENTS))
    course = simulation.simulate(_plan(ability, rng), _LOG_ROWS, rng)
    return _with_posts(_with_responses(course, ability, rng), rng)


def running_roster() -> list[dict[str, str]]:
    """Its invented students, with names and addresses that fit nobody in a real course."""
    people = simulation.invent_people(_STUDENTS)
    return [
        {"name": f"{first} {last}", "email": email} for _user, first, last, email in people.rows()
    ]


def _plan(ability: Array, rng: RandomState) -> Plan:
    schedule = [(_FORUM, "forum", 0), (_UNUSED, "page", 7), (_CHECK_UP, "quiz", 37)]
    for week, topic in enumerate(_TOPICS):
        schedule += [(f"Slides on {topic}", "resource", 7 * week)]
        schedule += [(f"Ex{week + 1}", "quiz", 7 * week + 1)]
    schedule.sort(key=lambda activity: activity[2])
    names, _, days = map(np.array, zip(*schedule, strict=True))
    used = ability[:, None] + 2.3 > rng.logistic(0, 0.6, (len(ability), len(names)))
    used[:, names == _UNUSED] = (ability >= np.sort(ability)[-3])[:, None]
    leavers = np.argsort(rng.normal(ability, 1))[: len(_LEAVERS)]
    used[leavers] &= days < 7 * np.array(_LEAVERS)[:, None]
    right = simulation.first_tries(2 * ability, len(names), rng)
    right[:, names == _CHECK_UP] = simulation.QUESTIONS  # so that nobody tries it again
    return Plan(
        id=5,
        name="Introduction to Statistics",
        short_name=RUNNING,
        start=datetime(2025, 10, 6),
        exam_day=_DAYS,
        teacher=6,
        students=np.array(_STUDENTS),
        activities=schedule,
        used=used,
        right=right,
        exam=np.full(len(ability), np.nan),
    )


def _activity(course: SimulatedCourse, name: str) -> int:
    return int(course.activities.filter(name=name)["activity"].item())


def _with_responses(course: SimulatedCourse, ability: Array, rng: RandomState) -> SimulatedCourse:
    attempts = course.attempts.filter(activity=_activity(course, _CHECK_UP))
    able = ability[attempts["user"].to_numpy() - _STUDENTS.start]
    columns, marks = {}, np.zeros(len(able))
    for number, (text, options) in enumerate(_QUESTIONS.items(), start=1):
        knows = able + rng.uniform(0.1, 0.8) > rng.logistic(0, 0.45, len(able))
        chosen = np.where(knows, 0, rng.randint(1, len(options), len(able)))
        key = int(number == _WRONG_KEY)
        marks += chosen == key
        shuffled = ("; ".join(rng.permutation(options)) for _ in able)
        columns[f"Question {number}"] = [f"{text}   : {listed}" for listed in shuffled]
        columns[f"Response {number}"] = [options[choice] for choice in chosen]
        columns[f"Right answer {number}"] = [options[key]] * len(able)
    marked = attempts.select("attempt", mark=marks)
    return replace(
        course,
        attempts=course.attempts.update(marked, on="attempt"),
        responses=attempts.select("attempt").hstack(pl.DataFrame(columns)),
    )


def _with_posts(course: SimulatedCourse, rng: RandomState) -> SimulatedCourse:
    """Students write just after a visit, so that those who have left write nothing."""
    visits = course.events.filter(pl.col("user") != course.teacher, action="viewed")
    moments = visits.select(pl.col("time") + timedelta(minutes=3), "user").rows()
    rows: list[tuple[object, ...]] = []
    for thread, at in enumerate(np.linspace(50, 0.93 * len(moments), _THREADS), start=1):
        first = len(rows) + 1
        rows.append((first, thread, 0, *moments[int(at)]))
        replies = 0 if thread in _UNANSWERED else rng.randint(1, 4)
        for delay in np.sort(rng.randint(5, 70, replies)):
            time, user = moments[int(at) + delay]
            author = course.teacher if rng.rand() < 0.3 else user
            rows.append((len(rows) + 1, thread, first, time, author))
    posts = pl.DataFrame(rows, ["post", "thread", "parent", "time", "user"], orient="row")
    begins = pl.col("parent") == 0
    logged = posts.select(
        "time",
        "user",
        action=pl.when(begins).then(pl.lit("asked")).otherwise(pl.lit("replied")),
        activity=_activity(course, _FORUM),
        item="post",
    ).cast(course.events.schema)
    events = pl.concat([course.events, logged]).sort("time", maintain_order=True)
    return replace(course, events=events, posts=posts)
