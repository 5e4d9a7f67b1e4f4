"""What Moodle itself wrote, against the record of what each invented person did."""

import json
import random
from collections import Counter
from datetime import datetime
from itertools import product

import polars as pl
import pytest

import coursemine as cm
from coursemine.course import schema
from coursemine.course.combine import combine
from coursemine.errors import InputError
from tests.course import seeing
from tests.course.seeing import KEY, activity, ids, marks, said, students, with_role
from tests.sources.moodle.reading import assert_use_is_true, course, parts

FORMAL = "moodle-5.0/formal-basics"
LOGS = [
    *(f"{FORMAL}/log.{ending}" for ending in ("csv", "json.gz", "ods", "xlsx")),
    *(f"{FORMAL}/lang-{language}/log.csv.gz" for language in ("de", "es", "fr", "pt_br")),
    *(f"moodle-3.9/formal-basics/lang-{language}/log.csv.gz" for language in ("de", "es", "fr")),
    *(f"moodle-3.9/formal-basics/log.{ending}" for ending in ("csv.gz", "json.gz", "xlsx")),
    f"{FORMAL}/log_teacher_in_new_york.csv.gz",
    "moodle-4.3/formal-basics/log.json.gz",
    "moodle-4.3/java/log.csv.gz",
    "moodle-3.9/java/log.csv.gz",
    "moodle-5.0/java/log.csv",
    "moodle-5.0/staff-development/log.csv",
]
KINDS = {"resource": "file", "url": "link", "assign": "assignment"}


def first_twin(site):
    """The pair for `same_person` that tells the two namesakes apart."""
    people = json.loads((site / "truth.json").read_text(encoding="utf-8"))["people"]
    return [(KEY.of("60"), KEY.of(person["email"])) for person in people if person["id"] == 60]


def downloads(folder):
    wanted = ("log", "grades", "quiz", "completion", "participants")
    return sorted(path for path in folder.rglob("*.*") if path.name.startswith(wanted))


def assert_results_are_true(found, expected):
    counted = list(students(found, inactive=True) | with_role(found, "stand_in"))
    for true in expected["activities"]:
        if true["type"] == "quiz" and true["state"] != "deleted":
            quiz = activity(found, name=true["name"])["activity"]
            attempts = found.attempts.filter(pl.col("person").is_in(counted), activity=quiz)
            states = attempts["state"].cast(pl.String).replace("open", "inprogress")
            passed = attempts.filter(pl.col("score") >= true["grade_to_pass"], number=1)
            assert Counter(states) == true["attempts_by_state"]
            assert passed.height == true["passed_first_try"]["n"]
            assert found.items.filter(activity=quiz)["maximum"].item() == true["max_grade"]
    exam = marks(found, "Exam")["value"]
    assert sorted(exam) == sorted(expected["exam"]["marks"].values())


@pytest.mark.parametrize("path", LOGS)
def test_a_log_alone_gives_students_and_their_use(site, truth, path):
    found, expected = course(site / path), truth[path.split("/")[1]]
    assert (found.name, found.lms_id) == (expected["fullname"], str(expected["course_id"]))
    assert found.has_roster
    assert ids(found, students(found)) == expected["students"]["user_ids"]
    assert ids(found, with_role(found, "former")) == expected["former_students"]["user_ids"]
    assert_use_is_true(found, expected)
    assert found.activities.height == len(expected["activities"])
    for true in expected["activities"]:
        row = activity(found, lms_id=str(true["cmid"]))
        assert row["kind"] == KINDS.get(true["type"], true["type"])
        assert (row["state"] == "deleted") == (true["state"] == "deleted")
        assert row["name"] == true["name"] or true["state"] == "deleted"
        assert not {"completed", "first_try"} & set(row["tells"])
    (account,) = found.files
    assert account.rows_read == account.rows_used + sum(account.left_out.values())


@pytest.mark.parametrize("path", LOGS[1:8])
def test_every_language_and_format_gives_the_same_course(site, path):
    ours, theirs = course(site / path), course(site / LOGS[0])
    # Each download is itself logged, and the later ones hold the earlier visits.
    in_term = pl.col("time") < datetime(2026, 3, 1)
    assert ours.events.filter(in_term).rows() == theirs.events.filter(in_term).rows()
    assert ours.aliases.equals(theirs.aliases)


def test_a_sites_log_is_split_into_its_courses(site, truth):
    found = {c.lms_id: c for c in combine(parts(site / "moodle-5.0/site_log_by_admin.csv.gz"))}
    assert len(found) == 3
    for expected in truth.values():
        one = found[str(expected["course_id"])]
        assert one.name == expected["fullname"]
        assert ids(one, students(one)) == expected["students"]["user_ids"]
        assert one.activities.height == len(expected["activities"])
        assert_use_is_true(one, expected)


def test_guests_visitors_and_a_teacher_who_switched_role_are_no_students(site):
    java = course(site / "moodle-5.0/java/log.csv")
    assert ids(java, with_role(java, "guest")) == [1]
    assert ids(java, with_role(java, "visitor")) == [80]
    assert ids(java, with_role(java, "staff")) == [2, 4, 5, 75]
    assert java.files[0].left_out["done while logged in as someone else"] > 0


@pytest.mark.parametrize(
    ("release", "folder"), [*product(["3.9", "4.3"], ["formal-basics", "java"]), ("5.0", "java")]
)
def test_a_whole_folder_at_once(site, truth, release, folder):
    found, expected = course(*downloads(site / f"moodle-{release}" / folder)), truth[folder]
    assert ids(found, students(found, inactive=True)) == expected["students"]["user_ids"]
    inactive = students(found, inactive=True) - students(found)
    assert ids(found, inactive) == expected["students_with_inactive_enrolment"]["user_ids"]
    assert found.activities.height == len(expected["activities"])
    assert found.items.height == course(site / f"moodle-5.0/{folder}/grades_real.xlsx").items.height
    assert_use_is_true(found, expected)
    assert_results_are_true(found, expected)
    assert not with_role(found, "unmatched")


@pytest.mark.parametrize("seed", range(4))
def test_files_may_come_in_any_order_and_weeks_apart(site, truth, seed):
    folder, expected = site / "moodle-4.3/formal-basics", truth["formal-basics"]
    paths = downloads(folder) + downloads(site / "moodle-5.0/midterm/formal-basics")
    random.Random(seed).shuffle(paths)
    stored = []
    for path in paths:
        stored = combine([*stored, *parts(path)])
    (found,) = stored
    assert ids(found, students(found, inactive=True)) == expected["students"]["user_ids"]
    assert len(students(found)) == 56
    assert found.activities.height == len(expected["activities"])
    assert_use_is_true(found, expected)
    assert_results_are_true(found, expected)
    seeing.assert_same(course(*paths), course(*sorted(paths)))


@pytest.mark.parametrize("language", ["", "lang-de", "lang-es", "lang-fr", "lang-pt_br"])
def test_every_gradebook_names_its_items_alike(site, truth, language):
    for path in (site / FORMAL / language).glob("grades_[ar]*"):
        found = course(site / FORMAL / "log.csv", path)
        names = [*(f"Ex{n}" for n in range(1, 8)), "Homework 1", "Exam", "Lab participation"]
        assert found.items["name"].to_list()[:-1] == names, path
        assert found.items["kind"].to_list() == [*["activity"] * 8, "manual", "manual", "total"]
        assert found.items["activity"].count() == 8
        assert (len(students(found)), len(students(found, inactive=True))) == (56, 57)
        mean = truth["formal-basics"]["exam"]["mean_sat"]
        assert marks(found, "Exam")["value"].mean() == pytest.approx(mean, abs=1e-4)
        assert "Not yet" in marks(found, "Lab participation")["label"]
        assert ("limited to a group" in said(found)) == ("suspended" not in path.name)


def test_points_win_over_percentages_and_those_over_letters(site):
    real, percent, letter = (
        site / FORMAL / f"grades_{shown}_comma.csv" for shown in ("real", "percentage", "letter")
    )
    points = sorted(marks(course(real), "Ex1")["value"])
    assert sorted(marks(course(real, percent, letter), "Ex1")["value"]) == points
    assert sorted(marks(course(percent, letter), "Ex1")["value"]) == [10 * p for p in points]
    assert marks(course(letter), "Ex1")["label"].count() == len(points)
    with_quiz = course(percent, site / FORMAL / "quiz_Ex1.csv")
    assert sorted(marks(with_quiz, "Ex1")["value"]) == points


@pytest.mark.parametrize("language", ["", "lang-de", "lang-es", "lang-fr", "lang-pt_br"])
def test_quiz_results_in_every_language(site, language):
    found = course(site / FORMAL / language / "quiz_Ex3.csv")
    assert found.attempts.equals(course(site / FORMAL / "quiz_Ex3.csv").attempts)
    assert Counter(found.attempts["state"]) == {"finished": 28, "abandoned": 7}
    assert (found.activities["name"].item(), found.marks.height) == ("Ex3", 26)
    assert "best attempt" in said(found)


def test_an_override_in_the_gradebook_beats_the_best_attempt(site):
    java = site / "moodle-5.0/java"
    found = course(java / "log.csv", java / "quiz_Ex2.csv", java / "grades_real.xlsx")
    assert marks(found, "Ex2").filter(person=seeing.person(found, 20))["value"].item() == 8
    assert "best attempt" not in said(found)


@pytest.mark.parametrize("name", ["completion_excel.csv", "lang-fr/completion_utf8.csv"])
def test_completion_times_tell_two_activities_of_one_name_apart(site, name):
    found = course(site / FORMAL / "log.csv", site / FORMAL / name)
    assert found.activities.height == 22
    assert found.events.filter(action="completed").height == 480
    for cmid in ("7", "10", "11"):
        done, viewed = (seeing.events(found, a, lms_id=cmid) for a in ("completed", "viewed"))
        assert set(viewed["person"]) >= set(done["person"]) != set()


@pytest.mark.parametrize("language", ["", "lang-de", "lang-es", "lang-fr", "lang-pt_br"])
def test_participants_give_groups_but_no_roles(site, truth, language):
    paths = (site / FORMAL / "log.csv", site / FORMAL / language / "participants.csv")
    found = course(*paths, same_person=first_twin(site))
    assert len(students(found)) == 57
    for group, expected in truth["formal-basics"]["groups"].items():
        assert ids(found, found.groups.filter(group=group)["person"]) == expected["user_ids"]


def test_namesakes_are_counted_and_reported_and_can_be_told_apart_later(site):
    found = course(site / FORMAL / "log.csv", site / FORMAL / "grades_real.xlsx")
    twins = found.people.drop_nulls("twins")
    assert Counter(twins["role"]) == {"student": 2, "stand_in": 2}
    assert ids(found, twins["person"]) == [60, 62]
    assert "grades_real.xlsx: " in said(found)
    (mapped,) = combine([found], first_twin(site))
    exam = dict(marks(mapped, "Exam").select("person", "value").rows())
    assert [exam[seeing.person(mapped, user)] for user in (60, 62)] == [73.5, 76.5]
    assert "share a name" not in said(mapped)


@pytest.mark.parametrize(
    "other", [LOGS[14], LOGS[11], "moodle-5.0/midterm/formal-basics/log.csv.gz"]
)
def test_overlapping_logs_add_nothing_twice(site, other):
    alone, both = course(site / LOGS[0]), course(site / LOGS[0], site / other)

    def views(found):
        rows = found.events.filter(action="viewed").join(found.people, on="person")
        return sorted(rows.select("time", "pseudonym").rows())

    assert views(both) == views(alone)
    assert ("another time zone" in said(both)) == ("new_york" in other)
    assert activity(both, lms_id="8")["name"] == "Lecture notes (revised)"


def test_two_courses_at_once_each_get_their_own_files(site, truth):
    found = combine(part for path in downloads(site / "moodle-4.3") for part in parts(path))
    assert len(found) == 2
    for one, folder in zip(found, ["formal-basics", "java"], strict=True):
        assert_results_are_true(one, truth[folder])


@pytest.mark.parametrize("ours", ["log.csv", "grades_real.xlsx"])
def test_the_gradebook_of_another_course_is_refused(site, ours):
    with pytest.raises(InputError, match="different courses"):
        cm.read(site / FORMAL / ours, site / "moodle-5.0/java/grades_real.ods")


def test_backups_in_utc_join_downloads_from_two_time_zones(site, truth):
    found, expected = course(site / FORMAL), truth["formal-basics"]
    assert (len(students(found)), len(with_role(found, "unmatched"))) == (56, 0)
    assert found.activities.height == len(expected["activities"])
    assert_use_is_true(found, expected)
    assert_results_are_true(found, expected)


def test_no_name_email_or_address_is_kept(site):
    found = course(*downloads(site / "moodle-4.3/java"))
    kept = said(found) + "".join(str(getattr(found, name).rows()) for name in schema.TABLES)
    for secret in ("Kowalczyk", "Müller", "students.example", "203.0.113", "198.51.100"):
        assert secret not in kept
