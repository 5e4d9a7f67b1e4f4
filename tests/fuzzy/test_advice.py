import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coursemine as cm
from coursemine.analyses.advise.matching import Matcher, strongest_labels
from coursemine.analyses.fuzzy.students import Columns, Layout
from coursemine.privacy.counts import withheld_outcomes


def counts(result):
    return dict(result.rows.select("outcome", "count").rows())


def mixed(n=120, seed=0):
    random = np.random.default_rng(seed)
    hours = random.gamma(4, 5, n).round(1)
    school = random.choice(["north", "south", "west", None], n).tolist()
    exam = (30 + hours + random.normal(0, 4, n)).round()
    return {"School": school, "Hours": hours, "Age": random.integers(18, 30, n), "Exam": exam}


@pytest.mark.parametrize(
    "profile",
    [
        "University=U2, Course=C2",
        ["course = c2", "University=U2"],
        {"University": "U2", "Course": "C2"},
    ],
)
def test_the_papers_student_is_advised_as_in_the_paper(sixty, profile):
    found = sixty.advise("Preparation", profile)
    assert found.rows.select("outcome", "count", "confidence").rows() == [
        *(("JO", 8, 1), ("FS", 0, 0), ("NO", 0, 0))
    ]
    assert (found.advice, found.certainty) == ("JO", "clear")
    assert found.validation["baseline"] == 23 / 60
    assert found.validation["accuracy"] > 0.5


def test_the_whole_profile_is_matched_where_enough_students_have_it(sixty):
    found = sixty.advise("Preparation", "University=U1,Course=C1")
    assert (found.rule, counts(found)["FS"]) == (["University=U1", "Course=C1"], 7)
    assert "leaves out" not in found.sentence


def test_the_least_telling_condition_is_dropped_and_named(read):
    rows = {"Track": ["a", "b"] * 30, "Town": [f"t{s // 6}" for s in range(60)]}
    found = read(rows | {"Path": ["x", "y"] * 30}).advise("Path", "Track=a,Town=t3")
    assert (found.rule, found.advice) == (["Track=a"], "x")
    assert "leaves out Town=t3" in found.sentence


def test_a_high_first_mark_does_not_hide_a_medium_second(data):
    (table,) = (data / "public/tables").rglob("student-mat.csv")
    found = cm.read(table).advise("G3", "G1=high,G2=medium")
    assert (found.advice, found.rule) == ("medium", ["G1=high", "G2=medium"])
    assert found.rows["confidence"][0] == pytest.approx(0.62, abs=0.02)
    assert "G3: medium (around 11)" in found.sentence


@pytest.mark.parametrize("profile", ["University=U4", "University=U4,Course=C3"])
def test_too_little_evidence_cannot_tell(sixty, profile):
    found = sixty.advise("Preparation", profile)
    assert (found.advice, found.certainty) == (None, "cannot_tell")
    assert "cannot tell" in found.exhibits[0].sentence


@pytest.mark.parametrize(
    "profile", ["U2,C2", "U2=1,U1=0,C2=1", "University=U2,Course=C2", "U=U2,C=C2"]
)
def test_a_table_of_zeros_and_ones_is_advised_alike(table_a1, profile):
    assert counts(cm.read(table_a1).advise("Preparation", profile)) == {"JO": 8, "FS": 0, "NO": 0}


def test_a_number_gets_the_label_that_it_has_most(read):
    course = read(mixed())
    found = course.advise("Exam", "Hours=35,5")
    assert (found.rule, found.advice) == (["Hours=high"], "high")
    assert found.rows.equals(course.advise("Exam", {"Hours": "high", "Age": None}).rows)
    assert found.rows["confidence"].sum() == pytest.approx(1)
    assert found.validation["beats_baseline"]


def test_each_student_is_advised_from_the_other_folds_alone(read):
    students = Columns(read(mixed()).cohort, "Exam", Layout()).students()
    others = np.arange(students.n) % 4 > 0
    profiles = np.array([strongest_labels(variable) for variable in students.variables])
    found = Matcher(students, 3, 5, 0).best(profiles, others)
    for profile, used, seen in zip(profiles.T, found.used, found.counts, strict=True):

        def among(columns, profile=profile):
            has = [students.variables[c].memberships[profile[c]] for c in np.flatnonzero(columns)]
            return students.target.memberships @ (np.prod(has, axis=0) * others)

        assert seen == pytest.approx(among(used))
        assert among(profile >= 0).max() < 5 or (used == (profile >= 0)).all()


def test_unrelated_columns_seldom_give_advice(read):
    random, told = np.random.default_rng(3), 0
    for _ in range(30):
        rows = {name: random.choice(["p", "q"], 100) for name in "ABCDEFGH"}
        course = read(rows | {"Path": random.choice(["x", "y"], 100)})
        told += course.advise_each("Path", pl.DataFrame(rows)).rows["outcome"].count()
    assert told <= 0.05 * 30 * 100


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("University=U9", "The nearest: University=U"),
        ("Univ=U2", "The nearest: University"),
        ("Preparation=JO", "is the target"),
        ("Course=C1,Course=C2", "one value"),
        ("Course=", "Say something"),
    ],
)
def test_bad_profiles_are_named(sixty, profile, message):
    with pytest.raises(cm.SettingError, match=message):
        sixty.advise("Preparation", profile)


def test_a_student_sees_no_small_group(sixty, read):
    for profile in ("University=U2,Course=C2", "Course=C1", "University=U3,Course=C3"):
        found = sixty.advise("Preparation", profile, for_student=True, min_count=1)
        shown, of = found.rows["count"].drop_nulls(), found.rows["antecedent_count"][0]
        assert (shown >= 5).all()
        assert of - shown.sum() >= 5
        assert (
            found.rows["confidence"].count() == found.rows["confidence_low"].count() == len(shown)
        )
    found = sixty.advise("Preparation", "University=U2,Course=C2", for_student=True)
    assert found.advice == "JO"
    assert "100%" not in found.to_text()
    nearly_all = read({"School": ["a"] * 28 + ["b"] * 2, "Path": ["x"] * 20 + ["y"] * 10})
    assert nearly_all.advise("Path", "School=a", for_student=True).rows.is_empty()


@given(st.lists(st.integers(0, 12), min_size=2, max_size=5).filter(lambda cells: sum(cells) >= 5))
def test_withheld_counts_cannot_be_found_by_subtraction(cells):
    cells = np.array(cells, float)
    hidden = np.isnan(withheld_outcomes(cells, 5))
    assert (cells[~hidden] >= 5).all()
    assert not hidden.any() or (hidden.sum() > 1 and cells[hidden].sum() >= 5)


def test_a_file_of_profiles_gets_a_row_each(run, sixty_file, tmp_path):
    lines = ["Name;University;Course", "Ida Berg;U2;C2", "Jo Ek;;C1", "Al Ng;U4;", "Bo Li;U9;C2"]
    (profiles := tmp_path / "new.csv").write_text("\n".join(lines))
    ran = run(
        "advise", sixty_file, "--target", "Preparation", "--profiles", profiles, "--format", "json"
    )
    rows = [(row["row"], row["outcome"], row["count"]) for row in json.loads(ran.stdout)["rows"]]
    assert rows == [(2, "JO", 8), (3, "FS", 15), (4, None, None), (5, "JO", 14)]
    assert "See the rows 5" in ran.stderr
    assert "Ida" not in ran.output


def test_the_commands_write_every_format(run, sixty_file, tmp_path):
    paper = ["--max-values", 4, "--min-scores", "3,1.5,0.5", "--alpha", "0.1,0.5", "--explain"]
    fuzzy = ["fuzzy", sixty_file, "--target", "Preparation", *paper]
    found = json.loads(run(*fuzzy, "--format", "json").stdout)
    assert found["decision"] == found["rows"][0]
    assert found["decision"]["entropy"] == {"0.1": 0, "0.5": 0}
    assert "L3" in run(*fuzzy).stdout
    advise = ["advise", sixty_file, "--target", "Preparation", "--given", "University=U2"]
    assert "likeliest outcome is Preparation=JO" in run(*advise, "--given", "Course=C2").stdout
    for words in (fuzzy, advise):
        for name in ("out.csv", "out.xlsx"):
            run(*words, "-o", tmp_path / name)
    assert "above 0" in run(*fuzzy, "--alpha", "0", code=2).stderr


def test_labels_are_given_on_the_command_line(run, tmp_path):
    pl.DataFrame(mixed()).write_csv(path := tmp_path / "students.csv")
    labels = ["--labels", "few,many", "--labels", "Exam=fail:40,pass:50..55,top:60"]
    found = json.loads(run("fuzzy", path, "--target", "Exam", *labels, "--format", "json").stdout)
    ends = {row["item"]: (row["full_from"], row["full_to"]) for row in found["labels"]}
    assert (ends["Exam=fail"], ends["Exam=pass"]) == ((None, 40), (50, 55))
    assert "Hours=many" in ends
