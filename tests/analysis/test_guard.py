from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.made_up import by, course, only

EXAM = {"Exam": range(40)}


def test_the_few_between_two_activities_are_not_given_away():
    made = course(40, {"X": range(20), "Y": range(18), "Z": range(5, 25)}, EXAM)
    rows = by(made.impact(), "activity")
    assert [rows[name]["mean"] for name in "XYZ"] == [9.5, None, 14.5]
    assert not any(isinstance(value, float) for value in rows["Y"].values())
    assert only(made.impact(items="Y"))["mean"] is None
    assert by(made.counting(min_group=1).impact(), "activity")["Y"]["mean"] == 8.5


def test_the_few_in_neither_of_two_activities_are_not_given_away():
    rows = course(40, {"X": range(20), "Y": range(20, 38)}, EXAM).impact().rows
    assert rows["mean"].to_list() == [9.5, None]


def test_one_mean_is_withheld_where_that_saves_two():
    used = {"X": range(20), "Y": range(17), "Z": range(3, 20)}
    assert course(40, used, EXAM).impact().rows["mean"].to_list() == [None, 8, 11]


def test_those_who_joined_a_series_are_not_given_away_by_those_who_left():
    used = {"Ex1": range(25), "Ex2": range(8, 27), "Ex3": range(15, 25)}
    found = course(40, used, EXAM).core_group()
    assert found.rows.select("left", "joined", "left_core_mean").row(1) == (8, 2, None)
    assert found.marks.filter(who="did")["mean"].to_list() == [12, 17, 19.5]


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(8, 30)), min_size=3, max_size=6))
def test_no_two_shown_means_differ_by_a_few_students(spans):
    used = {f"Ex{number}": set(range(*span)) for number, span in enumerate(spans, 1)}
    made, everyone = course(30, used, {"Exam": range(30)}), set(range(30))
    groups = {"everyone": everyone, "at_least_one": set.union(*used.values())}
    groups |= {"none": everyone - groups["at_least_one"], "all": set.intersection(*used.values())}
    shown = [used[name] for name in made.impact().rows.drop_nulls("mean")["activity"]]
    for who, name in made.core_group().marks.drop_nulls("mean")["who", "activity"].rows():
        shown.append(used[name] if name else groups[who])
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
        "Most -> failed:Exam",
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


def test_a_search_withholds_the_same_rules(passes):
    found = passes.rules(consequents="passed:Exam", min_confidence=0.4, max_length=2)
    assert found.rows["antecedent"].to_list() == [["Half"]]
    assert "1 rule is withheld" in found.notes[-1]
