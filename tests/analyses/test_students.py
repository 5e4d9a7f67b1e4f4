import json
import math

import numpy as np
import polars as pl
import pytest

import coursemine as cm
from tests import classes, made_up
from tests.classes import at, by_person, events, keeping_up, with_days, without


@pytest.fixture(scope="module")
def small():
    """Ida comes twice on the first day and once in week 4. The others come every week."""
    ida = [(0, "Notes", "viewed", at(0, hour)) for hour in (10, 10.25, 10.75, 12)]
    ida += [(0, "Lab", "submitted", at(0, 12.1)), (0, None, "viewed", at(27))]
    others = [(p, "Notes", "viewed", at(7 * week)) for p in (1, 2, 3) for week in range(4)]
    labs = [(person, "Lab", "submitted", at(7, 11)) for person in (1, 2)]
    return classes.course(events(ida + others + labs), 5, {"Exam": [1, 2, 3, None, 5]})


def test_the_columns_by_hand(small):
    rows = by_person(small, small.students())
    assert {key: rows[0][key] for key in list(rows[0])[1:]} == {
        "clicks": 6,
        "active_days": 2,
        "active_weeks": 2,
        "first_seen": at(0),
        "last_seen": at(27),
        "posts": None,
        "sessions": 3,
        "minutes": 51,
        "regularity": pytest.approx(math.log(2) / math.log(4)),
        "cramming": 0.5,
        "kept_up": 1,
        "missed": 0,
        "late": None,
        "missed_work": [],
        "kind": "no clear kinds",
        "Exam": 1,
    }
    keys = ("regularity", "cramming", "kept_up", "missed_work", "Exam")
    assert [rows[3][key] for key in keys] == [1, 0, 0, ["Lab"], None]
    assert [rows[4][key] for key in ("clicks", "last_seen", "regularity")] == [0, None, None]
    assert by_person(small, small.students(gap="15m"))[0]["sessions"] == 4


def test_weeks_sessions_and_steps_add_up_to_the_students_row(small):
    weeks, totals = small.students(by_week=True).rows, ["clicks", "active_days", "sessions"]
    assert weeks.height == 5 * 4
    summed = weeks.group_by("student", maintain_order=True).agg(pl.sum(*totals))
    assert summed.equals(small.students().rows["student", *totals])
    ida = small.data.people["pseudonym"][0]
    sessions = small.students(sessions=True).rows.filter(student=ida)
    assert sessions["session", "minutes", "events"].rows() == [(1, 45, 3), (2, 6, 2), (3, 0, 1)]
    assert "assignment" in small.students(steps=True).to_text()
    steps = small.students(steps=True).rows.filter(student=ida).drop("student", "time")
    assert steps.rows() == [
        (1, 1, None, "file", 3),
        (2, 1, None, "file", 1),
        (2, 2, "file", "assignment", 1),
        (3, 1, None, "course", 1),
    ]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"gap": "soon"}, "such as 30m"),
        ({"gap": 0}, "such as 30m"),
        ({"by_week": True, "steps": True}, "only one"),
    ],
)
def test_a_mistake_is_explained(small, settings, reason):
    with pytest.raises(cm.SettingError, match=reason):
        small.students(**settings)


def test_what_the_files_cannot_tell_is_null():
    course = made_up.course(10, {"A": range(6)})
    rows = course.students().rows
    assert rows["clicks", "active_days", "sessions", "cramming"].count().row(0) == (0, 0, 0, 0)
    assert rows["kept_up"].sum() == 6
    with pytest.raises(cm.SettingError, match="cannot tell “Sessions”"):
        course.where("Sessions>1")


def test_deadlines_give_late_work_and_the_days_of_cramming():
    rows = without(keeping_up().filter(~pl.col("activity").is_in(["Lab 1"]).fill_null(False)), [0])
    own = [(0, "Notes 1", "viewed", at(day)) for day in (0, 1, 16)] + [
        (0, "Lab 3", "submitted", at(30))
    ]
    course = classes.course(pl.concat([rows, events(own)]), due={"Lab 3": at(20, 23)})
    row = by_person(course, course.students())[0]
    assert (row["late"], row["missed"], row["cramming"]) == (1, 4, 0.25)


@pytest.mark.parametrize(
    ("item", "count"),
    [
        ("Sessions>=4", 3),
        ("active_days<3", 2),
        ("Missed=1", 2),
        ("!Kept up>=50%", 2),
        ("Active days=low", 2),
        ("Last seen<2025-11-02", 3),
        ("Kind=no clear kinds", 5),
    ],
)
def test_every_column_is_an_item(small, item, count):
    assert small.where(item).population.n == count


def test_columns_work_in_rules_impact_comparisons_and_fuzzy_rules():
    rows = without(keeping_up(), range(10), since=14)
    course = classes.course(rows, marks={"Exam": [30] * 10 + [*range(60, 90)]})
    assert made_up.only(course.rules("Missed>=2 -> Exam<50"))["count"] == 10
    assert made_up.only(course.impact(items="Regularity>0.8"))["mean"] == 74.5
    assert course.where("Sessions=low").compare(course.where("Sessions=high")).rows.height
    assert "Kept up=low" in course.fuzzy("Exam", columns="Kept up").rows["antecedent"].explode()


def test_the_books_session_count_reproduces(data):
    course = cm.read(data / "public/courses/uef-learning-analytics/Events.xlsx")
    sessions = course.students(sessions=True, gap="15m").rows
    assert sessions.filter(pl.col("events") >= 2).height == 9383
    rows = course.students(gap="15m").rows
    assert (rows["sessions"].sum(), rows["posts"].sum()) == (sessions.height, 2337)


def test_names_come_from_the_files_or_a_roster_and_are_never_stored(run, ask, tmp_path):
    log, roster = tmp_path / "log.csv", tmp_path / "roster.csv"
    lines = [f"00{n},Notes,2025-10-0{day} 10:00:00" for n in (7, 8, 9) for day in (6, 7)]
    log.write_text("\n".join(["student,activity,time", *lines]))
    roster.write_text("id,name\n007,=Zoë Åberg\n008,Ida Lind\n", encoding="utf-8")

    def names(*words):
        return {row["name"] for row in ask(*words)["rows"]}

    assert "name" not in ask("students", log)["rows"][0]
    assert names("attention", log, "--names") == {"007", "008", "009"}
    run("import", log, "--course", "Logic")
    stored = ("students", "--course", "Logic")
    assert names(*stored, "--roster", roster) == {"=Zoë Åberg", "Ida Lind", None}
    assert "'=Zoë Åberg" in run(*stored, "--roster", roster, "--format", "csv").stdout
    assert "--roster" in run(*stored, "--names", code=2).stderr
    assert "being read" in run(*stored, "--roster", roster, "-o", roster, code=2).stderr
    assert "Ida" not in json.dumps(ask(*stored))


def kinds_of(days, marks=None):
    return classes.course(with_days(days), len(days), marks).habits()


@pytest.mark.parametrize("spread", [0, 0.8])
@pytest.mark.parametrize("n", [40, 200])
def test_random_students_form_no_kinds(n, spread):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        keenness = 1 - np.exp(-rng.lognormal(-1, spread, (n, 1)))
        result = kinds_of(rng.binomial(7, keenness, (n, 12)))
        assert result.kinds.is_empty()
    assert "no clear kinds" in result.exhibits[1].sentence


def test_planted_kinds_are_found_and_named_with_their_curves_and_results():
    week = np.arange(12)
    curves = [np.full(12, 0.45), np.where(week < 5, 0.45, 0.01), np.where(week > 8, 0.8, 0.03)]
    days = np.random.default_rng(1).binomial(7, np.repeat(curves, [50, 30, 20], axis=0))
    result = kinds_of(days, {"Exam": np.repeat([80, 20, 50], [50, 30, 20])})
    found = {
        kind: (students, mean)
        for kind, students, mean in result.kinds["kind", "students", "mean"].rows()
    }
    assert found == {"steady": (50, 80), "fading": (30, 20), "crammers": (20, 50)}
    assert result.curves.filter(kind="crammers")["active_days"].arg_max() > 8


@pytest.mark.parametrize("effect", [0, 12])
def test_regularity_is_a_finding_only_beyond_the_amount_of_work(effect):
    rng = np.random.default_rng(2)
    is_regular, amount = rng.random(160) < 0.5, rng.integers(8, 30, 160)
    weights = np.where(is_regular[:, None], 1, np.r_[np.full(8, 0.25), np.full(4, 2.5)]) / 12
    days = rng.multinomial(amount, weights).clip(0, 7)
    exam = 30 + days.sum(axis=1) + effect * is_regular + rng.normal(0, 6, 160)
    course = classes.course(with_days(days), 160, {"Exam": exam})
    row = made_up.by(course.habits(), "habit")["regularity"]
    # Few active days tell a habit only roughly, so the halves hold some of the other kind.
    assert effect / 2 - 3 < row["adjusted_difference"] < effect + 3
    assert ("habit" in course.findings().rows["kind"]) == bool(effect)


def test_the_report_has_habits_and_no_row_of_a_student(tmp_path):
    course = classes.course(without(keeping_up(), range(5), since=14), marks={"Exam": range(40)})
    page = course.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Do habits go with the result?" in page
    assert not [key for key in course.data.people["pseudonym"] if key[:8] in page]


def test_a_few_extensions_do_not_make_the_deadlines_weekly():
    due = {"Lab 2": at(13), "Lab 5": at(34)}
    own = [(person, "Lab 2", at(13 + 7 * person)) for person in (1, 2, 4)]
    extensions = pl.DataFrame(own, ["person", "activity", "due"], orient="row")
    plain, extended = (
        by_person(course, course.students())[0]["cramming"]
        for course in (
            classes.course(keeping_up(), due=due),
            classes.course(keeping_up(), due=due, extensions=extensions),
        )
    )
    assert plain == extended > 0.25


def test_a_group_with_a_date_of_its_own_is_shown_that_date():
    own = [(person, "Lab 2", at(20)) for person in range(10)]
    extensions = pl.DataFrame(own, ["person", "activity", "due"], orient="row")
    course = classes.course(
        keeping_up(), due={"Lab 2": at(13)}, extensions=extensions, groups={"A": range(10)}
    )
    assert course.deadlines().rows["due"].to_list() == [at(13)]
    assert course.where("group:A").deadlines().rows["due"].to_list() == [at(20)]
