import shutil

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import coursemine as cm
from coursemine.errors import InputError, SettingError
from tests.warehouse.expected import FORMAL, JAVA, contents, revisions, stored_bytes


@pytest.fixture
def formal(moodle):
    return moodle / "moodle-5.0/formal-basics"


def files_of(warehouse):
    return set(warehouse.home.rglob("*.parquet"))


@pytest.mark.parametrize(
    "names",
    [["log.csv"], ["log.csv", "grades_real.xlsx", "quiz_Ex1.csv"], ["backup_users_logs.mbz"]],
)
def test_importing_again_changes_nothing(warehouse, formal, names):
    paths = [formal / name for name in names]
    warehouse.import_files(paths)
    before = files_of(warehouse), revisions(warehouse)
    (again,) = warehouse.import_files(paths)
    assert not again.changed
    assert (files_of(warehouse), revisions(warehouse)) == before


def test_a_stored_course_answers_as_its_files_do(warehouse, downloads):
    warehouse.import_files(downloads["Java"])
    stored, read = warehouse.course("Java"), cm.read(downloads["Java"])
    for question in ("usage", "marks", "core_group"):
        assert_frame_equal(getattr(stored, question)().rows, getattr(read, question)().rows)


def test_overlapping_downloads_add_what_is_new(warehouse, moodle, formal, truth):
    warehouse.import_files(moodle / "moodle-5.0/midterm/formal-basics")
    warehouse.import_files(formal / "log.csv")
    rows = warehouse.sql(
        "SELECT count(*) FROM events WHERE activity = 'Ex1' AND action = 'viewed'"
    ).rows
    assert rows.item() == 53
    assert len(warehouse.stored()) == 1


def test_a_filtered_download_removes_nothing(warehouse, formal, table):
    warehouse.import_files(formal / "log.csv")
    before = contents(warehouse), revisions(warehouse)
    header, *lines = (formal / "log.csv").read_text(encoding="utf-8").splitlines()
    warehouse.import_files(table("ex1.csv", header, *(row for row in lines if "Quiz: Ex1" in row)))
    assert (contents(warehouse), revisions(warehouse)) == before


def test_marks_that_come_later_find_their_course_and_students(warehouse, moodle, formal, truth):
    warehouse.import_files([formal / "log.csv", moodle / "moodle-5.0/java/log.csv"])
    (imported,) = warehouse.import_files(formal / "grades_real_comma.csv")
    assert imported.course.name == FORMAL
    exam = warehouse.course(FORMAL).marks().rows.filter(item="Exam")
    assert exam["mean"].item() == pytest.approx(truth["courses"][0]["exam"]["mean_sat"], abs=1e-4)


def test_marks_need_a_course_unless_exactly_one_has_their_students(warehouse, moodle, truth, table):
    warehouse.import_files(moodle.glob("moodle-5.0/*/backup_users_logs.mbz"))
    both = truth["students_in_both_courses"]["user_ids"][:10]
    emails = [person["email"] for person in truth["people"] if person["id"] in both]
    oral = table("oral.csv", "Email,Oral", *(f"{email},{n + 2}" for n, email in enumerate(emails)))
    strangers = table("other.csv", "Email,Oral", *(f"s{n}@example.org,{n + 2}" for n in range(9)))
    for file in (oral, strangers):
        with pytest.raises(InputError, match=rf"{file.name}.*`course`"):
            warehouse.import_files(file)
    (imported,) = warehouse.import_files(oral, course="Java")
    assert imported.course.name == JAVA
    assert warehouse.course("Java").marks().rows.filter(item="Oral")["marked"].item() == 10


def test_a_teachers_own_marks_outlast_syncs(site, warehouse, truth, table):
    site.synced(warehouse)
    students = truth["courses"][1]["students"]["user_ids"][:10]
    emails = [person["email"] for person in truth["people"] if person["id"] in students]
    warehouse.import_files(
        table("oral.csv", "Email,Oral", *(f"{e},7" for e in emails)), course="Java"
    )
    site.run("UPDATE mdl_grade_grades SET finalgrade = 1")
    warehouse.sync()
    assert warehouse.sql("SELECT sum(mark) FROM marks WHERE item = 'Oral'").rows.item() == 70


def test_the_next_sync_corrects_what_an_old_download_brought(synced, moodle):
    before = contents(synced)
    synced.import_files(moodle / "moodle-5.0/midterm/formal-basics", source="uni")
    synced.sync()
    assert contents(synced) == before


def test_two_sites_never_share_a_student(warehouse, formal):
    for source in ("one", "two"):
        warehouse.import_files(formal / "log.csv", source=source)
    assert warehouse.sql("SELECT count(DISTINCT student) FROM students").rows.item() == 2 * 57
    assert warehouse.courses().rows["course"].to_list() == [f"{FORMAL} #1", f"{FORMAL} #2"]
    with pytest.raises(SettingError, match="fits several courses"):
        warehouse.course("Formal")
    assert warehouse.find(f"two:{FORMAL}") == warehouse.find(f"{FORMAL} #2") == warehouse.find(2)


def test_ids_with_other_names_need_a_source_of_their_own(warehouse, formal, downloads):
    warehouse.import_files(formal / "backup_users_logs.mbz")
    other = formal.parent / "java/log.csv"
    renamed = warehouse.home.with_name("renamed.csv")
    renamed.write_text(
        other.read_text(encoding="utf-8")
        .replace("ssi", "x")
        .replace("na ", "y ")
        .replace("en ", "z ")
        .replace("l ", "w "),
        encoding="utf-8",
    )
    with pytest.raises(InputError, match=r"renamed\.csv.*`source`"):
        warehouse.import_files(renamed)


def test_an_import_is_all_or_nothing(warehouse, formal, table, monkeypatch):
    from coursemine.warehouse.ingest.importing import Import

    store = Import._store

    def fail_on_the_second(self, placement):
        if len(self._change.catalogue.courses()) == 1:
            raise InputError("No.")
        return store(self, placement)

    monkeypatch.setattr(Import, "_store", fail_on_the_second)
    with pytest.raises(InputError):
        warehouse.import_files([formal / "log.csv", formal.parent / "java/log.csv"])
    assert (warehouse.stored(), files_of(warehouse)) == ([], set())


def test_only_replace_removes_and_the_id_stays(warehouse, table):
    first = table("a.csv", "id,Ex1,Exam", "s1,1,50", "s2,0,60", "s3,1,70", "s4,1,80")
    second = table("b.csv", "id,Ex1,Exam", "s1,1,55", "s2,0,60", "s3,1,70")
    (added,) = warehouse.import_files(first, course="Logic")
    assert warehouse.import_files(second, course="Logic")[0].course.students == 4
    (replaced,) = warehouse.import_files(second, course="Logic", replace=True)
    assert (replaced.course.id, replaced.course.students) == (added.course.id, 3)


def test_a_correction_of_one_row_adds_no_student(warehouse, table):
    warehouse.import_files(table("a.csv", "id,Ex1", "s1,1", "s2,0", "s3,1"), course="Logic")
    (imported,) = warehouse.import_files(table("b.csv", "id,Ex1", "s2,1"), course="Logic")
    assert imported.course.students == 3


def test_the_same_visits_a_day_later_are_new_events(warehouse, table):
    for day in (1, 2):
        rows = (f"s{n},Page,2025-03-0{day} 10:{n + 10}:11" for n in range(10))
        warehouse.import_files(table("log.csv", "student,activity,time", *rows), course="Logic")
    assert warehouse.stored()[0].events == 20


def test_a_given_name_stays_and_must_not_mix_two_courses(warehouse, formal):
    warehouse.import_files(formal / "log.csv", course="Theory")
    warehouse.import_files(formal / "backup_users_logs.mbz")
    assert list(revisions(warehouse)) == ["Theory"]
    with pytest.raises(SettingError, match="another course than “Theory”"):
        warehouse.import_files(formal.parent / "java/log.csv", course="Theory")


def test_a_sites_log_gives_each_course_or_the_chosen_one(warehouse, moodle):
    log = moodle / "moodle-5.0/site_log_by_admin.csv.gz"
    assert [one.course.lms_id for one in warehouse.import_files(log, course="Java")] == ["3"]
    assert len(warehouse.import_files(log)) == len(warehouse.stored()) == 3


def test_words_of_a_name_find_only_whole_words(warehouse, table):
    warehouse.import_files(table("a.csv", "id,Ex1", "s1,1", "s2,0"), course="JavaScript 1")
    assert warehouse.find("javascript").id == 1
    with pytest.raises(SettingError, match="nearest are: #1 default:JavaScript 1"):
        warehouse.find("Java")


def test_sql_knows_a_student_by_id_in_one_course_and_by_email_in_another(synced, truth, table):
    emails = [person["email"] for person in truth["people"] if person["id"] in (6, 9, 10)]
    synced.import_files(
        table("a.csv", "Email,Ex1", *(f"{e},1" for e in emails)), course="Logic", source="uni"
    )
    for name in ("A", "B"):
        synced.import_files(table("b.csv", "Ex1,Ex2", "1,0", "0,1"), course=name, source="uni")
    shared = "SELECT count(*) FROM students a JOIN students b USING (student) "
    shared += "WHERE a.course = '{}' AND b.course = '{}'"
    assert synced.sql(shared.format("Logic", JAVA)).rows.item() == 3
    assert synced.sql(shared.format("A", "B")).rows.item() == 0


def test_no_stored_byte_holds_a_name_address_or_free_text(synced, formal, truth, tmp_path):
    marks = shutil.copy(
        formal / "grades_all_feedback_with_suspended.xlsx", tmp_path / "from Wilhelmina.xlsx"
    )
    notes = tmp_path / "term"
    notes.mkdir()
    shutil.copy(formal / "log.csv", notes / "for Wilhelmina.csv")
    (notes / "Wilhelmina.pdf").write_bytes(b"%PDF")
    for source in ("uni", "files"):
        synced.import_files(
            [notes, marks, formal / "quiz_Ex1.csv", formal / "participants.csv"], source=source
        )
    synced.import_files(formal / "backup_users_logs.mbz", source="backup")
    synced.export(synced.home / "export", "csv")
    fields = ("lastname", "username", "email")
    private = {person[field] for person in truth["people"] for field in fields}
    private = {word for word in private if len(word.encode()) > 4}  # shorter ones occur by chance
    private |= {"Wilhelmina", "203.0.113.", "198.51.100.", "See me", "study together", "s3cret"}
    everything = b"\0".join(stored_bytes(synced))
    assert [word for word in private if word.encode() in everything] == []


_EVENTS = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 2), st.integers(1, 5)), min_size=6, max_size=15
)


@settings(
    max_examples=8,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(events=_EVENTS, cuts=st.tuples(st.integers(3, 6), st.integers(0, 3)))
def test_overlapping_pieces_of_a_log_equal_the_whole(tmp_path_factory, table, events, cuts):
    events = sorted({*events}, key=lambda event: event[::-1])
    lines = [
        f"s{student}@x.org,Page {page},2025-03-0{day} 10:1{day}:12" for student, page, day in events
    ]
    warehouse = cm.Warehouse(tmp_path_factory.mktemp("home"))
    for piece in (lines[: cuts[0]], lines[min(cuts[1], len(lines) - 1) :]):
        warehouse.import_files(table("log.csv", "email,activity,time", *piece), course="Logic")
    assert warehouse.sql("SELECT sum(count) FROM events").rows.item() == len(events)


@pytest.mark.parametrize("with_log", [False, True])
def test_a_table_without_a_date_corrects_a_stored_gradebook(warehouse, moodle, table, with_log):
    def exam():
        query = "SELECT count(*), count(*) FILTER (mark = 12.25) FROM marks WHERE item = 'Exam'"
        return warehouse.sql(query).rows.row(0)

    folder = moodle / "moodle-5.0/formal-basics"
    files = [folder / "grades_real.xlsx", folder / "log.csv"]
    warehouse.import_files(files[: 1 + with_log], course="Basics")
    marked, _none = exam()
    correction = table("corrected.csv", "Email,Exam", "sobrien834@students.example.edu,12.25")
    warehouse.import_files(correction, course="Basics")
    assert exam() == (marked, 1)
    assert not warehouse.import_files(correction, course="Basics")[0].changed


def test_a_table_that_gives_way_to_a_gradebook_beside_it_says_so(warehouse, moodle, table):
    correction = table("corrected.csv", "Email,Exam", "sobrien834@students.example.edu,12.25")
    files = [moodle / "moodle-5.0/formal-basics/grades_real.xlsx", correction]
    (imported,) = warehouse.import_files(files, course="Basics")
    assert any("disagree on 1 of the marks" in note for note in imported.notes)
