"""What a teacher sees while the term is under way, and beside last year's run."""

import numpy as np
import polars as pl
import pytest

import coursemine as cm
from coursemine.analyses.attention import is_running
from coursemine.api.course import MaskedCourse
from coursemine.render import formats
from coursemine.render.charts.base import told_apart
from tests import classes, made_up
from tests.classes import at, by_person, events, keeping_up, with_days, without
from tests.terms import Term


def test_a_quiz_that_is_the_only_mark_so_far_does_not_end_the_course():
    rows = without(keeping_up(), [0], since=14)

    def marked(name):
        items = made_up.frame([(name, name, "Lab 1")], item=str, name=str, activity=str)
        return classes.course(rows, marks={name: range(40)}, items=items)

    running, over = marked("Pyramids"), marked("Final exam")
    assert (is_running(running.cohort), is_running(over.cohort)) == (True, False)
    assert "May need attention: 1 of 40 students" in running.findings().to_text()
    assert "attention" not in over.findings().to_text()
    assert "seems to be over" in " ".join(over.attention().notes)
    assert not running.attention().notes


def test_the_findings_open_with_marks_that_did_not_join(data):
    text = cm.read(data / "public/courses/edify-module1-F19").findings().to_text()
    assert text.split("\n\n")[1].startswith("The marks could not be tied")


def test_an_age_is_no_low_mark():
    numbers = [1] * 3 + [40] * 37
    course = classes.course(keeping_up(), marks={"Age": numbers, "Test 1": numbers})
    reasons = by_person(course, course.attention())[0]["reasons"]
    assert reasons == ["Got 1 in “Test 1”, where the middle mark is 40."]


def test_a_full_list_has_room_for_whoever_has_gone():
    labs = ["Lab 1", "Lab 2", "Lab 3", "Lab 4"]
    rows = without(keeping_up(weeks=8), list(range(1, 13)), activities=labs)
    course = classes.course(without(rows, [0], since=42))
    found = by_person(course, course.attention())
    assert sum(row["flagged"] for row in found.values()) == 8
    assert found[0]["flagged"]


def test_a_running_course_is_compared_with_the_same_weeks_of_an_earlier_one():
    rows = keeping_up(weeks=10)
    later = rows.filter(pl.col("time") < at(28, 0))
    now = classes.course(later.with_columns(pl.col("time") + pl.duration(weeks=52)))
    revision = events([(person, "Notes 1", "viewed", at(50)) for person in range(40)])
    late_readers = without(rows, list(range(30)), activities=["Notes 1"])
    earlier = classes.course(pl.concat([late_readers, revision]))
    ours = made_up.by(now.compare(earlier), "subject")["Notes 1"]
    theirs = made_up.by(earlier.compare(now), "subject")["Notes 1"]
    assert (ours["first_count"], ours["second_count"]) == (40, 10)
    assert (theirs["first_count"], theirs["second_count"]) == (10, 40)


def test_early_birds_are_no_core_group():
    used = {f"Ex{week}": range(40 - week) for week in range(1, 6)} | {"Ex6": range(6)}
    page = [(p, None, "viewed", at(7 * week)) for p in range(80) for week in range(6)]
    done = [(p, name, "viewed", at(7 * w)) for w, name in enumerate(used) for p in used[name]]
    (row,) = classes.course(events(page + done), 80).findings().rows.to_dicts()
    assert row["items"] == ["Ex1", "Ex2", "Ex3", "Ex4", "Ex5"]
    assert row["sentence"].startswith("35 students did every one")


def test_spells_of_absence_are_not_called_leaving():
    term = Term(60, irregular=True, spells=True)
    for seed in (16, 21, 26):  # terms whose silences alone look like leaving
        course, _helpful = term.make(np.random.default_rng(seed))
        assert "drop_off" not in course.findings().rows["kind"]


def test_what_activity_leaves_of_keenness_is_no_habit():
    random = np.random.default_rng(2)
    keen = random.normal(size=(2000, 1))
    comes = random.logistic(size=(2000, 12)) < 1.2 * keen + 0.8
    days = comes * (1 + random.binomial(6, 1 / (1 + np.exp(1 - keen)), comes.shape))
    exam = 60 + 9 * keen[:, 0] + random.normal(0, 8, 2000)
    course = classes.course(with_days(days), 2000, {"Exam": exam})
    assert made_up.by(course.habits(), "habit")["regularity"]["p_value"] < 0.001
    assert "habit" not in course.findings().rows["kind"]


def test_homework_that_may_count_is_told_by_its_name(data):
    sentence = cm.read(data / "public/courses/tartu").findings().rows["sentence"][0]
    assert "may count towards the result" in sentence
    assert "Left out: 20 students" in sentence


def test_a_designer_is_not_told_that_a_groups_material_is_hardly_used():
    rare = {"Seminar text": range(5), "Old slides": [10, 30, 50]}
    early = [(p, name, "viewed", at(1)) for name, people in rare.items() for p in people]
    rows = pl.concat([keeping_up(60), events(early)])
    course = classes.course(rows, 60, groups={"Seminar": range(6)})
    said = MaskedCourse(course).usage().exhibits[0].sentence
    assert said.endswith("Hardly used: “Old slides”.")


def test_sets_that_everyone_has_come_last():
    course = made_up.course(20, {"A": range(20), "B": range(20), "C": range(12)})
    assert course.itemsets().rows["items"][0].to_list() == ["C"]


@pytest.mark.parametrize(
    ("names", "span"),
    [
        (["Ex1", "Ex7"], "Ex1 … Ex7"),
        (
            ["Notes for week 1 in Dutch", "Notes for week 12 in Dutch"],
            "Notes for week 1 … 12 in Dutch",
        ),
        (["Notes for week 1 on the sets", "Notes for week 2"], None),
    ],
)
def test_long_names_of_a_series_are_written_once(names, span):
    assert formats.span(names, str) == (span or " … ".join(names))


def test_a_chart_keeps_the_part_of_a_name_that_differs():
    names = ["Recording of last year's week 4", "Recording of last year's week 11", "the others"]
    shown = told_apart(pl.DataFrame({"name": names}), 16)["name"]
    assert shown.to_list() == ["…week 4", "…week 11", "the others"]


def test_the_outlook_speaks_only_of_patterns_that_went_with_a_worse_result():
    labs, notes = ([f"{name} {week}" for week in range(1, 7)] for name in ("Lab", "Notes"))
    rows = without(keeping_up(), list(range(8)), activities=labs)
    rows = without(rows, list(range(30, 40)), activities=notes)
    earlier = classes.course(rows, marks={"Exam": [20] * 8 + [70] * 32})
    said = classes.course(rows).outlook(earlier).exhibits[0].sentence
    assert ("none of “Lab 1”" in said, "Notes" in said) == (True, False)


def test_material_for_later_weeks_is_not_called_unused():
    peeks = [(0, f"Chapter {name}", "viewed", at(1)) for name in "ABCDEFGH"]
    rows = pl.concat([keeping_up(), events(peeks)])
    running, over = classes.course(rows), classes.course(rows, marks={"Exam": range(40)})
    assert "unused" not in running.findings().rows["kind"]
    assert "unused" in over.findings().rows["kind"]


def test_a_letter_or_a_pass_does_not_explain_its_own_mark(data):
    course = cm.read(data / "public/courses/tartu")
    for target, copies in [("mark", ("grade", "passed")), ("passed", ("mark",))]:
        conditions = course.fuzzy(target).rows["antecedent"].explode()
        assert len(conditions)
        assert not [text for text in conditions if text.startswith(copies)]
