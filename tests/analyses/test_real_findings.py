"""Analyses of real and reported courses, where they once said something false or circular."""

import re
from datetime import date

import pytest

import coursemine as cm
from tests.made_up import by, only


@pytest.fixture(scope="module")
def java():
    return cm.example("Java")


@pytest.mark.parametrize(
    "folder",
    [
        "public/courses/tartu",
        "public/courses/lorraine",
        "public/courses/sofia",
        "cases/letter-grade-as-finding",
        "cases/answers-as-use",
    ],
)
def test_no_finding_is_true_by_construction(data, folder):
    rows = cm.read(data / folder).findings().rows
    named = " ".join(rows["items"].explode().drop_nulls())
    assert not re.search(r"passed|grade|absent|Cal G|Total|exam|Q\d|курсови", named)
    assert all(rows["action"])
    assert ("keeping_up" in rows["kind"]) == folder.startswith("public")


def test_lectures_attended_go_with_the_exam(data):
    row = only(cm.read(data / "cases/number-columns").findings())
    assert (row["kind"], row["items"]) == ("number", ["Lectures attended"])
    assert "correlation 0.97" in row["sentence"]


def test_an_unknown_cell_is_left_out_only_of_the_counts_that_need_it(data):
    made = cm.read(data / "cases/unknown-cells")
    steps = by(made.core_group(), "activity")
    assert steps["Ex1"]["students"] == 26
    assert (
        steps["Ex2"]["local_confidence"] == only(made.rules("Ex2 -> Ex1"))["confidence"] == 26 / 30
    )
    assert (steps["Ex4"]["students"], steps["Ex4"]["left"]) == (6, 0)


def test_two_runs_are_cut_alike(data):
    now, earlier = (
        cm.read(data / "public/courses/oulad-AAA", course=f"AAA {run}")
        for run in ("2014J", "2013J")
    )
    found = now.period(0, 60).compare(earlier)
    assert found.rows.equals(now.period(0, 60).compare(earlier.period(0, 60)).rows)
    files = by(found, "subject")["file"]
    assert (round(files["first"], 2), round(files["second"], 2)) == (0.76, 0.73)


def test_runs_with_dates_are_cut_to_the_same_weeks_of_their_terms():
    now, earlier = cm.example("Formal Basics"), cm.example("Formal Basics 2007")
    found = now.period(until="2009-10-25").compare(earlier)
    assert found.settings["second"].endswith("until 21 Oct 2007)")


def test_nobody_who_came_back_after_the_period_has_stopped(java):
    november = java.period("2009-11-01", "2009-11-30")
    for found in (november.drop_off(), november.analyse("drop-off", not_seen_since="2009-12-24")):
        fared = dict(found.fared["who", "students"].rows())
        assert (fared["stopped"], fared.get("paused", 0)) == (1, 0)


def test_who_was_never_seen_again_did_not_keep_coming(data):
    made = cm.read(data / "moodle/moodle-5.0/java/log.csv")
    found = made.drop_off()
    silent = found.rows.filter(found.rows["week"] <= date(2025, 12, 5))
    assert silent["stopped"].sum() + silent["paused"].sum() == 19
    chosen = made.analyse("drop-off", not_seen_since="2025-12-06")
    assert chosen.fared["who", "students"].rows()[:2] == [("stayed", 45), ("stopped", 19)]


def test_the_weeks_are_shown_however_few_left(java):
    exhibit = java.drop_off().exhibits[0]
    assert exhibit.chart
    assert exhibit.table.rows["stopped"].sum() == 3


def test_an_upload_for_each_group_is_not_missed_by_the_rest(data):
    uef, lorraine = (
        cm.read(data / "public/courses" / n) for n in ("uef-learning-analytics", "lorraine")
    )
    assert not {"Upload the group presentation", "Final Project"} & set(
        uef.core_group().rows["activity"]
    )
    assert lorraine.core_group().series["name"].to_list() == ["Fiche TD#1 … Fiche TD#7"]
    named = uef.core_group("SNA assignment,Literature review,Upload the group presentation")
    assert "nearly everyone" not in named.to_text()

    for rows, key in (
        (uef.rules().rows, "consequent_count"),
        (uef.itemsets(max_length=2).rows, "count"),
    ):
        assert rows[key][0] < 124


def test_a_small_sure_rule_is_kept_and_not_called_chance(java):
    rule = only(java.rules("Ex7 -> passed:Exam"))
    assert (rule["count"], rule["antecedent_count"], rule["keep"]) == (16, 16, True)
    assert "chance" not in rule["sentence"]


def test_marks_that_did_not_join_are_the_headline(data):
    made = cm.read(data / "public/courses/edify-module1-F19")
    assert made.document().headline == made.findings().headline
    assert made.findings().headline.startswith("The marks could not be tied to the students: 24 of")
