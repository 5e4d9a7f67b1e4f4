"""The commands' figures against the same figures worked out here, from the typed files."""

import math
import random
from fractions import Fraction
from functools import partial
from itertools import combinations
from statistics import mean, stdev

import numpy as np
import pytest
from scipy import stats

import coursemine as cm
from tests import hard_courses
from tests.hard_courses import NAMES

DID = hard_courses.chosen(46)
MARKS = ["" if i % 9 == 0 else mark for i, mark in enumerate(hard_courses.spread(46, 0))]
MARKED = [i for i, mark in enumerate(MARKS) if mark != ""]
FACTS = {name: [row[j] for row in DID] for j, name in enumerate(NAMES)}
FACTS["passed:Exam"] = [None if mark == "" else int(mark >= 50) for mark in MARKS]
FACTS |= {f"!{name}": [1 - did for did in FACTS[name]] for name in NAMES}


@pytest.fixture(params=[hard_courses.table, hard_courses.downloads])
def files(request, tmp_path):
    return request.param(tmp_path, DID, MARKS)


def counts(left, right):
    known = [i for i in range(46) if all(FACTS[name][i] is not None for name in (*left, *right))]
    sides = (left, right, (*left, *right))
    return len(known), *(sum(all(FACTS[name][i] for name in side) for i in known) for side in sides)


def test_usage_and_marks(ask, files):
    usage = ask("usage", *files)
    assert usage["population"]["n"] == 46
    assert {row["activity"]: row["students"] for row in usage["rows"]} == {
        name: sum(FACTS[name]) for name in NAMES
    }
    (row,) = ask("marks", *files, "--pass-mark", "Exam=50")["rows"]
    marks = [MARKS[i] for i in MARKED]
    passed = sum(mark >= 50 for mark in marks)
    keys = ("marked", "absent", "passed", "failed", "mean", "sd", "min", "max")
    assert [row[key] for key in keys] == pytest.approx(
        [40, 6, passed, 40 - passed, mean(marks), stdev(marks), min(marks), max(marks)]
    )


@pytest.mark.parametrize("has_times", [False, True])
def test_impact(ask, tmp_path, has_times):
    """With times, only those count who were there for something else. Here that is one week."""
    make = partial(hard_courses.downloads, weeks=0) if has_times else hard_courses.table
    found = ask("impact", *make(tmp_path, DID, MARKS), "--mark", "Exam")["rows"]
    rows = {row["activity"]: row for row in found}
    marks, level = np.array([MARKS[i] for i in MARKED], dtype=float), np.sum(DID, axis=1)[MARKED]
    for name in NAMES:
        used = np.array(FACTS[name])[MARKED]
        there = (level > used) | (not has_times)
        design, free = np.column_stack([used, np.ones(40), level])[there], there.sum() - 3
        fit, (left_over,), *_rest = np.linalg.lstsq(design, marks[there])
        error = math.sqrt(left_over / free * np.linalg.inv(design.T @ design)[0, 0])
        ours, theirs = marks[used == 1].mean(), marks[used == 0].mean()
        keys = ("users", "marked", "mean", "mean_others", "difference", "adjusted_difference")
        assert [rows[name][key] for key in keys] == pytest.approx(
            [sum(FACTS[name]), used.sum(), ours, theirs, ours - theirs, fit[0]]
        )
        interval = stats.t.interval(0.95, free, fit[0], error)
        assert (rows[name]["low"], rows[name]["high"]) == pytest.approx(interval)


@pytest.mark.parametrize("support", ["0.05", "0.2", "0.3"])
def test_every_rule_and_its_measures(ask, files, support):
    items = [*NAMES, "passed:Exam"]
    sides = ["--if", ",".join(items), "--then", ",".join(items), "--pass-mark", "Exam=50"]
    found = ask("rules", *files, *sides, "--all", "--min-support", support, "--min-confidence", 0.5)
    expected = {}
    for left in (*combinations(items, 1), *combinations(items, 2)):
        for right in set(items) - set(left):
            n, x, y, xy = counts(left, [right])
            if Fraction(xy, n) >= Fraction(support) and 2 * xy >= x:
                expected[frozenset(left), right] = n, x, y, xy
    rows = {(frozenset(row["antecedent"]), *row["consequent"]): row for row in found["rows"]}
    assert rows.keys() == expected.keys()
    for rule, (n, x, y, xy) in expected.items():
        table = [[xy, x - xy], [y - xy, n - x - y + xy]]
        measures = {
            "n": n,
            "count": xy,
            "support": xy / n,
            "confidence": xy / x,
            "cosine": xy / math.sqrt(x * y),
            "lift": xy * n / (x * y),
            "added_value": xy / x - y / n,
            "correlation": (xy * n - x * y) / math.sqrt(x * y * (n - x) * (n - y)),
            "p_value": stats.fisher_exact(table, "greater").pvalue,
        }
        assert {key: rows[rule][key] for key in measures} == pytest.approx(measures)
        passes = (400 * xy**2 > 169 * x * y) + 2 * (20 * xy * n > 21 * x * y)
        assert rows[rule]["verdict"] == ["neither", "cosine_only", "lift_only", "both"][passes]


def test_a_named_rule_in_python_and_on_the_command_line(ask, files):
    rule = "Ex1, !Ex2 -> Ex3, passed:Exam"
    rows = ask("rules", *files, "--rule", rule, "--pass-mark", "Exam=50")["rows"]
    keys = ("n", "antecedent_count", "consequent_count", "count")
    assert tuple(map(rows[0].get, keys)) == counts(["Ex1", "!Ex2"], ["Ex3", "passed:Exam"])
    assert cm.read(*files, pass_marks={"Exam": 50}).rules(rule).rows.to_dicts() == rows


def test_core_group_steps(ask, files):
    rows = ask("core-group", *files, "--series", "Ex4,Ex1,Ex2,Ex3")["rows"]
    order = [row["activity"] for row in rows]
    for index, row in enumerate(rows[1:], start=1):
        for rule, earlier in (("local", [order[index - 1]]), ("global", order[:index])):
            _n, x, _y, xy = counts([order[index]], earlier)
            assert (row[f"{rule}_count"], row[f"{rule}_confidence"]) == (xy, pytest.approx(xy / x))


def test_a_nested_series_is_one_finding(ask, tmp_path):
    did = [[int(student < 30 - 2 * i) for i in range(1, 11)] for student in range(46)]
    files = hard_courses.table(tmp_path, did, [""] * 46, [f"Test{i}" for i in range(1, 11)])
    assert [row["kind"] for row in ask("findings", *files)["rows"]] == ["core_group"]


def test_one_student_left_over_hides_only_their_own_mark(ask, tmp_path):
    did = [[int(student > 0), *row] for student, row in enumerate(hard_courses.chosen(30, 3))]
    files = hard_courses.downloads(tmp_path, did, hard_courses.spread(30))
    row = ask("impact", *files)["rows"][0]
    assert row["users"] == 29
    shown = {key for key, value in row.items() if isinstance(value, float)}
    assert shown == {"mean", "sd", "min", "max"}
    (narrowed,) = ask("marks", *files, "--where", "Ex1")["rows"]
    assert narrowed["mean"] == row["mean"]


@pytest.mark.parametrize("mark", [0.7, 70.1, 1e15 / 3])
def test_equal_marks_differ_by_exactly_nothing(tmp_path, mark):
    did = hard_courses.chosen(60, 40, seed=random.Random(mark).random())
    files = hard_courses.table(tmp_path, did, [mark] * 60, [f"Ex{i}" for i in range(40)])
    rows = cm.read(*files).impact().rows
    figures = rows.select("difference", "adjusted_difference", "low", "high").to_numpy()
    assert not figures.any()


def test_what_defines_two_groups_is_no_difference_between_them(ask, files):
    rows = ask("compare", *files, "--groups", "Ex1", "!Ex1")["rows"]
    assert [row["subject"] for row in rows if row["measure"] == "used"] == NAMES[1:]
    users = [sum(row[1:]) for row in DID if row[0]]
    assert rows[0]["first"] == pytest.approx(mean(users))


def test_a_limit_keeps_all_its_digits(files):
    result = cm.read(*files).rules("Ex1 -> Exam>=66.66667")
    assert result.rows["consequent"].to_list() == [["Exam>=66.66667"]]


def test_support_is_a_share_of_the_students_for_whom_the_rule_is_known(tmp_path):
    marks = [80] * 6 + [20] * 14 + [""] * 20
    did = [[int(student < 6), 1] for student in range(40)]
    course = cm.read(*hard_courses.table(tmp_path, did, marks, NAMES[:2]), pass_marks={"Exam": 50})
    for support, expected in ((0.3, [(6, 20)]), (0.31, [])):
        found = course.rules(antecedents="passed:Exam", consequents="Ex1", min_support=support)
        assert found.rows.select("count", "n").rows() == expected


@pytest.mark.parametrize("by", ["cosine", "lift", "support"])
def test_the_best_rules_of_a_table_with_gaps_head_the_whole_list(tmp_path, by):
    did = hard_courses.chosen(46)
    for row in did[::4]:
        row[1] = ""
    course = cm.read(*hard_courses.table(tmp_path, did, MARKS))
    settings = {"by": by, "min_confidence": 0.3, "min_support": 0.15, "prune": False}
    best, every = (course.rules(top=top, **settings).rows[by] for top in (7, None))
    assert best.to_list() == every.head(7).to_list()
