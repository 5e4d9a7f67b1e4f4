import json
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import coursemine as cm
from coursemine.analyses.fuzzy import evidence
from coursemine.analyses.fuzzy.rules import Search, fuzzy_rules
from coursemine.analyses.fuzzy.students import Columns, Layout
from tests import made_up
from tests.shuffled import decisions


def rules_of(result):
    rows = result.rows.to_dicts()
    return {", ".join(row["antecedent"]) + " -> " + row["consequent"][0]: row for row in rows}


def columns_in(result):
    return set(result.labels["column"])


def effort(n=80, seed=0):
    random = np.random.default_rng(seed)
    hours = random.gamma(4, 5, n).round(1)
    return pl.DataFrame(
        {
            "School": random.choice(["north", "south"], n),
            "Hours": hours,
            "Age": random.integers(18, 30, n),
            "Exam": (30 + hours + random.normal(0, 4, n)).round(),
        }
    )


@pytest.mark.parametrize(
    ("t_norm", "joined"),
    [
        ("product", np.multiply),
        ("minimum", np.minimum),
        ("lukasiewicz", lambda a, b: (a + b - 1).clip(0)),
    ],
)
def test_graded_counts_are_sums_of_the_t_norm(read, t_norm, joined):
    rows = effort()
    labels = {"Hours": {"few": 10, "many": 30}, "Exam": {"weak": 40, "fair": 50, "strong": 60}}
    found = read(rows).fuzzy("Exam", labels=labels, t_norm=t_norm)
    many = np.clip((rows["Hours"].to_numpy() - 10) / 20, 0, 1)
    strong = np.clip((rows["Exam"].to_numpy() - 50) / 10, 0, 1)
    rule = rules_of(found)["Hours=many -> Exam=strong"]
    assert rule["count"] == pytest.approx(joined(many, strong).sum())
    assert (rule["antecedent_count"], rule["consequent_count"]) == pytest.approx(
        (many.sum(), strong.sum())
    )
    assert rule["beyond_chance"]
    assert [rule[key] is None for key in ("lift", "p_value", "verdict")] == [
        t_norm != "product"
    ] * 3


def test_a_missing_value_is_not_counted_against_a_rule(read):
    school = ["a"] * 10 + ["b"] * 10 + [None] * 3
    path = ["x"] * 6 + ["y"] * 2 + [None] * 2 + ["y"] * 10 + ["x"] * 3
    found = read({"Student": range(1001, 1024), "School": school, "Path": path}).fuzzy("Path")
    rule = rules_of(found)["School=a -> Path=x"]
    assert [rule[key] for key in ("count", "antecedent_count", "consequent_count", "n")] == [
        6,
        8,
        6,
        18,
    ]
    assert any("2 students without a value" in note for note in found.notes)


def test_having_a_value_at_all_is_no_evidence_for_the_value(read):
    school = ["a", "b"] * 30 + [None] * 60
    rows = {"Student": range(1001, 1121), "School": school, "Path": ["x"] * 54 + ["y"] * 66}
    assert read(rows).fuzzy("Path").decision is None


def test_the_order_of_rows_and_columns_changes_nothing(read):
    rows = effort(40).with_columns(Student=pl.int_range(10_001, 10_041))
    first, second = read(rows), read(rows.sample(fraction=1, shuffle=True, seed=1))
    assert_frame_equal(
        *(c.fuzzy("Exam", prune=False).rows for c in (first, second)), check_exact=True
    )
    third = read(rows.select(rows.columns[::-1]))
    assert first.fuzzy("Exam").rows["p_search"].equals(third.fuzzy("Exam").rows["p_search"])
    assert (
        first.advise("Exam", "Hours=9,Age=20").beside
        == second.advise("Exam", "Hours=9,Age=20").beside
    )


@pytest.mark.parametrize("target", ["Preparation", "Exam"])
def test_a_shuffled_target_seldom_gives_a_decision(sixty, read, target):
    course = sixty if target == "Preparation" else read(effort())
    assert decisions(course, target, 100) <= 5


def test_large_tables_are_corrected_for_the_whole_search_instead(sixty, monkeypatch):
    monkeypatch.setattr(evidence, "_MOST_MULTIPLICATIONS", 0)
    decision = sixty.fuzzy("Preparation").decision
    # Seven single conditions and three pairs have five students; there are three outcomes.
    assert decision["p_search"] == pytest.approx(decision["p_value"] * 10 * 3)


def test_rules_about_marks_need_the_smallest_group_even_with_scores(read):
    found = read(effort(30)).fuzzy("Exam", min_scores=0, explain=True)
    assert found.rows["count"].min() >= 5
    of_marks = found.levels.filter(pl.col("items").list.join("").str.contains("Exam"))
    assert of_marks["count"].min() >= 5
    assert of_marks["count"].has_nulls()
    assert read(effort(30), min_group=1).fuzzy("Exam", min_scores=0).rows["count"].min() < 2


def test_columns_can_be_chosen_left_out_and_read_as_codes(read):
    course = read(effort().with_columns(Room=pl.int_range(80) % 4 * 100 + 100))
    assert columns_in(course.fuzzy("Exam", columns="H*, age")) == {"Hours", "Age", "Exam"}
    assert columns_in(course.fuzzy("Exam", without=["Hours", "Room"])) == {"School", "Age", "Exam"}
    labels = course.fuzzy("Exam", categories="Room").labels.filter(column="Room")["label"]
    assert labels.to_list() == ["100", "200", "300", "400"]
    assert course.fuzzy("Exam>=50").decision["consequent"][0].lstrip("!") == "Exam>=50"
    assert "Exam" not in columns_in(course.fuzzy("Exam>=50"))


@pytest.mark.parametrize("name", ["Total", "Overall result"])
def test_a_total_is_not_explained_by_its_parts(read, name):
    essay = np.random.default_rng(5).integers(0, 40, 80)
    rows = effort().with_columns(Essay=essay)
    course = read(rows.with_columns((0.6 * pl.col("Exam") + pl.col("Essay")).round(2).alias(name)))
    found = course.fuzzy(name)
    assert columns_in(found) == {"School", "Hours", "Age", name}
    assert any("Exam and Essay" in note for note in found.notes)
    assert columns_in(course.fuzzy("Essay")) == {"School", "Hours", "Age", "Exam", "Essay"}


def test_only_a_report_leaves_out_rules_of_all_but_a_few_students(read):
    course = read(effort(30).with_columns(School=pl.Series(["north"] * 29 + ["south"])))

    def names_school(cohort):
        found = fuzzy_rules(
            Columns(cohort, "Exam", Layout()).students(), Search(prune=False), cohort
        )
        return any("School" in found.labels[at].text for at in found.rows["antecedent"].explode())

    assert names_school(course.cohort)
    assert not names_school(course.cohort.handed_on)
    assert course.advise("Exam", "School=north").rows["antecedent_count"][0] == 29
    assert course.advise("Exam", "School=north", for_student=True).rows.is_empty()
    assert course.where("School=north").fuzzy("Exam").population.n == 29
    with pytest.raises(cm.SettingError):
        course.where("School=south").fuzzy("Exam")


def logged(n=90):
    """Marks follow the attempts, and the exam is a quiz too."""
    random = np.random.default_rng(2)
    done = {
        ("Ex1", "attempted"): random.integers(0, 9, n),
        ("Exam", "attempted"): np.ones(n, int),
        ("Talk", "posted"): random.integers(0, 5, n),
        ("Notes", "viewed"): random.integers(0, 20, n),
    }
    events = [
        (student, name, action, made_up.MONDAY + timedelta(days=day))
        for (name, action), times in done.items()
        for student in range(n)
        for day in range(times[student])
    ]
    kinds = {"Ex1": "quiz", "Exam": "quiz", "Talk": "forum", "Notes": "file"}
    exam = 40 + 5 * done["Ex1", "attempted"] + random.normal(0, 5, n)
    course = made_up.course(
        n,
        marks={"Exam": exam, "Course total": exam + random.normal(0, 3, n)},
        activities=pl.DataFrame(
            {"activity": name, "name": name, "kind": kinds[name], "tells": [action]}
            for name, action in done
        ),
        events=made_up.frame(events, person=int, activity=str, action=str, time=pl.Datetime),
        items=pl.DataFrame(
            {
                "item": ["Exam", "Course total"],
                "kind": ["activity", "total"],
                "activity": ["Exam", None],
            }
        ).with_columns(name="item"),
    )
    return course, done["Ex1", "attempted"]


def test_a_course_offers_its_totals_without_what_earns_the_mark():
    course, attempts = logged()
    found = course.fuzzy("Exam", labels={"Quiz attempts": {"few": 0, "many": 8}}, prune=False)
    totals = {"Clicks", "Active days", "File views", "Forum posts", "Quiz attempts"}
    assert columns_in(found) == totals | {"Exam"}
    rule = rules_of(found)["Quiz attempts=many -> Exam=high"]
    assert rule["antecedent_count"] == pytest.approx(attempts.sum() / 8)
    assert rule["beyond_chance"]
    assert not any(key.startswith("Clicks") and "," in key for key in rules_of(found))
    assert columns_in(course.fuzzy("Course total")) == totals - {"Quiz attempts"} | {"Course total"}
    assert columns_in(course.fuzzy("Clicks")) == {"Clicks", "Course total"}
    assert course.fuzzy_columns()["Forum posts"] == ["low", "medium", "high"]


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("Exam", {"alpha": [0.5, 0]}, "above 0"),
        ("Exam", {"alpha": "-1"}, "above 0"),
        ("Exam", {"min_scores": "3,many"}, "not many"),
        ("Exam", {"t_norm": "maximum"}, "Choose from: product"),
        ("Exan", {}, "The nearest: Exam"),
        ("Exam", {"without": "Huors"}, "The nearest: Hours"),
        ("Year", {}, "“Year” is constant"),
        ("Exam", {"max_values": 2}, "3 values"),
        ("Exam", {"columns": "Year"}, "No other column"),
        ("Exam", {"labels": {"School": ["a", "b"]}}, "holds no numbers"),
        ("Exam", {"labels": {"Exam": ["one"]}}, "two or more"),
    ],
)
def test_bad_settings_are_named(read, target, settings, message):
    with pytest.raises(cm.SettingError, match=message):
        read(effort().with_columns(Year=pl.lit("first"))).fuzzy(target, **settings)


def test_a_constant_column_is_left_out_with_a_note(read):
    found = read(effort().with_columns(Year=pl.lit("first"))).fuzzy("Exam")
    assert any("constant" in note and "Year" in note for note in found.notes)


@pytest.mark.parametrize(
    "settings", [{"min_count": 500}, {"min_scores": 99}, {"min_confidence": 1}]
)
def test_thresholds_that_leave_nothing_say_so(read, settings):
    found = read(effort()).fuzzy("Exam", explain=True, **settings)
    assert (found.rows.height, found.decision) == (0, None)
    assert "No rule reaches the thresholds" in found.to_text()
    assert found.to_csv().startswith("antecedent,")


def test_public_tables_give_the_known_links(data):
    marks = cm.read(data / "public/tables/student-mat.csv").fuzzy("G3")
    assert {"G2=high -> G3=high", "G2=low -> G3=low", "failures=high -> G3=low"} <= rules_of(
        marks
    ).keys()
    assert sum("G1" not in key and "G2" not in key for key in rules_of(marks)) >= 4
    levels = rules_of(cm.read(data / "public/tables/xAPI-Edu-Data.csv").fuzzy("Class"))
    assert levels["StudentAbsenceDays=Above-7 -> Class=L"]["count"] == 116
    assert levels["VisITedResources=high -> Class=H"]["beyond_chance"]


def test_the_report_has_a_section_where_there_are_such_columns(sixty, read):
    def section(course):
        return next((s for s in course.document().sections if s.key == "profiles"), None)

    assert "University = U2" in section(sixty).exhibits[0].sentence
    hostile = read(effort().rename({"Hours": "<b>x</b>"}))
    charts = [exhibit.chart.svg for exhibit in section(hostile).exhibits if exhibit.chart]
    assert len(charts) == 3
    assert not any("<b>" in svg for svg in charts)
    assert section(made_up.from_matrix(np.eye(9) + np.tri(9), range(9))) is None


def test_the_usual_search_needs_no_compiled_kernel(read, tmp_path):
    read(effort())
    code = (
        "import sys, coursemine as cm; course = cm.read(sys.argv[1]); course.fuzzy('Exam');"
        "course.advise('Exam', 'Hours=3'); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "students.csv"]).returncode == 0


_ROW = st.fixed_dictionaries(
    {
        "School": st.sampled_from(["a", "b", "a, b", None]),
        "Ex1": st.sampled_from([0, 1, None]),
        "Ex2": st.sampled_from([0, 1]),
        "Hours": st.sampled_from([0, 0, 2.5, 7, 1e6, None]),
        "Exam": st.sampled_from([-3, 40, 55, 90, None]),
    }
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    st.lists(_ROW, min_size=2, max_size=25),
    st.sampled_from(["School", "Ex1", "Exam"]),
    st.sampled_from(
        [{}, {"min_scores": "1,0.5"}, {"prune": False, "min_count": 1, "max_length": 5}]
    ),
    st.sampled_from([1, 5]),
)
def test_any_small_table_gives_sound_numbers_or_a_message(read, rows, target, options, min_group):
    course = read(pl.DataFrame(rows).with_row_index("Student", 10_001), min_group=min_group)
    with suppress(cm.SettingError):
        found = course.fuzzy(target, explain=True, **options)
        assert found.to_text()
        for row in json.loads(found.to_json())["rows"]:
            assert 0 < row["count"] <= min(row["antecedent_count"], row["consequent_count"]) + 1e-9
            assert all(0 <= bits <= 1 + 1e-9 for bits in row["entropy"].values())
    with suppress(cm.SettingError):
        found = course.advise(target, "Hours=3", for_student=min_group > 1)
        assert found.to_text()
        assert json.loads(found.to_json())["advice"] in [None, *found.rows["outcome"]]
    assert course.document().sections
