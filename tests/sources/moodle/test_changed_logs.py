"""Logs as people filter, cut and clean them."""

import json
from datetime import datetime

import polars as pl
import pytest

import coursemine as cm
from coursemine.errors import InputError
from tests.course.seeing import activity, events, ids, said, students, with_role
from tests.sources.moodle.reading import assert_use_is_true, course, parts

HEADER = "Time,User full name,Affected user,Event context,Component,Event name,Description"
DESCRIPTION = pl.col("Description")


@pytest.fixture(scope="module")
def log(site):
    return pl.read_csv(site / "moodle-5.0/formal-basics/log.csv", infer_schema=False)


@pytest.fixture
def saved(tmp_path):
    def save(rows, **how):
        rows.write_csv(tmp_path / "changed.csv", **how)
        return course(tmp_path / "changed.csv")

    return save


@pytest.fixture
def typed(tmp_path):
    """A log of rows (name, context, description), oldest first."""

    def save(*rows):
        lines = [
            f'"3/04/24, 10:{minute:02}","{name}",-,"{context}",File,Viewed,"{description}"'
            for minute, (name, context, description) in enumerate(rows)
        ]
        (tmp_path / "typed.csv").write_text("\n".join([HEADER, *lines[::-1]]), encoding="utf-8")
        return course(tmp_path / "typed.csv")

    return save


def views(user, name, cmid=7, title="File: Slides"):
    said = (
        f"The user with id '{user}' viewed the 'resource' activity with course module id '{cmid}'."
    )
    return name, title, said


def gives_role(role, user):
    said = f"The user with id '2' assigned the role with id '{role}' to the user with id '{user}'."
    return "Admin User", "Course: Logic", said


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "order", ["012345678", "876543210", "630152", "013456", "03456", "036", "021345678"]
)
def test_columns_missing_or_reordered_under_foreign_headers(log, saved, truth, order, header):
    rows = log.select(pl.nth(int(place)).alias(f"Spalte {place}") for place in order)
    found, expected = saved(rows, include_header=header), truth["formal-basics"]
    assert found.name == expected["fullname"]
    assert ids(found, students(found)) == expected["students"]["user_ids"]
    assert activity(found, lms_id="8")["name"] == "Lecture notes (revised)"
    assert found.files[0].rows_read == log.height
    if "1" in order:
        assert_use_is_true(found, expected)
    else:
        assert found.aliases.filter(kind="name").is_empty()


@pytest.mark.parametrize("quote", ["", "’"])
def test_quotes_dropped_or_curled(log, saved, truth, quote):
    found = saved(log.with_columns(DESCRIPTION.str.replace_all("'", quote)))
    assert_use_is_true(found, truth["formal-basics"])


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.with_columns(DESCRIPTION.str.replace_all(r"'-?\d+'", "'XXX'")),
        lambda log: log.with_columns(
            DESCRIPTION.str.replace_all(r"user with id '\d+'", "user with id '*'")
        ),
        lambda log: log.drop("Description"),
    ],
)
def test_without_ids_people_go_by_name(log, saved, change):
    found = saved(change(log))
    assert "told apart by name" in said(found)
    assert found.name == "Formal Basics of Computer Science"
    # The two namesakes, who both did this, are one.
    assert events(found, "attempted", name="Ex7")["person"].n_unique() in (23, 24)
    assert events(found, "viewed", name="TrEx01").height == 55
    assert len(with_role(found, "staff")) >= 2


def test_a_log_filtered_to_one_activity(log, saved, truth):
    found = saved(log.filter(pl.col("Event context") == "Quiz: Ex1"))
    assert not found.has_roster
    assert "students who never came may be missing" in said(found)
    assert ids(found, with_role(found, "staff")) == [2, 3]
    assert 22 not in ids(found, found.events["person"])


def test_a_log_that_begins_in_mid_term_has_no_roster(log, saved):
    found = saved(log.head(3000))
    assert not found.has_roster
    assert ids(found, with_role(found, "former")) == [7, 79]
    assert 3 in ids(found, with_role(found, "staff"))


def test_the_student_role_is_inferred(log, saved, truth):
    other = DESCRIPTION.str.replace("role with id '5'", "role with id '14'")
    found = saved(log.with_columns(other.str.replace("role with id '3'", "role with id '5'")))
    assert ids(found, students(found)) == truth["formal-basics"]["students"]["user_ids"]


def test_the_hour_that_repeats_in_autumn_keeps_both_rows(site):
    found = course(site / "moodle-5.0/formal-basics/log.csv")
    assert found.events.filter(time=datetime(2025, 10, 26, 2, 30), action="viewed").height == 2


def test_the_day_comes_first_and_a_teachers_view_is_no_students(typed):
    edit = "The user with id '3' updated the 'resource' activity with course module id '7'."
    came = [views(user, f"Student No{user}", 8, "File: Notes") for user in (10, 11, 12)]
    found = typed(*came, ("Agnes L", "File: Slides", edit), views(3, "Agnes L"))
    assert found.events["time"].min() == datetime(2024, 4, 3, 10, 0)
    assert (len(students(found)), events(found, "viewed", name="Slides").height) == (3, 0)


def test_a_tutor_given_a_role_in_mid_term_does_not_turn_students_into_staff(typed):
    came = [views(user, f"Student No{user}") for user in range(10, 16)]
    found = typed(gives_role(4, 20), gives_role(4, 21), gives_role(5, 10), *came)
    assert ids(found, students(found)) == list(range(10, 16))


def test_logging_in_as_a_student_is_recognised_in_every_language(typed, data):
    packs = json.loads((data / "public/moodle/language_strings.json").read_text(encoding="utf-8"))
    patterns = {
        list(pack.values())[-1]["formats"]["report_log:eventloggedas"] for pack in packs.values()
    }
    borrowed = [
        pattern.replace("{$a->realusername}", "Helga B").replace("{$a->asusername}", "Ida as Voss")
        for pattern in patterns - {None}
    ]
    found = typed(views(10, "Ida as Voss"), *(views(10, name) for name in borrowed))
    assert found.events.height == 1


def test_a_persons_name_is_never_that_of_a_course_or_activity(typed):
    profile = "The user with id '10' viewed the user log report for the course with id '2'."
    found = typed(("Ida Voss", "User: Ida Voss", profile), views(10, "Ida Voss", 7, "192.0.2.1"))
    assert (found.name, found.activities["name"].item()) == (None, "file 7")


def test_a_log_that_ends_with_batches_of_marking_keeps_its_module_ids(log, saved):
    graded = log.filter(pl.col("Event name") == "User graded").head(1)
    found = saved(pl.concat([graded[[0] * 60_000], log]))
    assert set(found.activities["lms_id"]) == set(saved(log).activities["lms_id"]) != {None}


def test_a_log_without_rows_says_so(typed):
    with pytest.raises(InputError, match="no rows"):
        typed()


def test_marks_that_contradict_a_part_of_the_log_are_another_courses(log, site, tmp_path):
    log.head(4000).write_csv(tmp_path / "cut.csv")
    assert course(
        tmp_path / "cut.csv", site / "moodle-5.0/formal-basics/grades_real.xlsx"
    ).has_roster
    with pytest.raises(InputError, match="different courses"):
        cm.read(tmp_path / "cut.csv", site / "moodle-5.0/java/grades_real.xlsx")


def test_two_courses_of_one_name_in_a_sites_log(site, truth, tmp_path):
    rows = pl.read_csv(site / "moodle-5.0/site_log_by_admin.csv.gz", infer_schema=False)
    alike = pl.col("Event context").str.replace("^Course: .*", "Course: Logic")
    rows.with_columns(alike).write_csv(tmp_path / "site.csv")
    found = {one.lms_id: one for one in parts(tmp_path / "site.csv")}
    for expected in truth.values():
        one = found[str(expected["course_id"])]
        assert set(expected["students"]["user_ids"]) <= set(ids(one, students(one)))
        assert one.activities.height == len(expected["activities"])


@pytest.mark.parametrize("address", ["1", "192.", "192.0.2", "2001:db8"])
def test_a_log_cut_inside_its_last_cell_is_refused(tmp_path, address):
    viewed = "The user with id '7' viewed the 'page' activity with course module id '3'."
    row = f'"3/04/24, 10:00",Ida Voss,-,Page: Notes,Page,Viewed,{viewed},web,'
    lines = [f"{HEADER},Origin,IP address", row + "192.0.2.7", row + "2001:db8::7", row + address]
    (tmp_path / "cut.csv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(InputError, match=r"row 4.*cut short"):
        course(tmp_path / "cut.csv")


def test_a_number_sign_in_a_description_is_not_a_value(typed):
    odd = "The user with id '7' viewed page #2 of the 'book' activity with course module id '3'."
    found = typed(("Ida Voss", "Book: Notes", odd), ("Ida Voss", "Book: Notes", odd))
    assert found.activities.select("lms_id", "kind").rows() == [("3", "book")]
