from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from coursemine import SettingError
from coursemine.api.course import Course
from coursemine.course.build import conform
from tests.made_up import by, course, frame, from_matrix, only


def test_zero_is_a_mark_and_missing_is_not():
    made = course(4, marks={"Exam": [0, None, None, 7.5]}).counting(min_group=1)
    row = only(made.marks())
    assert (row["marked"], row["absent"], row["mean"], row["passed"]) == (2, 2, 3.75, None)
    assert only(made.with_pass_marks({"Exam": 7.5}).marks())["passed"] == 1


def test_a_name_beats_a_pattern_as_pass_mark():
    items = frame(
        [("Ex1", "Ex1", 10.0), ("Exam", "Exam", 100.0)], item=str, name=str, maximum=float
    )
    made = course(5, marks={"Ex1": [6] * 5, "Exam": [55] * 5}, items=items)
    rows = made.with_pass_marks({"Exam": 50, "Ex*": "60%"}).marks().rows
    assert rows.select("pass_mark", "passed").rows() == [(6, 5), (50, 5)]


def test_nothing_is_said_of_the_one_student_who_is_left_over():
    made = course(30, {"X": range(29), "Y": range(15)}, {"Exam": range(30)})
    rows = by(made.impact(), "activity")
    hidden = ("mean_others", "difference", "adjusted_difference", "low", "max_others")
    assert [rows["X"][key] for key in hidden] == [None] * len(hidden)
    assert (rows["X"]["mean"], rows["Y"]["mean"], rows["Y"]["mean_others"]) == (14, 7, 22)
    assert only(made.where("X").marks())["mean"] == 14
    assert only(made.where("!X").marks())["mean"] is None


def test_a_report_does_not_give_away_the_student_in_no_group():
    made = course(21, marks={"Exam": range(21)}, groups={"A": range(8), "B": range(8, 20)})
    assert made.impact().rows["mean"].to_list() == [3.5, 13.5]
    (impact,) = (one for one in made.document().exhibits if one.key == "impact")
    means = [row[3:5] for row in impact.table.cells()]
    assert means == [["about 5 (2.5 to 7.5)", "about 14 (13 to 15)"], ["13.5", "5.3"]]


def test_users_and_others_add_up_to_the_chosen_group():
    did = np.random.default_rng(0).random((28, 4)) < 0.5
    made = from_matrix(did, range(28), groups={"A": range(9)}).where("group:A")
    for rows in (made.usage().rows, made.impact().rows):
        assert (rows["users"] + rows["others"]).unique().to_list() == [9]


def test_the_adjusted_difference_is_the_least_squares_one():
    from scipy.stats import t

    random = np.random.default_rng(3)
    did = random.random((60, 6)) < random.random((60, 1))
    marks = 40 + 3 * did.sum(axis=1) + random.normal(0, 8, 60)
    row = from_matrix(did, marks).impact().rows.row(2, named=True)
    design = np.column_stack([did[:, 2], did.sum(axis=1), np.ones(60)])
    weights, residual, *_ = np.linalg.lstsq(design, marks)
    margin = t.ppf(0.975, 57) * np.sqrt(residual[0] / 57 * np.linalg.inv(design.T @ design)[0, 0])
    assert row["difference"] == pytest.approx(marks[did[:, 2]].mean() - marks[~did[:, 2]].mean())
    assert row["adjusted_difference"] == pytest.approx(weights[0])
    assert (row["low"], row["high"]) == pytest.approx((weights[0] - margin, weights[0] + margin))


def test_pass_or_fail_is_compared_in_percentage_points():
    exam = [60] * 8 + [10] * 2 + [60] * 3 + [10] * 7 + [None]
    made = course(21, {"X": range(10), "Y": range(0, 21, 3)}, {"Exam": exam})
    row = by(made.with_pass_marks({"Exam": 50}).impact("passed:Exam"), "activity")["X"]
    assert (row["mean"], row["mean_others"], row["absent_others"]) == (80, 30, 1)
    assert row["low"] < row["adjusted_difference"] < row["high"]


@pytest.mark.parametrize(
    ("names", "chosen"),
    [(["Mock exam", "Exam", "Lab"], "Exam"), (["Klausur", "Lab"], "Klausur"), (["Lab"], "Lab")],
)
def test_the_exam_is_chosen_where_it_is_plain(names, chosen):
    made = course(5, {"X": [0]}, {name: [1] * 5 for name in names})
    assert made.impact().settings["mark"] == chosen


def test_no_mark_is_guessed_where_it_is_not_plain():
    with pytest.raises(SettingError, match=r"`mark`.*age, clicks"):
        course(5, {"X": [0]}, {"age": [1] * 5, "clicks": [2] * 5}).impact()


def test_namesakes_count_in_totals_but_are_never_guessed():
    people = pl.DataFrame(
        {
            "person": range(6),
            "id": range(6),
            "role": ["student"] * 4 + ["stand_in"] * 2,
            "twins": [None, None, 1, 1, 1, 1],
        }
    )
    marks = {"Exam": [10, 20, None, None, 30, 80]}
    made = course(6, {"Both": [0, 2, 3], "One": [0, 2]}, marks, people=people).counting(min_group=1)
    assert (made.population.n, made.where("marked:Exam").population.n) == (4, 4)
    assert (only(made.marks())["marked"], only(made.marks())["mean"]) == (4, 35)
    rows = by(made.impact(), "activity")
    assert (rows["Both"]["marked"], rows["Both"]["mean"]) == (3, 40)
    assert (rows["One"]["marked"], rows["One"]["mean"]) == (1, 10)
    assert only(made.with_pass_marks({"Exam": 50}).rules("One -> passed:Exam"))["n"] == 2


def test_a_column_that_is_the_outcome_is_not_counted_as_activity():
    did = np.random.default_rng(1).random((80, 5)) < 0.5
    as_column = from_matrix(did).impact("Ae").rows
    as_mark = from_matrix(did[:, :4], 100 * did[:, 4]).impact().rows
    assert as_column["adjusted_difference"].to_list() == pytest.approx(
        as_mark["adjusted_difference"].to_list()
    )


def test_letters_are_marks_but_have_no_mean():
    letters = frame([(s, "Exam", "AB"[s % 2]) for s in range(12)], person=int, item=str, label=str)
    made = course(12, {"X": range(6)}, {"Exam": []})
    made = Course(replace(made.data, marks=conform("marks", letters.with_columns(item=0))))
    assert (only(made.marks())["marked"], only(made.marks())["mean"]) == (12, None)
    with pytest.raises(SettingError, match="Exam=A"):
        made.impact()
    assert only(made.impact("Exam=A"))["mean"] == 50
