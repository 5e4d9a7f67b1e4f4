import re
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import coursemine as cm
from coursemine import defaults
from coursemine.analyses.analysis import RISK
from coursemine.api.course import Course, MaskedCourse
from coursemine.course.build import conform
from tests.made_up import MONDAY, course, frame, from_matrix
from tests.simulations import SCENARIOS, judged, rate, terms
from tests.terms import Term


def found(made, mark=None):
    return made.findings(mark).rows["kind", "items"].rows()


@pytest.mark.parametrize("name", SCENARIOS)
def test_chance_is_seldom_reported_and_what_is_planted_is_found(name):
    scenario = SCENARIOS[name]
    share = rate(scenario, 20 if "2,000" in name else 60)
    assert share >= 0.9 if scenario.is_planted else share <= 0.05


def test_the_risks_of_all_kinds_stay_within_the_whole():
    assert sum(RISK.values()) <= defaults.SIGNIFICANCE


def test_a_nested_series_is_one_finding():
    made = course(46, {f"Test {i}": range(30 - 2 * i) for i in range(1, 11)})
    assert found(made) == [("core_group", [f"Test {i}" for i in range(1, 11)])]


def test_having_neither_of_two_rare_things_is_no_finding():
    result = course(81, {"A": range(3), "B": range(3, 6)}).findings()
    assert result.rows.is_empty()
    assert "Nothing stands out beyond chance" in result.notes[0]


def test_activities_used_by_the_same_students_are_one_finding():
    did = np.random.default_rng(0).random((100, 12)) < 0.5
    did[:, 1:4] = did[:, :1]
    (row,) = from_matrix(did).findings().rows.to_dicts()
    assert all(name in row["sentence"] for name in ("Aa", "Ab", "Ac", "Ad"))


def test_an_activity_is_not_credited_with_a_total_that_it_is_part_of():
    random = np.random.default_rng(0)
    did = random.random((200, 4)) < 0.5
    marks = 20 * did[:, 0] + random.normal(30, 3, 200)
    assert ("impact", ["Aa"]) in found(from_matrix(did, marks, kind="quiz"))
    total = frame([("Exam", "Exam", "total")], item=str, name=str, kind=str)
    assert found(from_matrix(did, marks, kind="quiz", items=total)) == []


def test_general_activity_is_one_finding_and_links_no_pair():
    made = SCENARIOS["marks follow the number of activities, 200 students, 30 activities"]
    kinds = [kind for kind, _items in found(made.make(np.random.default_rng(0)))]
    assert kinds == ["activity_level"]


def test_the_order_of_students_does_not_matter():
    random = np.random.default_rng(5)
    did = random.random((150, 8)) < random.random((150, 1))
    marks = 50 + 12 * did[:, 3] + random.normal(0, 8, 150)
    order = random.permutation(150)
    first, second = (from_matrix(did[o], marks[o]).findings() for o in (slice(None), order))
    assert first.rows.height
    assert first.rows["sentence"].to_list() == second.rows["sentence"].to_list()


@pytest.mark.parametrize("name", terms(200))
def test_who_was_there_makes_no_activity_look_helpful(name):
    """A few of each kind; `benchmarks/false_findings.py` has the shares."""
    term = terms(200)[name]
    false, _effect, leavers = np.mean([judged(term, seed) for seed in range(4)], axis=0)
    assert (false, leavers) == (0, term.leavers)
    assert not judged(terms(2000)[name], 0)[0]
    assert all(judged(replace(term, effect=15), seed)[1] for seed in (1, 2))


def test_timetables_that_no_file_names_make_no_activity_look_helpful():
    assert (
        found(Term(2000, timetables=True, named_groups=False).make(np.random.default_rng(0))[0])
        == []
    )


def weekly(did, marks=None, names=None, **more):
    """Each activity in a week of its own, in each of which everyone opens the course's page."""
    n, weeks = did.shape
    names = names or [f"Ex{week + 1}" for week in range(weeks)]
    visits = [
        (student, name, "viewed", MONDAY + timedelta(weeks=week))
        for student in range(n)
        for week in range(weeks)
        for name in [None, *[names[week]] * int(did[student, week])]
    ]
    events = frame(visits, person=int, activity=str, action=str, time=datetime)
    return from_matrix(did, marks, names, **{"events": events} | more)


def test_keeping_up_names_the_first_week_that_told_and_counts_passes_out_of_all():
    behind = np.arange(60) < 20
    did = ~(behind[:, None] & (np.arange(8) >= 2))
    exam = [None] * 10 + [30] * 6 + [60] * 4 + [30] * 4 + [70] * 36
    made = weekly(did, exam).with_pass_marks({"Exam": 50})
    (row,) = made.findings().rows.to_dicts()
    assert row["kind"] == "keeping_up"
    assert "36 of 40 (90%)" in row["sentence"]
    assert "4 of 20 (20%)" in row["sentence"]
    assert row["action"].endswith("missed one of these by the end of week 3.")


def test_marked_work_is_not_credited_with_its_share_of_a_total():
    did = np.random.default_rng(0).random((300, 8)) < 0.6
    total = frame([("Exam", "Exam", "total")], item=str, name=str, kind=str)
    activities = frame([(f"Ex{i}",) * 2 for i in range(1, 9)], activity=str, name=str)
    quizzes = activities.with_columns(kind=pl.lit("quiz"), tells=["viewed"])
    assert found(weekly(did, 10 * did.sum(axis=1), items=total, activities=quizzes)) == []


def test_use_after_the_mark_was_earned_is_left_out():
    random = np.random.default_rng(0)
    did, marks = random.random((200, 8)) < 0.6, random.normal(60, 10, 200)
    did[:, 6] = marks + random.normal(0, 8, 200) > 60
    names = list("ABCDEFGH")
    assert ("impact", ["G"]) in found(weekly(did, marks, names))
    dated = pl.DataFrame({"person": range(200), "item": "Exam", "value": marks})
    dated = dated.with_columns(time=MONDAY + timedelta(weeks=5, days=2))
    made = weekly(did, marks, names)
    made = Course(replace(made.data, marks=conform("marks", dated.with_columns(item=0))))
    assert found(made) == []


def test_an_adjusted_pass_rate_is_a_possible_one():
    for seed in range(12):
        random = np.random.default_rng(seed)
        keen = random.normal(size=80)
        did = random.random((80, 6)) < 1 / (1 + np.exp(-2 * keen[:, None] - np.arange(-2, 4)))
        made = from_matrix(did, 70 + 15 * keen).with_pass_marks({"Exam": 50})
        for row in made.impact("passed:Exam").rows.drop_nulls("adjusted_difference").to_dicts():
            assert -1e-3 <= row["mean"] - row["adjusted_difference"] <= 100.001
            assert -100 <= row["low"] <= row["adjusted_difference"] <= row["high"] <= 100


def test_hardly_used_is_only_material_that_the_students_could_open():
    names = ["Reader", "Draft", "Gone", "For B", "Notes", "Slides", "Tasks", "New"]
    did = np.zeros((60, 8), dtype=bool)
    did[:2, [0, 1, 2, 7]] = did[:, 4:7] = did[55:, 3] = True
    states = {"Draft": "hidden", "Gone": "deleted"}
    rows = [(name, name, "file", states.get(name), ["viewed"]) for name in names]
    activities = frame(rows, activity=str, name=str, kind=str, state=str, tells=list[str])
    made = weekly(did, names=names, activities=activities, groups={"B": range(54, 60)})
    assert found(made) == [("unused", ["Reader"])]
    assert made.findings().rows["p_value"].to_list() == [None]
    told = MaskedCourse(made).usage().exhibits[0].sentence
    assert "Hardly used: Reader" in told
    assert not {"Draft", "Gone", "New"} & set(re.findall(r"\w+", told))


def test_a_column_that_restates_a_mark_is_told_by_its_values(tmp_path):
    random = np.random.default_rng(0)
    exam, hours = random.integers(20, 100, 80), random.integers(0, 30, 80)
    table = {
        "id": [f"s{n}" for n in range(80)],
        "Tunnid": hours + exam // 3,
        "Ümardatud": (exam / 10).round() * 10,
        "Exam": exam,
        "Hinne": np.array(list("FDCBA"))[(exam - 20) // 16],
        "Arvestatud": (exam >= 51) * 1,
    }
    pl.DataFrame(table).write_csv(tmp_path / "marks.csv")
    assert found(cm.read(tmp_path / "marks.csv")) == [("number", ["Tunnid"])]


def test_no_finding_says_what_was_searched_and_what_the_files_lacked():
    (note,) = course(20, {"A": range(9), "B": range(5, 14)}).findings().notes
    assert all(words in note for words in ("used together", "Without a mark", "Without a log"))
