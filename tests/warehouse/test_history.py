"""History and undo, beside erasure and retention."""

import tempfile
from copy import deepcopy
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coursemine.api.warehouse import Warehouse
from coursemine.errors import SettingError
from coursemine.warehouse.storage.catalogue import UNDOABLE
from tests.warehouse.expected import stored_bytes

COURSES = {"Art": "north", "Law": "north", "Music": "south"}
STUDENTS = st.integers(0, 5)
STEPS = st.one_of(
    st.tuples(
        st.sampled_from(["add", "add", "replace"]),
        st.sampled_from(list(COURSES)),
        st.sampled_from(["Exam", "Oral"]),
        st.dictionaries(STUDENTS, st.integers(20, 23), min_size=3),
    ),
    st.tuples(st.just("undo"), st.sampled_from(list(COURSES))),
    st.tuples(st.just("forget"), STUDENTS),
)


def email(student):
    return f"s{student}@example.edu"


class Model:
    """Each course is a stack of states, and a state has the marks by student and item."""

    def __init__(self):
        self.stacks, self.erased = {}, set()

    def add(self, course, item, marks, *, replaces):
        stack = self.stacks.setdefault(course, [None])
        new = {(n, item): mark for n, mark in marks.items() if n not in self.erased}
        stack.append(new if replaces else (stack[-1] or {}) | new)
        del stack[: -UNDOABLE["import"] - 1]

    def undo(self, course):
        if len(stack := self.stacks.get(course, [])) < 2:
            return False
        stack.pop()
        if stack == [None]:
            del self.stacks[course]
        return True

    def forget(self, student):
        before = deepcopy(self.stacks)
        for state in (state for stack in self.stacks.values() for state in stack if state):
            for key in [key for key in state if key[0] == student]:
                del state[key]
        self.erased |= {student} if self.stacks != before else set()
        return self.stacks != before


def succeeds(work, *arguments, **more):
    try:
        work(*arguments, **more)
    except SettingError:
        return False
    return True


def marks_in(warehouse):
    found = {}
    for course in warehouse.stored():
        data, site = warehouse.course(course.id).data, warehouse.pseudonyms(course.source)
        student = {site.of(email(n)): n for n in range(6)}
        rows = data.marks.join(data.items, on="item").join(data.aliases, on="person")
        rows = rows.select("key", "name", "value").rows()
        found[course.name] = {(student[key], item): mark for key, item, mark in rows}
    return found


@settings(max_examples=12)
@given(st.lists(STEPS, min_size=6, max_size=14))
def test_imports_undos_and_erasures_end_as_in_a_simple_model(steps):
    with tempfile.TemporaryDirectory() as folder:
        warehouse, model = Warehouse(Path(folder, "home")), Model()
        for number, (kind, target, *more) in enumerate(steps):
            if kind == "undo":
                assert succeeds(warehouse.undo, target) == model.undo(target)
            elif kind == "forget":
                assert succeeds(warehouse.forget, student=email(target)) == model.forget(target)
            else:
                item, marks = more
                lines = [f"Email,{item}", *(f"{email(n)},{mark}" for n, mark in marks.items())]
                (file := Path(folder, f"{number}.csv")).write_text("\n".join(lines))
                placing = {"course": target, "source": COURSES[target]}
                warehouse.import_files(file, **placing, replace=kind == "replace", yes=True)
                model.add(target, item, marks, replaces=kind == "replace")
            assert marks_in(warehouse) == {name: own[-1] for name, own in model.stacks.items()}
        assert warehouse.check().ok
        stored = b"".join(stored_bytes(warehouse)) if model.erased else b""
        for student in model.erased:
            for source in ("north", "south"):
                assert warehouse.pseudonyms(source).of(email(student)).encode() not in stored


def test_history_says_what_each_import_changed(warehouse, table, ask, run):
    warehouse.import_files(table("a.csv", "id,Exam", "s1,5", "s2,6", "s3,7"), course="Art")
    first = warehouse.find("Art")
    later = table("marks.csv", "id,Exam,Oral", "s1,5,8", "s2,9,8", "s3,7,", "s4,2,")
    for _again in range(2):
        warehouse.import_files(later, course="Art")
    newest, oldest = ask("history", "--course", "Art")["rows"]
    assert (newest["from"], oldest["students_added"]) == ("marks.csv", 3)
    assert newest["changes"] == (
        "students added: 1; marks added: 3; marks replaced: 1; new graded items: Oral"
    )
    assert "marks replaced: 1" in run("history").output
    with pytest.raises(SettingError, match="meantime"):
        warehouse.undo("Art", step=1)
    undone = warehouse.undo("Art").course
    assert (undone.tables, undone.facts) == (first.tables, first.facts)
    assert undone.revision != first.revision
    assert "gone" in run("undo", "--course", "Art").output
    assert not list(warehouse.home.glob("warehouse/courses/*/*"))


def test_a_sync_is_taken_back_and_comes_again_whole(warehouse, new_site):
    site = new_site("mariadb", "moodle-5.0/midterm")
    early = site.synced(warehouse).find("Java")
    site.load("moodle-5.0")
    warehouse.sync()
    late = warehouse.find("Java")
    assert [step.kind for step in warehouse.steps("Java")] == ["sync", "sync"]
    assert warehouse.steps("Java")[0].changes.events_added == late.events - early.events > 0
    assert warehouse.undo("Java").course.tables == early.tables
    warehouse.sync()
    assert warehouse.find("Java").events >= late.events - 20  # Moodle has purged some since
    assert warehouse.find("Java").students == late.students


def test_an_erased_course_is_listed_and_can_be_let_back_in(synced):
    java = synced.find("Java")
    synced.forget(course=java.id)
    synced.sync()
    (out,) = synced.kept_out()
    assert (out.lms_id, out.code) == (java.lms_id, "JAVA-WS25")
    synced.let_in(out.source, out.lms_id)
    synced.sync()
    assert (synced.find("Java").events, synced.kept_out()) == (java.events, [])


def test_an_earlier_state_does_not_outlast_the_retention_period(warehouse, table):
    def log(days, students):
        time = datetime.now() - timedelta(days=days)
        rows = (f"s{n},Page,{time:%Y-%m-%d %H:%M}" for n in students)
        return table(f"{days}.csv", "student,activity,time", *rows)

    warehouse.import_files(log(800, range(5)), course="Art")
    warehouse.import_files(log(3, range(5, 9)), course="Art", replace=True)
    key = warehouse.pseudonyms().of("s1").encode()
    assert any(key in content for content in stored_bytes(warehouse))
    assert warehouse.set_retention("1y") == []
    assert not any(key in content for content in stored_bytes(warehouse))


@pytest.mark.parametrize("first", [["log.csv"], ["grades_real_comma.csv", "log.csv"]])
def test_an_erased_student_stays_erased_in_a_new_source(warehouse, moodle, final_site, first):
    folder, address = moodle / "moodle-5.0/java", "oalbrecht7333@students.example.edu"
    (stored,) = warehouse.import_files([folder / "log.csv", folder / "grades_real_comma.csv"])
    warehouse.forget(student=address)
    warehouse.import_files([folder / name for name in first], source="other")
    final_site.synced(warehouse, source="site")
    assert warehouse.find("site:JAVA-WS25").students == stored.course.students - 1
    everything = b"".join(stored_bytes(warehouse))
    for source in ("other", "site"):
        for identity in (address, "Omar Albrecht"):
            assert warehouse.pseudonyms(source).of(identity).encode() not in everything


def test_replace_mends_a_course_whose_earlier_state_is_damaged(warehouse, table):
    warehouse.import_files(table("a.csv", "id,Exam", "s1,5", "s2,6"), course="Art")
    next(warehouse.home.glob("warehouse/courses/1/marks-*")).write_bytes(b"damaged")
    warehouse.import_files(table("b.csv", "id,Exam", "s1,7", "s2,8"), course="Art", replace=True)
    assert warehouse.check().ok
