"""Files of another course or run stop an import, and ordinary later downloads do not."""

import csv
import random
import shutil

import pytest

import coursemine as cm
from coursemine.errors import ContradictionError
from tests.warehouse.expected import stored_bytes

JAVA = ["log.csv", "grades_real_comma.csv"]
MATH = "cases/same-cohort/MATH-WS25 Grades-20260302_0910-comma_separated.csv"


@pytest.fixture(scope="module")
def java(moodle):
    return moodle / "moodle-5.0/java"


@pytest.fixture(scope="module")
def with_java(java, tmp_path_factory):
    kept = cm.Warehouse(tmp_path_factory.mktemp("java") / "home")
    kept.import_files([java / name for name in JAVA])
    return kept


@pytest.fixture
def stored(with_java, warehouse):
    shutil.copytree(with_java.home, warehouse.home)
    return warehouse


def exam(course):
    return round(course.marks().rows.filter(item="Exam")["mean"].item(), 1)


@pytest.mark.parametrize("course", [[], ["--course", "Java"]])
@pytest.mark.parametrize("file", [MATH, "moodle/moodle-5.0/formal-basics/grades_real_comma.csv"])
def test_another_courses_gradebook_stops_the_import(stored, data, run, tmp_path, file, course):
    before = stored.stored()
    for path in (data / file, shutil.copy(data / file, tmp_path / "marks.csv")):
        told = run("import", path, *course, code=2).output
        assert "another course" in told
        assert "--yes" in told
    assert stored.stored() == before


@pytest.mark.parametrize("file", [MATH, "moodle/moodle-5.0/formal-basics/grades_real_comma.csv"])
@pytest.mark.parametrize("own", [JAVA, JAVA[:1]])
def test_it_also_stops_in_one_command_and_in_memory(warehouse, java, data, file, own):
    files = [*(java / name for name in own), data / file]
    for course in (None, "Java"):
        with pytest.raises(ContradictionError, match="different courses"):
            warehouse.import_files(files, course=course)
    with pytest.raises(ContradictionError):
        cm.read(*files)
    assert warehouse.stored() == []


def test_yes_stores_it_anyway_and_undo_takes_it_back(stored, data, run):
    assert "marks replaced" in run("import", data / MATH, "--yes").stderr
    assert exam(stored.course("Java")) == 75.7
    run("undo", "--course", "Java")
    assert exam(stored.course("Java")) == 35.9


def test_a_new_name_makes_it_a_course_of_its_own(stored, data):
    stored.import_files(data / MATH, course="Maths")
    assert [exam(stored.course(name)) for name in ("Java", "Maths")] == [35.9, 75.7]


def test_every_other_download_of_the_course_goes_through(warehouse, moodle, java):
    earlier = sorted((moodle / "moodle-5.0/midterm/java").glob("*.csv*"))
    warehouse.import_files(earlier)
    later = [*JAVA, "participants.csv", "grades_percentage_comma.csv", "quiz_Ex3.csv"]
    for path in [*(java / name for name in later), java / "grades_real.ods", *earlier]:
        warehouse.import_files(path, course="Java")
    assert exam(warehouse.course("Java")) == 35.9


def test_a_few_corrected_marks_go_through_and_all_new_ones_do_not(stored, java, table):
    with (java / JAVA[1]).open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["Exam (Real)"] != "-"]
    marks = [(row["Email address"], float(row["Exam (Real)"])) for row in rows]

    def sheet(changed):
        lines = (f"{email},{mark + 7 * (n < changed)}" for n, (email, mark) in enumerate(marks))
        return table("exam.csv", "Email,Exam", *lines)

    stored.import_files(sheet(6))
    with pytest.raises(ContradictionError, match="other marks"):
        stored.import_files(sheet(len(marks)))


def test_two_runs_under_one_id_stay_two_courses(warehouse, data, java):
    last_year, now = data / "cases/next-term", [java / name for name in JAVA]
    warehouse.import_files(last_year, course="Java 2024")
    with pytest.raises(ContradictionError, match="another run"):
        warehouse.import_files(now)
    warehouse.import_files(now, course="Java 2025")
    for files, name in (
        (last_year, "Java 2024"),
        (now, "Java 2025"),
        (java / "log.xlsx", "Java 2025"),
    ):
        assert [one.course.name for one in warehouse.import_files(files)] == [name]
    assert [exam(warehouse.course(one.id)) for one in warehouse.stored()] == [18.0, 35.9]


def test_a_gradebook_and_then_its_site_are_one_course(warehouse, java, final_site):
    warehouse.import_files(java / JAVA[1], course="My marks")
    final_site.synced(warehouse)
    assert len(warehouse.stored()) == 3
    own = warehouse.find("My marks")
    assert (own.synced, exam(warehouse.course(own.id))) == (True, 35.9)


def hours(course):
    return course.timeline().hours


def test_a_backup_leaves_the_downloads_times_as_they_are(stored, java):
    backup = java / "backup_users_logs.mbz"
    before = stored.find("Java")
    expected = hours(cm.read(backup, java / JAVA[0], timezone="Europe/Berlin"))
    (imported,) = stored.import_files(backup)
    assert not any("UTC" in note or "were moved" in note for note in imported.notes)
    assert imported.course.first_event.replace(second=0) == before.first_event.replace(second=0)
    assert hours(stored.course("Java")).equals(expected)
    assert hours(cm.read(backup, java / JAVA[0])).equals(expected)


def test_the_first_downloads_clock_holds_for_one_of_another_zone(warehouse, moodle):
    folder = moodle / "moodle-5.0/formal-basics"
    files = [folder / name for name in ("backup_users_logs.mbz", "log.csv")]
    for file in (*files, folder / "log_teacher_in_new_york.csv.gz"):
        warehouse.import_files(file)
    assert hours(warehouse.course(1)).equals(hours(cm.read(*files, timezone="Europe/Berlin")))


def test_no_remark_and_no_name_is_stored_or_printed(warehouse, data, run):
    for file in sorted((data / "cases/remarks").iterdir()):
        warehouse.import_files(file, course=file.stem)
        said = run("itemsets", file, "--min-count", "1", "--format", "csv").output
        assert not any(word in said for word in ("Albrecht", "Castell", "copied"))
    stored = b"".join(stored_bytes(warehouse))
    assert not any(word in stored for word in (b"Albrecht", b"Castell", b"copied"))
    values = warehouse.sql("SELECT DISTINCT value FROM categories WHERE category = 'Status'")
    assert set(values.rows["value"]) == {"ok", "late", "(other)"}


def test_a_group_that_is_named_after_a_student_keeps_its_members(warehouse, table):
    names = [f"Ida {letter}oss" for letter in "BCDFGHJKLM"]
    rows = (f"{name},{40 + n},{names[n // 5 * 5]}'s team" for n, name in enumerate(names))
    warehouse.import_files(table("a.csv", "Name,Exam,Group", *rows), course="Art")
    assert (
        warehouse.sql("SELECT count(*) FROM groups GROUP BY group_name").rows.rows() == [(5,)] * 2
    )
    assert not any(b"Boss" in content for content in stored_bytes(warehouse))


def test_a_value_needs_five_students_to_be_stored(warehouse, table):
    values = ["A"] * 5 + ["B"] * 11 + ["ill"] * 4
    random.Random(1).shuffle(values)
    rows = (f"s{n},{40 + n},{value}" for n, value in enumerate(values))
    warehouse.import_files(table("a.csv", "id,Exam,Track", *rows), course="Art")
    counts = warehouse.sql("SELECT value, count(*) FROM categories GROUP BY ALL").rows.rows()
    assert dict(counts) == {"A": 5, "B": 11, "(other)": 4}


@pytest.mark.parametrize("source", "abcd")
def test_of_two_tables_without_a_date_the_later_import_counts(warehouse, table, source):
    for name, first in (("a.csv", 40), ("b.csv", 46)):
        rows = [f"s0,{first}", *(f"s{n},{40 + n}" for n in range(1, 6))]
        (last,) = warehouse.import_files(table(name, "id,Exam", *rows), course="Art", source=source)
    assert (last.changes.marks_replaced, last.notes, exam(warehouse.course(1))) == (1, (), 43.5)


def test_a_gradebook_takes_back_what_an_edited_copy_of_it_changed(stored, java, tmp_path):
    text = (java / JAVA[1]).read_text("utf-8-sig")
    (edited := tmp_path / "edited.csv").write_text(text.replace(",37.50,", ",87.50,"), "utf-8")
    stored.import_files(edited)
    assert exam(stored.course("Java")) > 36
    stored.import_files(java / JAVA[1])
    assert exam(stored.course("Java")) == 35.9


def test_a_sync_leaves_last_years_downloads_under_the_same_id_alone(warehouse, data, final_site):
    (old,) = warehouse.import_files(data / "cases/next-term", course="Java 2024", source="uni")
    final_site.synced(warehouse, source="uni").sync()
    assert warehouse.find("Java 2024") == old.course
    assert exam(warehouse.course("JAVA-WS25")) == 35.9


def test_a_quizs_results_are_told_as_attempts(stored, java):
    (imported,) = stored.import_files(java / "quiz_Ex1.csv")
    assert str(imported.changes) == f"attempts added: {stored.course(1).data.attempts.height}"
