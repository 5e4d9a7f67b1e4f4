"""Every listed analysis, for every reader.

No subtraction can give a hidden figure back if all that a reader sees stays the same when it
changes. So each test changes what must stay hidden, and compares everything that is shown.
"""

import numpy as np
import polars as pl
import pytest

import coursemine as cm
from coursemine import analyses
from coursemine.analyses.institution.digest import digest
from coursemine.analyses.institution.tables import Entry, institution
from coursemine.course.pseudonyms import Pseudonyms
from tests.made_up import by, course, frame
from tests.readers import MASKED, all_that_is_shown

FEW = range(1, 5)
MARKS = [float(17 + 7 * student % 71) for student in range(40)]
SERIES = {"Ex1": range(32), "Ex2": range(29), "Ex3": range(20), "Ex4": range(8, 33)}
SETTINGS = {
    "fuzzy": {"target": "Exam"},
    "advise": {"target": "Exam", "given": "Ex3"},
    "compare": {"groups": ("Ex3", "!Ex3")},
}


def made(few=2, missing=3, marks=MARKS):
    used = {"Most": range(40 - missing), **SERIES, "Rare": range(8, 8 + few)}
    return course(40, used, {"Exam": marks}, weekly=True)


def figures_in(result):
    frames = [result.rows, *(one for one in result.beside.values() if hasattr(one, "columns"))]
    return [value for rows in frames for column in rows.select(pl.col(float)) for value in column]


@pytest.mark.parametrize("name", analyses.ANALYSES)
def test_a_teacher_gets_no_mean_of_a_few_and_no_rounded_one(name):
    marks = [*MARKS[:8], 33.25, 41.5, *MARKS[10:]]
    one = made(marks=marks)
    result = one.analyse(
        name, **({"against": one} if name == "outlook" else SETTINGS.get(name, {}))
    )
    assert 37.375 not in figures_in(result)
    tables = [exhibit.table for exhibit in result.exhibits if exhibit.table]
    assert not [cell for t in tables for row in t.cells() for cell in row if "about " in cell[:6]]


def test_no_two_means_of_a_report_give_the_marks_of_a_few():
    """Ex1 and Ex2 differ by three students, and three did not use Most."""
    (impact,) = (one for one in made().document().exhibits if one.key == "impact")
    rows = {row["label"]: row for row in impact.table.rows.to_dicts()}
    sums = {name: row["mean"] * row["marked"] for name, row in rows.items() if row["mean"]}
    assert sums["Ex1"] - sums["Ex2"] != pytest.approx(sum(MARKS[29:32]), abs=1)
    assert sum(MARKS) - sums["Most"] != pytest.approx(sum(MARKS[37:]), abs=1)
    assert sums["Ex3"] == pytest.approx(sum(MARKS[:20]))


@pytest.mark.parametrize("name", analyses.ANALYSES)
def test_a_designer_sees_the_same_whatever_the_few_and_the_marks_are(name):
    if name not in MASKED:
        with pytest.raises(cm.SettingError, match="Only the course's teachers"):
            cm.MaskedCourse(made()).analyse(name)
        return
    worlds = [made(few, 5 - few, np.roll(MARKS, few)) for few in FEW]
    first, *others = (all_that_is_shown(cm.MaskedCourse(one).analyse(name)) for one in worlds)
    assert all(shown == first for shown in others)


def test_a_student_sees_the_same_whatever_the_few_are():
    key = [cm.student_key(Pseudonyms(key=b"test"), "id", "0")]
    first, *others = (all_that_is_shown(cm.own_progress(made(few, 5 - few), key)) for few in FEW)
    assert all(shown == first for shown in others)


def across(*courses):
    entries = [Entry(at, f"C{at}", "s", digest(one.cohort, None)) for at, one in enumerate(courses)]
    return {name: rows.rows() for name, rows in vars(institution(entries, 5)).items()}


@pytest.mark.parametrize(
    "other",
    [
        lambda few: {"Video": range(few)},
        lambda few: {"Video": range(40 - few)},
        lambda few: {"Video": range(few), "Slides": range(10, 30)},
        lambda few: {"Video": range(few), "Slides": range(20, 25 - few)},
    ],
)
def test_a_provider_gets_no_hidden_count_back_from_the_totals(other):
    shown = course(40, {"Video": range(29)}, kind="file")
    first, *others = (across(shown, course(40, other(few), kind="file")) for few in FEW[1:])
    assert all(tables == first for tables in others)


def test_a_total_of_one_course_does_not_tell_of_the_few_who_used_only_another_activity():
    def kinds(more):
        used = {"Video": range(29), "Slides": range(10 + more, 29 + more)}
        return across(course(40, used, kind="file"))["kinds"]

    assert kinds(1) == kinds(4) != kinds(6)


def test_a_report_does_not_give_the_joint_mean_of_two_namesakes(data):
    """Where the two differ in an activity, its row leaves both out, and the total has both."""
    folder = data / "moodle/moodle-5.0/formal-basics"
    both = cm.read(folder / "log.csv", folder / "grades_real.xlsx")
    exact = by(both.impact(), "label")["Ex3"]
    assert (
        exact["marked"] + exact["marked_others"] == by(both.marks(), "item")["Exam"]["marked"] - 2
    )
    (impact,) = (one for one in both.document().exhibits if one.key == "impact")
    shown = {row["label"]: row for row in impact.table.rows.to_dicts()}
    assert shown["Ex3"]["mean"] == round(shown["Ex3"]["mean"]) != exact["mean"]


def test_a_report_does_not_say_how_a_few_did_at_the_first_try():
    tries = [(n, quiz, 1, n % 2 == 0) for quiz, count in (("A", 4), ("B", 5)) for n in range(count)]
    quizzes = {
        "activity": ["A", "B"],
        "name": ["A", "B"],
        "tells": [["attempted", "first_try"]] * 2,
    }
    one = course(
        20,
        activities=pl.DataFrame(quizzes).with_columns(kind=pl.lit("quiz")),
        attempts=frame(tries, person=int, activity=str, number=int, passed=bool),
    )
    assert one.usage().rows["first_try_passed"].sort().to_list() == [2, 3]
    (shown,) = (exhibit for exhibit in one.document().exhibits if exhibit.key == "first-tries")
    assert shown.table.rows["label"].to_list() == ["B"]
