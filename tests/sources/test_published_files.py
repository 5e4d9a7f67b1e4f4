"""Files that teachers and vendors published, against the counts that come with them."""

import json
import re
from datetime import datetime, timedelta

import polars as pl
import pytest

from coursemine.course.combine import combine
from coursemine.course.schema import DAY_ZERO
from tests.sources.looking import kinds, marks, read, users


@pytest.fixture
def published(data):
    folder = data / "public"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))["files"]
    return lambda name: (read(folder / name), expected[name])


def people(parts):
    return len({pseudonym for part in parts for pseudonym in part.people["pseudonym"]})


def activities(parts):
    return sum(part.activities.height for part in parts)


def assert_marks(part, expected, name=lambda header: header):
    for header, figures in expected.items():
        values = marks(part)[name(header)]
        assert len(values) == figures["n"]
        assert (round(sum(values) / len(values), 4) if values else None) == figures["mean"]


def assert_period(parts, expected):
    times = pl.concat(part.events["time"] for part in parts)
    for found, time in ((times.min(), expected["first"]), (times.max(), expected["last"])):
        if time is None:
            assert found is None
        else:
            written = datetime.fromisoformat(time).replace(tzinfo=None)
            assert abs(found - written) < timedelta(milliseconds=1)


@pytest.mark.parametrize(
    "name",
    [
        "courses/uef-learning-analytics/Results.xlsx",
        "courses/uef-learning-analytics/Demographics.xlsx",
        "courses/edify-module1-F19/Result Module 1 F19.csv",
        "tables/student-mat.csv",
        "tables/xAPI-Edu-Data.csv",
        "moodle/log_en_bg_2021_results.xlsx",
        "canvas/gradebook_manual_posting.csv",
        "canvas/new-analytics-demo/user_final_score.csv",
        "blackboard/grade_center_full.csv",
        "brightspace/grades_export.csv",
    ],
)
def test_a_row_for_each_student(published, name):
    [part], expected = published(name)
    assert part.files[0].rows_used == part.people.height == expected["rows"]
    assert part.files[0].rows_read == expected["rows"] + expected.get("non_student_rows", 0)

    def bare(header):
        return re.sub(r" (\(\d+\)|\[Total Pts.*|Points Grade <.*)$", "", header)

    assert_marks(part, expected.get("marks", {}), bare)
    maxima = dict(part.items["name", "maximum"].rows())
    for header, maximum in expected.get("points_possible", {}).items():
        assert maxima[bare(header)] == maximum


def test_student_tables_in_detail(published):
    [part], expected = published("tables/student-mat.csv")
    final = marks(part)["G3"]
    assert sum(mark >= 10 for mark in final) == expected["G3_at_least_10"]
    assert final.count(0) == expected["G3_zero"]
    assert part.items.height + part.categories["column"].n_unique() == expected["columns"]
    [part], expected = published("tables/xAPI-Edu-Data.csv")
    classes = part.categories.filter(column="Class")["value"].value_counts()
    assert dict(classes.rows()) == expected["Class"]
    assert_marks(part, {"VisITedResources": expected["VisITedResources"]})


def test_events_of_a_course_from_a_workbook(published, data):
    [part], expected = published("courses/uef-learning-analytics/Events.xlsx")
    assert part.files[0].rows_used == expected["rows"]
    assert_period([part], expected)
    # The course page is no activity.
    counts = [n for name, n in expected["users_per_activity"].items() if name[:7] != "Course:"]
    assert sorted(users(part).values()) == sorted(counts)
    assert users(part)["Tentative timeline"] == 119
    [course] = combine(read(data / "public/courses/uef-learning-analytics"))
    assert course.people.height == course.marks["person"].n_unique() == expected["students"]


def test_oulad(published):
    parts, expected = published("courses/oulad-AAA/")
    assert people(parts) == expected["distinct_students_all_presentations"]
    assert {a.file.split(".")[0]: a.rows_read for a in parts[0].files} == expected["rows"]
    assert [part.name for part in parts] == list(expected["presentations"])
    for part, figures in zip(parts, expected["presentations"].values(), strict=True):
        clicks = part.events.filter(action="viewed").join(part.activities, on="activity")
        days = (clicks["time"] - DAY_ZERO).dt.total_days()
        by_type = clicks.group_by(pl.col("name").str.extract(r"\w+", 0)).agg(
            pl.col("person").n_unique()
        )
        results = dict(part.marks["label"].drop_nulls().value_counts().rows())
        found = {
            "students_enrolled": part.people.height,
            "students_with_clicks": clicks["person"].n_unique(),
            "click_rows": clicks.height,
            "total_clicks": clicks["count"].sum(),
            "distinct_student_site_day": clicks.n_unique(["person", "activity", "time"]),
            "activities_listed": sum(kind != "assignment" for kind in kinds(part).values()),
            "activities_used": clicks["activity"].n_unique(),
            "first_day": days.min(),
            "last_day": days.max(),
            # Whoever withdrew has no result.
            "final_result": results | {"Withdrawn": part.people.height - sum(results.values())},
            "students_per_activity_type": dict(by_type.rows()),
        }
        assert found == {key: figures[key] for key in found}
        outcomes = part.categories.filter(column="final_result")["value"]
        assert dict(outcomes.value_counts().rows()) == figures["final_result"]
        assert_marks(part, figures["marks"], lambda name: " ".join(name.split()[::-1]))
        passed = set(part.marks.filter("passed")["person"])
        for site, facts in figures["named_sites"].items():
            visitors = set(clicks.filter(name=f"{facts['type']} {site}")["person"])
            assert len(visitors) == facts["students"]
            assert len(visitors & passed) == facts["of_whom_pass_or_distinction"]


def test_canvas_course_activity(published):
    [part], expected = published("canvas/new-analytics-demo/student_analytics_noimages.csv")
    assert (part.files[0].rows_used, people([part])) == (expected["rows"], expected["students"])
    assert part.events.filter(action="viewed")["count"].sum() == expected["total_pageviews"]
    days = part.events["time"].dt.date().cast(pl.String)
    assert (days.min(), days.max()) == (expected["first"], expected["last"])
    # The home page and seven lists, such as Modules, are no activities.
    assert part.activities["name"].n_unique() == expected["activities"] - 8
    most = part.events.join(part.activities, on="activity").group_by("name").agg("person")
    for name, count in expected["users_per_activity"].items():
        assert most.filter(name=name)["person"][0].n_unique() == count


def test_canvas_submissions(published):
    [part], expected = published("canvas/new-analytics-demo/student_assignment_details.csv")
    assert (part.files[0].rows_used, people([part])) == (expected["rows"], expected["students"])
    assert activities([part]) == expected["activities"]
    scores = expected["marks"]["assignment_score"]
    # One student has two rows for one task, and keeps one mark of 40.
    assert part.marks.height == scores["n"] - 1
    assert round((part.marks["value"].sum() + 40) / scores["n"], 4) == scores["mean"]


def test_canvas_data_2(published):
    [part], expected = published("canvas/canvas-data-2-style/")
    assert {a.file.split(".")[0]: a.rows_read for a in part.files} == expected["rows"]
    assert (part.people["role"] == "student").sum() == expected["students"]
    assert part.attempts["activity"].n_unique() == expected["quizzes_attempted"]
    scores = part.attempts["score"]
    assert {"n": scores.count(), "mean": round(scores.mean(), 4)} == expected["score"]
    assert part.attempts["started"].min().isoformat() == expected["first"]
    assert part.attempts["started"].max().isoformat() == expected["last"]


@pytest.mark.parametrize(
    "name",
    [
        "xapi/ralph_video_statements.jsonl.gz",
        "xapi/h5p_true_false.json",
        "caliper/caliperEnvelopeEventBatch.json",
        "caliper/caliperEnvelopeEventSingle.json",
        "caliper/caliperEnvelopeEventThinned.json",
    ],
)
def test_streams(published, name):
    parts, expected = published(name)
    assert sum(part.files[0].rows_used for part in parts) == expected["rows"]
    assert (people(parts), activities(parts)) == (expected["users"], expected["activities"])
    assert sum(part.attempts.height for part in parts) == expected.get("rows_with_score", 0)
    assert_period(parts, expected)


def test_questions_count_towards_their_set(published):
    [part], expected = published("xapi/h5p_single_choice_set_nested.json")
    assert (part.files[0].rows_used, people([part])) == (expected["rows"], expected["users"])
    # Three of the four objects are questions of the fourth.
    assert activities([part]) == expected["activities"] - 3
    assert part.attempts["score", "maximum"].rows() == [(0, 3)]


def test_statements_of_moodles_plugin(published):
    parts, expected = published("xapi/moodle_logstore_xapi_statements.json")
    assert parts[0].files[0].rows_read == expected["rows"]
    assert "not readable" not in parts[0].files[0].left_out
    # One actor is the account `anonymous`, which is no person.
    assert people(parts) == expected["users"] - 1
    # The other objects are parts of these, such as attempts, or are badges, profiles and the like.
    assert activities(parts) == 25 < expected["activities"]
    assert_period(parts, expected)


@pytest.mark.parametrize(
    ("name", "outside"),
    [
        # One course has only enrolments, and one user never opens a course. Nor are the first and
        # last lines uses of a course, so the period is shorter.
        ("openedx/problem_response_tracking.log.gz", 1),
        ("openedx/tutor_prefixed_tracking.log", 0),
    ],
)
def test_open_edx(published, name, outside):
    parts, expected = published(name)
    account = parts[0].files[0]
    assert account.rows_read == expected["rows"] + expected["broken_lines"]
    assert account.left_out.get("not readable", 0) == expected["broken_lines"]
    assert (len(parts), people(parts)) == (
        expected["courses"] - outside,
        expected["users"] - outside,
    )
    assert sum(part.attempts.height for part in parts) == expected["server_problem_checks"]
    assert sum(part.attempts["activity"].n_unique() for part in parts) == expected["activities"]
