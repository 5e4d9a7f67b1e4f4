"""Unrelated classes are numbered from 1, so an erasure by such a number stays in its course."""

import polars as pl
import pytest

import coursemine as cm
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import ContradictionError, SettingError
from coursemine.warehouse.erasure.erasing import _all_records
from coursemine.warehouse.erasure.forgotten import local
from tests.warehouse.expected import FORMAL


@pytest.fixture
def add(warehouse, table):
    """Store a class of eight, whose students are labelled by a pattern."""

    def store(course, label="{n}", header="Student"):
        rows = (f"{label.format(n=n, letter='abcdefghi'[n])},{40 + n}" for n in range(1, 9))
        warehouse.import_files(table("marks.csv", f"{header},Exam", *rows), course=course)

    return store


def students(warehouse):
    return {course.name: course.students for course in warehouse.stored()}


@pytest.mark.parametrize("header", ["Student", "Student ID", "User id"])
@pytest.mark.parametrize("label", ["{n}", "00{n}"])
def test_a_number_is_erased_in_one_course_only_now_and_later(warehouse, add, label, header):
    for course in ("History", "Biology"):
        add(course, label, header)
    with pytest.raises(SettingError, match=r"fits 2 people.*History.*Biology.*which course"):
        warehouse.forget(student=3)
    assert students(warehouse) == {"History": 8, "Biology": 8}
    assert [course.name for course in warehouse.forget(student=3, course="History")] == ["History"]
    for course in ("History", "Biology", "Art"):
        add(course, label, header)
    assert students(warehouse) == {"History": 7, "Biology": 8, "Art": 8}


@pytest.mark.parametrize("label", ["s{n}", "Student 0{n}", "Kursist-{n}"])
def test_a_running_code_is_erased_in_one_course_only(warehouse, add, table, label):
    for course in ("History", "Biology"):
        add(course, label)
    with pytest.raises(SettingError, match="fits 2 people"):
        warehouse.forget(student=label.format(n=3))
    warehouse.forget(student=label.format(n=3), course="History")
    for course in ("History", "Art"):
        add(course, label)
    late = table("late.csv", "Student,Oral", f"{label.format(n=3)},7")
    warehouse.import_files(late, course="History")
    assert students(warehouse) == {"History": 7, "Biology": 8, "Art": 8}


def test_the_command_erases_the_student_and_not_the_course(warehouse, add, run):
    add("History")
    add("Biology")
    assert "--course" in run("forget", "--student", 3, "--home", warehouse.home, code=2).output
    run("forget", "--student", 3, "--course", "Biology", "--home", warehouse.home)
    assert students(warehouse) == {"History": 8, "Biology": 7}


@pytest.mark.parametrize("label", ["{n}", "s{n}"])
def test_a_name_does_not_take_the_same_number_of_another_class_along(warehouse, add, label):
    add("History", label + ",Ida Hist{letter}", "Student,Full name")
    add("Biology", label)
    warehouse.forget(student="Ida Histd")
    add("History", label)
    assert students(warehouse) == {"History": 7, "Biology": 8}


@pytest.mark.parametrize(("label", "who"), [("2024{n}", "20243"), ("Ida X{letter}", "Ida Xd")])
def test_a_long_number_or_a_name_holds_in_every_course(warehouse, add, label, who):
    add("History", label)
    add("Biology", label)
    warehouse.forget(student=who, course="History")
    add("Art", label)
    assert students(warehouse) == {"History": 7, "Biology": 7, "Art": 7}


def test_a_moodle_id_is_a_label_only_in_that_students_courses(warehouse, add, moodle, table):
    folder = moodle / "moodle-5.0/formal-basics"
    warehouse.import_files([folder / "log.csv", folder / "grades_real.xlsx"])
    add("History")
    warehouse.forget(student="sobrien834@students.example.edu")  # whose id is 6
    expected = students(warehouse)
    add("Art")
    warehouse.import_files(table("late.csv", "Student,Oral", "6,7"), course=FORMAL)
    assert students(warehouse) == expected | {"History": 8, "Art": 8}
    assert warehouse.sql("FROM marks WHERE item = 'Oral'").rows.is_empty()


def test_a_number_of_one_kind_is_not_the_same_number_of_another():
    key = (site := Pseudonyms()).of("7")
    aliases = pl.DataFrame(
        {"course_id": 1, "person": [0, 1, 2], "kind": ["id", "number", "label"], "key": key}
    )
    assert set(_all_records({("id", key)}, local(aliases, [site]))[1]) == {0, 2}


def test_unrelated_classes_are_never_joined_or_merged(warehouse, data):
    folder = data / "cases/bare-ids"
    warehouse.import_files(folder / "biology_class_b.csv", course="Biology class B")
    warehouse.import_files(folder / "biology.csv", course="Biology")
    for file in ("history.csv", "survey.csv"):
        assert len(warehouse.steps(warehouse.import_files(folder / file)[0].course.id)) == 1
        with pytest.raises(ContradictionError, match="other marks"):
            warehouse.import_files(folder / file, course="Biology")
    for join in (cm.read, lambda *files: warehouse.import_files(files, course="Both")):
        with pytest.raises(ContradictionError, match="small numbers"):
            join(folder / "biology.csv", folder / "history.csv")
    counts = warehouse.sql("SELECT count(*), count(DISTINCT student) FROM students").rows.row(0)
    assert counts == (sum(students(warehouse).values()),) * 2
    assert len(students(warehouse)) == 4


@pytest.mark.parametrize("header", ["Student", "ID number"])
def test_a_number_says_nothing_of_another_course(warehouse, add, header):
    add("History", header=header)
    add("Art", header=header)
    assert warehouse.course("Art").where("enrolled:History").population.n == 0
    warehouse.forget(student=3, course="Art")
    assert students(warehouse) == {"History": 8, "Art": 7}
    warehouse.forget(
        student=warehouse.sql("FROM students", courses="Art").rows["student"][0], course="Art"
    )
    assert students(warehouse) == {"History": 8, "Art": 6}


def test_one_file_numbers_the_students_of_all_its_courses_alike(warehouse, table):
    rows = (
        f"{n},{course},Page,2025-03-0{n} 10:00" for course in ("Art", "Law") for n in range(1, 7)
    )
    warehouse.import_files(table("log.csv", "student,course,activity,time", *rows))
    assert warehouse.sql("SELECT count(DISTINCT student) FROM students").rows.item() == 6


def test_logs_that_name_students_by_numbers_share_nobody_with_any_site(warehouse, data, moodle):
    for name in ("sofia", "tartu"):
        warehouse.import_files(data / "public/courses" / name, course=name, source="own")
    (java,) = warehouse.import_files(moodle / "moodle-5.0/java/log.csv")
    assert java.course.source == "default"
    counts = warehouse.sql("SELECT count(*), count(DISTINCT student) FROM students").rows.row(0)
    assert counts[0] == counts[1]
    assert [one.name for one in warehouse.forget(student=3, course="sofia")] == ["sofia"]


def test_a_number_in_a_value_names_no_student(warehouse, data, table):
    rows = (f"{n},Team {n % 3 + 1},Year {n % 2 + 1}" for n in range(1, 91))
    files = [
        data / "public/courses/sofia/events.csv.gz",
        table("a.csv", "student,Group,Year", *rows),
    ]
    warehouse.import_files(files, course="Sofia")
    for course in (warehouse.course("Sofia"), cm.read(*files)):
        assert course.where("group:Team 3").population.n == 30
        assert course.where("Year=Year 1").population.n == 45
