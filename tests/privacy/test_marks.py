"""Teachers get exact means. A report rounds those that would give a few students away."""

import io
from itertools import combinations

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coursemine as cm
from coursemine.render.document import records
from coursemine.render.formats import About
from tests.made_up import course, only

EXAM = {"Exam": range(40)}


def table_in(report, key):
    (exhibit,) = (one for one in report.exhibits if one.key == key)
    return exhibit.table


def means_in(made):
    table = table_in(made.document(), "impact")
    at = table.keys.index("mean")
    return [row[at] for row in table.cells()]


def test_a_teacher_gets_exact_means_and_a_report_rounds_the_one_that_gives_a_few_away():
    made = course(40, {"X": range(20), "Y": range(18), "Z": range(5, 25)}, EXAM)
    assert made.impact().rows["mean"].to_list() == [9.5, 8.5, 14.5]
    assert means_in(made) == ["9.5", "about 10 (7.5 to 12.5)", "14.5"]


def test_the_few_in_neither_of_two_activities_are_not_given_away():
    assert means_in(course(40, {"X": range(20), "Y": range(20, 38)}, EXAM)) == [
        "9.5",
        "about 30 (27.5 to 32.5)",
    ]


def test_one_mean_is_rounded_where_that_saves_two():
    used = {"X": range(20), "Y": range(17), "Z": range(3, 20)}
    assert means_in(course(40, used, EXAM)) == ["about 10 (9 to 11)", "8.0", "11.0"]


def test_the_mark_of_the_one_who_did_not_use_it_is_never_shown(tmp_path):
    def made(last):
        return course(30, {"X": range(29)}, {"Exam": [5, 95, *range(49, 76), last]})

    row = only(made(17).impact())
    assert (row["mean"], row["mean_others"], row["difference"]) == (1774 / 29, None, None)
    assert means_in(made(17)) == means_in(made(90)) == ["about 60 (57.5 to 62.5)"]
    book = openpyxl.load_workbook(io.BytesIO(made(17).report(tmp_path / "r.xlsx").read_bytes()))
    cells = [cell.value for sheet in book for line in sheet for cell in line]
    assert "about 60 (57.5 to 62.5)" in cells
    assert not [cell for cell in cells if cell == pytest.approx(1774 / 29, abs=0.06)]


def test_the_papers_table_has_no_hole_for_the_teacher_or_in_the_report():
    basics = cm.example("Formal Basics 2007")
    marks = basics.core_group().marks.filter(series="Ex1 … Ex7")
    assert {"none", "at_least_one", "all"} <= set(marks["who"])
    assert not marks.filter(marks["marked"] >= 5)["mean"].has_nulls()
    tables = [one.table for one in basics.document().exhibits if one.key.endswith("-marks")]
    rows = [row for table in tables for row in records(table.rows) if row["marked"] >= 5]
    assert None not in [row["mean"] for row in rows]
    assert any(isinstance(row["mean"], About) for row in rows)


def test_a_report_has_the_teachers_findings():
    java = cm.example("Java")
    titles = [one.title for one in java.document().sections[0].exhibits]
    assert titles == java.findings().rows["title"].to_list()


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(8, 30)), min_size=3, max_size=6))
def test_no_two_exact_means_of_a_report_differ_by_a_few_students(spans):
    used = {f"Ex{number}": set(range(*span)) for number, span in enumerate(spans, 1)}
    report, everyone = course(30, used, {"Exam": range(30)}).document(), set(range(30))
    groups = {"everyone": everyone, "did at least one": set.union(*used.values())}
    groups |= {"did none": everyone - groups["did at least one"]}
    groups |= {"did all": set.intersection(*used.values())}
    groups |= used | {f"did {name}": group for name, group in used.items()}
    tables = [one.table for one in report.exhibits if one.key.endswith(("impact", "-marks"))]
    shown = []
    for row in (row for table in tables for row in records(table.rows)):
        group = groups[row.get("label") or row["who"]]
        assert (row["mean"] is None) == (len(group) < 5)
        shown += [group] if type(row["mean"]) is float else []
    for one, other in combinations(shown + [everyone - group for group in shown], 2):
        assert not ((one < other or other < one) and len(one ^ other) < 5)


@pytest.fixture
def passes():
    used = {"Few": range(18, 21), "Most": range(38), "Half": range(10, 30)}
    marks = {"Exam": range(40), "Quiz": np.arange(40) + 17}
    return course(40, used, marks).with_pass_marks({"*": 20})


@pytest.mark.parametrize(
    "rule",
    [
        "Few -> passed:Exam",
        "Exam>=20 -> Few",
        "Half -> Few, passed:Exam",
        "failed:Quiz -> passed:Exam",
        "Few -> any(passed:Exam, passed:Quiz)",
    ],
)
def test_a_named_rule_does_not_give_the_results_of_a_few(passes, rule):
    found = passes.rules(rule)
    assert found.rows.is_empty()
    assert "withheld" in found.to_text()
    assert passes.counting(min_group=1).rules(rule).rows.height == 1


def test_other_rules_are_still_evaluated_however_rare(passes):
    assert only(passes.rules("Few -> Half, marked:Exam"))["count"] == 3
    assert only(passes.rules("Half -> passed:Exam"))["count"] == 10
    assert only(passes.rules("Most -> failed:Exam"))["count"] == 20


def test_a_search_gives_a_teacher_the_rules_of_all_but_a_few(passes):
    found = passes.rules(consequents="passed:Exam", min_confidence=0.4, max_length=2)
    assert sorted(found.rows["antecedent"].to_list()) == [["Half"], ["Most"]]
