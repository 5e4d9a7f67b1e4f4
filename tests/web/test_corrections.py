"""A teacher's word on who is a student, on Moodle's own downloads."""

from dataclasses import replace

from coursemine import Warehouse
from coursemine.api.settings import Said
from coursemine.api.upload import Upload
from coursemine.examples import write_examples


def test_corrections_outlast_the_platforms_records_until_the_teacher_takes_them_back(data):
    folder, warehouse = data / "moodle" / "moodle-5.0" / "formal-basics", Warehouse()
    files = [folder / name for name in ("log.csv", "grades_real.xlsx", "participants.csv")]
    upload = Upload(home=warehouse.home, files=files, source="default")
    found = upload.look()
    (namesakes,) = found.namesakes
    assert (sorted(namesakes.log_ids), len(namesakes.addresses)) == (["60", "62"], 2)
    assert warehouse.stored() == []

    tutors = [p.key for p in found.people if p.counted and p.name != namesakes.name][:3]
    suspended = next(p.key for p in found.people if p.role == "student" and not p.counted)
    roles = dict.fromkeys(tutors, "staff") | {suspended: "student"}
    course = replace(upload, said=Said(roles=roles)).store()
    assert course.students == found.students - 3 + 1

    later = replace(upload, into=course.id)
    assert (
        replace(later, files=[folder / "backup_users_logs.mbz"]).store().students == course.students
    )
    back = replace(later, said=Said(roles={tutors[0]: "student"}))
    assert back.store().students == course.students + 1


def test_files_of_several_courses_store_only_the_chosen_one(data):
    files, warehouse = list((data / "public" / "courses" / "oulad-AAA").iterdir()), Warehouse()
    upload = Upload(home=warehouse.home, files=files, source="default", pick=1)
    assert upload.look().offered == ["AAA 2013J", "AAA 2014J"]
    upload.store()
    assert [(course.name, course.students) for course in warehouse.stored()] == [("AAA 2014J", 365)]


def test_the_owners_upload_joins_the_source_that_has_its_site(tmp_path):
    warehouse = Warehouse(tmp_path / "home")
    files = sorted(write_examples(tmp_path)["Java"].iterdir())
    (stored,) = warehouse.import_files(files, source="uni")
    own = Upload(home=warehouse.home, files=files, source="default", own=[stored.course.id])
    found = replace(own, finds_source=True).look()
    assert (found.source, found.target) == ("uni", stored.course)
    assert own.look().target == stored.course
    assert replace(own, own=[]).look().source == "default"
