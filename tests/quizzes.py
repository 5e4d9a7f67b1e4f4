"""Simulated quizzes, for tests and benchmarks."""

from datetime import datetime

import numpy as np
import polars as pl

import coursemine as cm
from coursemine.course.build import build
from coursemine.course.pseudonyms import Pseudonyms

OPTIONS = np.array(list("ABCD"))


def choices(random, students, questions, *, slopes=(0.6, 2.2), guessing=0.2, ability=None):
    """Each student's option for each question, by ability alone. Option 0 is right.

    Some wrong options attract the weak and others the strong, as in real quizzes.
    """
    ability = random.normal(size=students) if ability is None else ability
    slope, hardness = random.uniform(*slopes, (questions, 1)), random.normal(size=(questions, 1))
    knows = 1 / (1 + np.exp(-slope * (ability - hardness)))
    right = random.random((questions, students)) < guessing + (1 - guessing) * knows
    pull = (
        random.normal(0, 0.7, (3, questions, 1))
        + random.normal(0, 0.3, (3, questions, 1)) * ability
    )
    wrong = 1 + (pull + random.gumbel(size=pull.shape)).argmax(axis=0)
    return np.where(right, 0, wrong)


def with_misconception(random, chosen, questions, share=0.25):
    """A share of the students, strong or weak, mostly choose option 1 in these questions."""
    holders = random.random(chosen.shape[1]) < share
    for question in questions:
        chosen[question, holders & (random.random(len(holders)) < 0.85)] = 1
    return chosen


def with_wrong_key(chosen, question):
    """The quiz marks option 1 as right, and the right one as wrong."""
    chosen[question] = np.array([1, 0, 2, 3])[chosen[question]]
    return chosen


def course(quizzes, *, options=True, marks=None):
    """A course with a quiz for each matrix of choices. Without `options`, only marks are known."""
    students = quizzes[0].shape[1]
    answers = pl.concat(
        pl.DataFrame(
            {
                "person": np.tile(np.arange(students), len(chosen)),
                "activity": quiz,
                "slot": np.repeat(np.arange(1, len(chosen) + 1), students),
                "credit": (chosen == 0).ravel().astype(float),
                "response": pl.Series(OPTIONS).gather(chosen.ravel()) if options else None,
            }
        )
        for quiz, chosen in enumerate(quizzes)
    ).with_columns(question="slot", maximum=1, answered=True, started=datetime(2025, 3, 3))
    tables = {}
    if marks is not None:
        tables["items"] = pl.DataFrame({"item": [0], "name": "Exam", "pass_mark": 50})
        tables["marks"] = pl.DataFrame({"person": range(students), "item": 0, "value": marks})
    names = [f"Quiz {number}" for number in range(1, len(quizzes) + 1)]
    data = build(
        Pseudonyms(key=b"test"),
        people=pl.DataFrame({"person": range(students), "id": range(students), "role": "student"}),
        activities=pl.DataFrame({"activity": range(len(names)), "name": names}).with_columns(
            kind=pl.lit("quiz"), tells=["attempted", "first_try"], position="activity"
        ),
        attempts=answers.select("person", "activity", "started", number=1).unique(),
        questions=answers.select("activity", "question").unique().with_columns(key=["A"]),
        answers=answers,
        has_roster=True,
        **tables,
    )
    return cm.Course(data)
