import re
import shutil
import time

import pytest

import coursemine as cm
from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from coursemine.web.upload.pending import KEPT_SECONDS, _open, discard_all, discard_old
from tests.web.site import confirm, outcome, send, text_of


@pytest.fixture
def teacher(site):
    yield site.client(site.account(may_upload=True))
    discard_all()


def uploaded_files():
    return [path for path in current().uploads.rglob("*") if path.is_file()]


def everything_kept():
    files = (path for path in current().home.rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files)


def pending_at(address):
    return _open[address.split("/")[2]]


def students_in(client, course_id):
    return client.get(f"/api/v1/courses/{course_id}/usage").json()["population"]["n"]


def test_from_downloads_to_findings_with_a_correction_that_lasts(site, teacher):
    tutor = site.students.row(3, named=True)
    name = f"{tutor['first']} {tutor['last']}"
    address = send(teacher, site.files())
    assert name in text_of(outcome(teacher, address))
    assert site.client("teacher").get(address).status_code == 404
    people = pending_at(address).understood.people
    key = next(person.key for person in people if person.name == name)
    lecturer = next(person.key for person in people if person.role == "staff")

    fields = {"name": "Java again", "exam": "Exam", "pass:Exam": "50", "timezone": "Europe/Berlin"}
    course_id = confirm(teacher, address, staff=key, **fields)

    assert not uploaded_files()
    assert tutor["email"].encode() not in everything_kept()
    assert tutor["last"].encode() not in everything_kept()
    assert students_in(teacher, course_id) == site.java.students - 1
    assert warehouse().course(course_id).population.n == site.java.students - 1
    marks = teacher.get(f"/api/v1/courses/{course_id}/marks").json()
    assert marks["settings"]["timezone"] == "Europe/Berlin"
    assert next(row for row in marks["rows"] if row["item"] == "Exam")["passed"] > 0
    assert "Java again" in text_of(teacher.get("/"))

    java = warehouse().find(site.java.id)
    again = send(teacher, site.files())
    told = text_of(outcome(teacher, again))
    assert "Add the files to “Java again”" in told
    assert "no student, event or mark changed" in told
    assert f"Counted: {site.java.students - 1} students" in told
    assert confirm(teacher, again, target="alike", student=lecturer) == course_id
    assert students_in(teacher, course_id) == site.java.students
    assert warehouse().find(site.java.id) == java


def test_files_cannot_be_added_to_a_course_that_they_are_not_from(site):
    client, before = site.client("teacher"), warehouse().stored()
    address = send(client, site.files("Formal Basics"), f"/courses/{site.java.id}/add/")
    told = text_of(outcome(client, address))
    assert "These files are from another course than “Java" in told
    assert not uploaded_files()
    assert warehouse().stored() == before


def test_a_log_cannot_give_a_course_the_id_of_another(site, tmp_path):
    (table := tmp_path / "table.csv").write_text("id,Ex1,Exam\n1,1,50\n2,0,60\n")
    (made,) = warehouse().import_files(table, source="examples", course="No id yet")
    client = site.client(site.account("teacher", made.course))
    basics = warehouse().find(site.basics.id)
    address = send(client, site.files("Formal Basics"), f"/courses/{made.course.id}/add/")
    assert confirm(client, address) == made.course.id
    assert warehouse().find(made.course.id).lms_id is None
    assert warehouse().find(site.basics.id) == basics
    warehouse().forget(course=made.course.id)


def test_a_failure_deletes_the_files_and_offers_the_field_that_mends_it(teacher, tmp_path):
    rows = [f"s{n},Ex{n % 3},0{1 + n % 2}/0{1 + n // 2 % 2}/2024 10:00" for n in range(12)]
    (log := tmp_path / "log.csv").write_text("\n".join(["student,activity,time", *rows]))
    failed = outcome(teacher, send(teacher, [log]))
    assert failed.status_code == 400
    assert "log.csv" in text_of(failed)
    assert "under “Order of dates”" in text_of(failed)
    assert "--" not in text_of(failed)
    assert failed.text.index('name="date_order"') < failed.text.index("How to read the files")
    assert not uploaded_files()
    assert students_in(teacher, confirm(teacher, send(teacher, [log], date_order="dmy"))) == 12


def test_namesakes_are_told_apart_by_the_teacher(site, teacher, tmp_path):
    one, other = site.students.head(2).to_dicts()
    log = next(path for path in site.files() if path.name.startswith("logs"))
    names = [f"{person['first']} {person['last']}" for person in (other, one)]
    (tmp_path / log.name).write_text(log.read_text("utf-8").replace(*names), "utf-8")
    lines = ["First name,Last name,Email address,Exam (Real),Last downloaded from this course"]
    for number, person in enumerate(site.students.to_dicts()):
        named = one if person == other else person
        lines.append(f"{named['first']},{named['last']},{person['email']},{number},1265900000")
    (tmp_path / "grades.csv").write_text("\n".join(lines), "utf-8")
    address = send(teacher, sorted(tmp_path.glob("*.csv")))
    assert f"Several people are called {names[1]}" in text_of(outcome(teacher, address))

    same = {f"same:{person['user']}": one["email"] for person in (one, other)}
    assert "the same address" in text_of(teacher.post(address, same))
    pairs = {f"same:{person['user']}": person["email"] for person in (one, other)}
    teacher.post(address, pairs | {"again": ""})
    kept = re.search(r"<textarea[^>]*>([^<]*)", outcome(teacher, address).text)[1]
    stored = warehouse().course(confirm(teacher, address, same_person=kept))
    assert stored.data.people["twins"].is_null().all()
    assert stored.population.n == site.java.students


def test_cancelling_stops_the_work_and_deletes_the_files(site, teacher):
    before = warehouse().stored()
    address = send(teacher, site.files())
    job = pending_at(address).job
    assert teacher.post(f"{address}cancel/").status_code == 302
    assert job.ended.is_set()
    assert not job.succeeded
    assert not uploaded_files()
    assert warehouse().stored() == before
    assert "Choose the files again" in text_of(teacher.get(address))


def test_an_upload_that_nobody_confirms_is_deleted_after_an_hour(site, teacher, tmp_path):
    (table := tmp_path / "table.csv").write_text("id,Ex1\n1,1\n2,0\n")
    address = send(teacher, [table])
    outcome(teacher, address)
    discard_old()
    assert uploaded_files()
    pending_at(address).started = time.monotonic() - KEPT_SECONDS - 1
    discard_old()
    assert not uploaded_files()


def test_too_much_is_refused_before_it_is_read(site, teacher, configured, tmp_path):
    (large := tmp_path / "log.csv").write_bytes(b"x" * (1 << 20))
    with configured(max_upload_mb=1), large.open("rb") as file:
        refused = teacher.post("/upload/", {"files": file})
    assert refused.status_code == 413
    assert "may hold 1 MB" in text_of(refused)
    assert not uploaded_files()


def test_two_files_of_one_name_are_both_kept(site, teacher, tmp_path):
    for folder, path in zip("ab", site.files()[1:3], strict=True):
        (tmp_path / folder).mkdir()
        shutil.copy(path, tmp_path / folder / "results.csv")
    send(teacher, sorted(tmp_path.glob("*/results.csv")))
    assert sorted(path.name for path in uploaded_files()) == ["results (2).csv", "results.csv"]


def test_a_time_zone_given_at_the_confirmation_reaches_the_rows(site, teacher):
    course_id = confirm(teacher, send(teacher, site.files()), timezone="Asia/Tokyo")
    direct = cm.read(*site.files(), timezone="Asia/Tokyo")
    assert warehouse().course(course_id).timeline().hours.equals(direct.timeline().hours)
