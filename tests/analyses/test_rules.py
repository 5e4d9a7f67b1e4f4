from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coursemine import LimitError, SettingError
from coursemine.analyses.rules.search import Search, closest_pairs, search_rules
from tests.made_up import course, frame, from_matrix, only


def pair(n, x, y, xy):
    return course(n, {"X": range(x), "Y": range(x - xy, x - xy + y)})


def with_unknown_cells(rows):
    cells = [
        (i, name, cell)
        for i, row in enumerate(rows)
        for name, cell in zip("ABCD", row, strict=True)
    ]
    used = {name: [i for i, other, cell in cells if other == name and cell] for name in "ABCD"}
    gaps = [(i, name) for i, name, cell in cells if cell is None]
    return course(len(rows), used, gaps=frame(gaps, person=int, activity=str))


def sides(result):
    return [(tuple(a), tuple(b)) for a, b in result.rows.select("antecedent", "consequent").rows()]


def test_the_sentence_speaks_in_counts():
    rule = only(course(46, {"Ex3": range(23), "Ex2": range(9, 32)}).rules("Ex3 -> Ex2"))
    assert rule["sentence"].startswith(
        "14 of the 23 students who attempted Ex3 also attempted Ex2 (61%, against 50% of all 46)"
    )
    assert rule["confidence"] == rule["cosine"] == pytest.approx(14 / 23)
    assert rule["lift"] == pytest.approx(1.217, abs=5e-4)
    assert rule["added_value"] == pytest.approx(14 / 23 - 0.5)


@pytest.mark.parametrize(
    ("counts", "verdict", "keep", "words"),
    [
        ((40, 20, 20, 18), "both", True, None),
        ((20, 19, 19, 18), "cosine_only", True, "no more common"),
        ((81, 10, 25, 6), "lift_only", False, "too few to build on"),
        ((81, 10, 25, 5), "lift_only", False, "too few to say"),
        ((81, 10, 25, 10), "lift_only", False, "too few to build on"),
        ((81, 11, 25, 9), "lift_only", True, None),
        ((300, 30, 100, 25), "lift_only", True, None),
        ((300, 29, 100, 15), "lift_only", False, "too few to build on"),
        ((100, 50, 50, 20), "neither", False, None),
        ((100, 20, 20, 13), "lift_only", True, "borderline"),  # cosine is exactly 0.65
        ((21, 20, 20, 20), "cosine_only", True, "borderline"),  # lift is exactly 1.05
    ],
)
def test_cosine_first_then_lift(counts, verdict, keep, words):
    rule = only(pair(*counts).rules("X -> Y"))
    assert (rule["verdict"], rule["keep"]) == (verdict, keep)
    assert words in rule["sentence"] if words else rule["sentence"].endswith(").")


def test_thresholds_are_inclusive():
    assert (("X",), ("Y",)) in sides(pair(46, 15, 30, 12).rules(min_confidence=0.8))
    assert pair(100, 7, 7, 7).itemsets(min_support=0.07).rows.height == 3


def test_coming_back_counts_once():
    assert only(course(5, {"X": [0, 0, 0, 1], "Y": [0]}).rules("X -> Y"))["antecedent_count"] == 2


def test_idle_students_double_lift_and_leave_cosine():
    before, after = (only(pair(n, 15, 15, 10).rules("X -> Y")) for n in (20, 40))
    assert after["cosine"] == before["cosine"]
    assert after["lift"] == pytest.approx(2 * before["lift"])


def test_an_absent_student_neither_passed_nor_failed():
    exam = [60] * 6 + [0, 49.5, None, None] + [20] * 10
    made = course(20, {"X": range(10)}, {"Exam": exam}).with_pass_marks({"Exam": 50})
    named = only(made.rules("X -> passed:Exam"))
    assert (named["count"], named["antecedent_count"], named["n"]) == (6, 8, 18)
    assert "2 without a mark" in named["sentence"]
    assert (
        only(made.rules(antecedents="X", consequents="passed:Exam", min_confidence=0.75)) == named
    )
    assert only(made.rules("X -> !passed:Exam"))["count"] == 2


def test_passing_needs_a_pass_mark():
    with pytest.raises(SettingError, match="with_pass_marks"):
        course(5, {"X": [0]}, {"Exam": [1] * 5}).rules("X -> passed:Exam")


def test_a_rare_rule_is_evaluated_by_name():
    made = course(46, {"Ex1": range(20), "Ex2": range(10), "Ex3": [0, 1, 30]})
    rule = only(made.rules("Ex3 -> Ex1, Ex2"))
    assert (rule["count"], rule["antecedent_count"], rule["consequent_count"]) == (2, 3, 10)


def test_sides_may_share_items():
    made = course(20, {"Ex1": range(12), "Ex2": range(10)}, {"Exam": [70] * 20})
    found = made.with_pass_marks({"Exam": 50}).rules(
        antecedents="Ex1, Ex2", consequents="Ex2, passed:Exam", prune=False
    )
    assert (("Ex1",), ("Ex2",)) in sides(found)
    assert (("Ex2",), ("passed:Exam",)) in sides(found)
    assert not any(set(left) & set(right) for left, right in sides(found))


def test_a_derived_item_never_meets_its_own_parts():
    made = course(20, {"Ex1": range(8), "Ex2": range(4, 12), "Book": range(12)})
    found = made.rules(antecedents="Ex1, Book", consequents="any(Ex*)")
    assert sides(found) == [(("Book",), ("any(Ex*)",))]


def test_an_empty_list_names_the_threshold_and_the_way_out():
    made = pair(40, 10, 10, 7)
    assert "min_confidence=0.7 " in made.rules().notes[0]
    assert made.rules(min_confidence=0.7).rows.height == 2
    assert "min_count=7 " in made.rules(min_count=8).notes[0]
    with pytest.raises(SettingError, match="is a count"):
        made.rules(min_support=10)


def test_an_endless_search_is_refused():
    with pytest.raises(LimitError, match="limit"):
        from_matrix(np.ones((2, 60))).itemsets(min_count=2)


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 1, None])] * 4), min_size=1, max_size=12))
def test_the_search_equals_brute_force_with_unknown_cells(rows):
    names = "ABCD"
    cells = {name: [row[j] for row in rows] for j, name in enumerate(names)}
    made = with_unknown_cells(rows)
    expected = set()
    for right in names:
        others = [name for name in names if name != right]
        for left in (*combinations(others, 1), *combinations(others, 2)):
            table = zip(*(cells[name] for name in (*left, right)), strict=True)
            known = [row for row in table if None not in row]
            x, y = sum(all(row[:-1]) for row in known), sum(row[-1] for row in known)
            if (xy := sum(map(all, known))) and 2 * xy >= x:
                expected.add((left, right, len(known), x, y, xy))
    found = made.rules(min_count=1, min_confidence=0.5, prune=False).rows
    columns = ("antecedent", "consequent", "n", "antecedent_count", "consequent_count", "count")
    assert {(tuple(a), b[0], *n) for a, b, *n in found.select(columns).rows()} == expected


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 1, None])] * 4), min_size=1, max_size=12))
def test_the_reports_pairs_are_those_of_the_search(rows):
    made = with_unknown_cells(rows).counting(min_group=1)
    searched = search_rules(made.cohort, Search(min_confidence=0.5, max_length=2, prune=False)).rows
    pairs = closest_pairs(made.cohort).rows.select(searched.columns)
    assert sorted(pairs.rows()) == sorted(searched.rows())


@pytest.mark.parametrize("top", [None, 1])
def test_by_p_value_the_lowest_comes_first(top):
    used = {"A": range(20), "B": range(19), "C": range(5, 40)}
    made = course(41, used, {"Exam": [*range(40), None]}).with_pass_marks({"Exam": 10})
    found = made.rules(consequents="B, passed:Exam", min_confidence=0.1, by="p_value", top=top)
    assert found.rows["p_value"].is_sorted()
    assert found.rows["antecedent", "consequent"].row(0) == (["A"], ["B"])
