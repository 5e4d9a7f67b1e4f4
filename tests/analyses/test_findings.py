import numpy as np
import pytest

from coursemine import defaults
from coursemine.analyses.analysis import RISK
from tests.made_up import course, frame, from_matrix
from tests.simulations import SCENARIOS, rate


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
