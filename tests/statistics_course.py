"""Checks of a course against Moodle's own statistics of “Introduction to Statistics”."""

import json
from collections import Counter

import pytest


def truth_in(folder):
    return json.loads((folder / "truth.json").read_text(encoding="utf-8"))


def assert_figures(result, quiz, *, drawn):
    """Every slot's figures, and with `drawn` those of the questions that random slots drew."""
    rows = result.rows.filter(quiz=quiz["name"])
    keys = ("attempts", "facility", "discrimination_index")

    def figures(found):
        return found.select("attempts", "facility", "discrimination").rows()

    def true(questions):
        return [pytest.approx(tuple(one[key] for key in keys), abs=2e-6) for one in questions]

    assert figures(rows.drop_nulls("number")) == true(quiz["slots"])
    pool = sorted(quiz["drawn_questions"] * drawn, key=lambda one: [one[key] for key in keys])
    assert sorted(figures(rows.filter(drawn="question"))) == true(pool)
    assert result.quizzes.filter(quiz=quiz["name"])["alpha"].item() == pytest.approx(
        quiz["alpha"], abs=2e-6
    )


def assert_options(result, quiz, *, named):
    """Each fixed question's options, and with `named` those of the drawn ones too."""
    for question in [*quiz["slots"], *quiz["drawn_questions"] * named]:
        if "chosen" not in question:
            continue
        place = (
            {"number": question["slot"]} if "slot" in question else {"question": question["name"]}
        )
        options = result.options.filter(quiz=quiz["name"], **place)
        counts, true = dict(options.select("option", "count").rows()), question["chosen"]
        if question["type"] == "shortanswer":
            # What fewer than five students typed is kept only as a count.
            rare = {text for text in true if text not in counts}
            assert all(true[text] < 5 for text in rare)
            true = Counter(
                {t: true[t] for t in true.keys() - rare} | {None: sum(map(true.get, rare))}
            )
            assert counts == dict(+true)
        else:
            assert counts == true
            assert set(options.filter("right")["option"]) == set(question["key"])
        blank = result.rows.filter(quiz=quiz["name"], **place)["blank"].item()
        assert blank == question["no_response"]


def assert_forum(course, forum):
    result = course.forums()
    (row,) = result.rows.to_dicts()
    assert row["forum"] == forum["name"]
    assert (row["threads"], row["posts"]) == (forum["threads"], forum["posts"])
    assert row["student_posts"] == forum["posts_by_students"]
    assert row["posters"] == forum["students_who_posted"]
    assert row["unanswered"] == forum["threads_without_reply"]
    assert row["unanswered"] + row["only_starter"] == forum["threads_without_reply_from_another"]
    assert (row["viewers"], row["readers"]) == (51, 30)
    edges = result.replies
    assert edges.height == forum["reply_edges"]
    assert edges["weight"].sum() == forum["replies"] - forum["replies_to_oneself"]
    pairs = {frozenset(pair) for pair in edges.select("source", "target").rows()}
    assert len(pairs) == forum["reply_edges_undirected"]
    among = edges.filter(source_role="student", target_role="student")
    assert among.height == forum["reply_edges_between_students"]


def assert_deadlines_and_sections(course, truth):
    rows = {row["activity"]: row for row in course.deadlines().rows.to_dicts()}
    report, project = truth["assignments"]
    own, team = rows[report["name"]], rows[project["name"]]
    assert own["on_time"] == report["on_time_after_extensions"]
    assert own["late"] == report["late_after_extensions"]
    assert (own["after_due"], own["extended"]) == (report["late"], report["extensions"])
    assert own["missing"] == 60 - report["submitted"]
    assert (team["on_time"], team["late"]) == (project["members_on_time"], project["members_late"])
    assert team["missing"] == 60 - project["members_covered"]
    assert own["due"].isoformat() == "2026-11-01T23:59:00"
    made_up = {0: "General", 6: "Section 6"}
    assert dict(course.data.activities.select("name", "section").rows()) == {
        activity["name"]: section["name"] or made_up[section["number"]]
        for section in truth["sections"]
        for activity in section["activities"]
        if activity["type"] != "qbank"
    }


def assert_everything(course, truth):
    result = course.questions()
    for quiz in truth["quizzes"]:
        assert_figures(result, quiz, drawn=True)
        assert_options(result, quiz, named=True)
    assert_forum(course, *truth["forums"])
    assert_deadlines_and_sections(course, truth)
