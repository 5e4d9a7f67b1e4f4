"""An upload is stored from what was made of it for the confirmation, unless that is outdated."""

import pytest
from polars.testing import assert_frame_equal

from coursemine import Warehouse
from coursemine.api import upload as uploading
from coursemine.course import schema


@pytest.fixture
def upload(tmp_path):
    rows = [f"person{n}@example.edu,{n}" for n in range(12)]
    (tmp_path / "Ida Ek.csv").write_text("\n".join(["email,Quiz", *rows]))
    (tmp_path / "exam.csv").write_text("\n".join(["email,Exam", *rows]))
    (tmp_path / "Ida Ek's own.csv").write_text("Name,Essay\nBo Li,3\nCy Wu,4\n")
    files = sorted(tmp_path.glob("*.csv"))
    return uploading.Upload(
        home=tmp_path / "home", files=files, source="default", scratch=tmp_path / ".read"
    )


def test_the_files_are_joined_once(downloads, tmp_path, monkeypatch):
    files, home = sorted(downloads["Java"].iterdir()), tmp_path / "home"
    upload = uploading.Upload(home=home, files=files, source="default", scratch=tmp_path / ".read")
    upload.look()
    with monkeypatch.context() as patch:
        patch.setattr(uploading, "joined", None)
        first = upload.store()
    second = uploading.Upload(home=home, files=files, source="default").store()
    one, other = (Warehouse(home).course(course.id).data for course in (first, second))
    for table in schema.TABLES:
        assert_frame_equal(getattr(one, table), getattr(other, table))


def test_the_confirmation_names_files_as_they_are_called(upload):
    assert any("Ida Ek's own.csv" in note for note in upload.look().notes)
    stored = upload.store()
    assert "Ida" not in repr(Warehouse(upload.home).course(stored.id).notes)


def test_a_student_who_is_erased_after_the_confirmation_is_not_stored(downloads, tmp_path):
    files, warehouse = sorted(downloads["Java"].iterdir()), Warehouse(tmp_path / "home")
    warehouse.import_files(files, source="default")
    upload = uploading.Upload(
        home=warehouse.home, files=files, source="default", scratch=tmp_path / ".read"
    )
    found = upload.look()
    warehouse.forget(student=next(p.address for p in found.people if p.counted and p.address))
    assert upload.store().students == found.students - 1


def test_another_run_is_offered_a_name_of_its_own(downloads, tmp_path):
    files, warehouse = sorted(downloads["Java"].iterdir()), Warehouse(tmp_path / "home")
    (first,) = warehouse.import_files(files, source="default")
    known = {"home": warehouse.home, "files": files, "source": "default", "own": [first.course.id]}
    assert uploading.Upload(**known).look().name == first.course.name
    assert uploading.Upload(**known, apart=True).look().name == f"{first.course.name} (2009-10)"


def numbered_log(path, days, first_page=0):
    rows = [
        f"{student},Page {first_page + day},2025-10-{day + 6:02} {9 + student % 9}:{student:02}:00"
        for day in range(days)
        for student in range(1, 21)
    ]
    path.write_text("\n".join(["student,activity,time", *rows]))
    return path


def test_a_later_download_of_a_plain_log_finds_its_course(tmp_path):
    warehouse = Warehouse(tmp_path / "home")
    (first,) = warehouse.import_files(numbered_log(tmp_path / "week 1.csv", 7), course="Mine")
    known = {"home": warehouse.home, "source": "default", "own": [first.course.id]}
    later, other = numbered_log(tmp_path / "a.csv", 14), numbered_log(tmp_path / "b.csv", 14, 50)
    assert uploading.Upload(**known, files=[later]).look().target == first.course
    assert uploading.Upload(**known, files=[other]).look().target is None
    assert [one.course.id for one in warehouse.import_files(later)] == [first.course.id]
    assert [one.course.id for one in warehouse.import_files(other)] != [first.course.id]


def test_marks_that_match_nobody_are_neither_counted_nor_called_letters(tmp_path):
    marks = tmp_path / "marks.csv"
    marks.write_text("student,Exam,grade\n" + "".join(f"zz{n},{n},A\n" for n in range(20)))
    files = [numbered_log(tmp_path / "log.csv", 7), marks]
    found = uploading.Upload(home=tmp_path / "home", source="default", files=files).look()
    assert "marks added" not in found.changes
    assert not found.has_only_letters
    assert any("shares no student" in note for note in found.notes)
