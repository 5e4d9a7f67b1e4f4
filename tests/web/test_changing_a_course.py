"""The confirm step's plan and choices, a course's settings, undo, and deleting."""

import re
import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from coursemine.api.totals import totals
from coursemine.warehouse.ingest.sites import counted_once
from coursemine.warehouse.storage.home import Home
from coursemine.warehouse.storage.store import Store
from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from coursemine.web.upload.pending import _open, discard_all
from tests.web.site import confirm, outcome, send, text_of

NAMES = [f"Ida {letter}oss" for letter in "BCDFGHJKLM"]


@pytest.fixture
def table(tmp_path):
    def write(name, header, row):
        lines = (row(n, f"t{n}@example.edu") for n in range(len(NAMES)))
        (tmp_path / name).write_text("\n".join([header, *lines]), encoding="utf-8")
        return tmp_path / name

    yield write
    discard_all()


@pytest.fixture
def marks(table):
    return table("marks.csv", "Email,Exam,Oral", lambda n, email: f"{email},{40 + n},{n + 1}")


@pytest.fixture
def art(site, marks, tmp_path):
    """A teacher, and the id of their course."""
    (made,) = warehouse().import_files(marks, source=tmp_path.name[-40:], course="Art")
    yield site.client(site.account("teacher", made.course)), made.course.id
    if made.course.id in [course.id for course in warehouse().stored()]:
        warehouse().forget(course=made.course.id)


def test_other_marks_are_offered_as_a_new_course_or_stored_anyway_and_taken_back(art, table):
    client, course_id = art
    before = warehouse().find(course_id)
    other = table("other.csv", "Email,Exam", lambda n, email: f"{email},{90 - n}")
    address = send(client, [other], f"/courses/{course_id}/add/")
    assert "other.csv has other marks than “Art” in 10 of" in text_of(outcome(client, address))
    new = warehouse().find(confirm(client, address, name="Law", staff="email:t1@example.edu"))
    assert (new.name, new.students, new.source[:8]) == ("Law", 9, "uploads-")
    assert warehouse().find(course_id) == before

    assert "already stored" in text_of(client.get(address, follow=True))
    assert "already stored" in text_of(client.post(f"{address}cancel/", follow=True))

    warehouse().set(course_id, pass_marks={"Exam": 45, "Oral": 3})
    again = send(client, [other], f"/courses/{course_id}/add/")
    assert 'name="pass:Exam" value="45"' in outcome(client, again).text
    assert confirm(client, again, target="alike", **{"pass:Exam": ""}) == course_id
    assert warehouse().find(course_id).settings.pass_marks == {"Oral": "3"}
    page = client.get(settings := f"/courses/{course_id}/settings/")
    assert "marks replaced: 10" in text_of(page)
    undo = {"undo": re.search(r'name="undo" value="(\d+)"', page.text)[1], "sure": "on"}
    assert client.post(settings, undo).status_code == 302
    assert warehouse().find(course_id).tables == before.tables
    assert "meantime" in text_of(client.post(settings, undo))


def test_a_file_is_added_in_the_confirm_step_and_the_choices_stay(art, marks, table, tmp_path):
    client, course_id = art
    address = send(client, [marks])
    assert "Add the files to “Art”" in text_of(outcome(client, address))
    chosen = {"target": "new", "name": "Art 2", "exam": "Oral", "staff": "email:t1@example.edu"}
    (bad := tmp_path / "bad.csv").write_bytes(b"")
    essay = table("essay.csv", "Email,Essay", lambda n, email: f"{email},{n + 20}")
    for file, told in ((bad, "The file is empty"), (essay, "Essay")):
        with file.open("rb") as opened:
            client.post(address, chosen | {"files": opened, "again": ""})
        page = outcome(client, address)
        assert told in text_of(page)
        for kept in ('"new" checked', '"Oral" selected', 't1@example.edu" checked', '"Art 2"'):
            assert kept in page.text
    new = warehouse().find(confirm(client, address, **chosen))
    assert (new.id != course_id, new.students, new.settings.mark) == (True, 9, "Oral")
    assert warehouse().course(new.id).marks().rows.height == 3


def test_a_pass_mark_is_cleared_and_one_out_of_reach_is_a_question(art, marks):
    client, course_id = art
    warehouse().set(course_id, pass_marks={"*": 5})
    address = send(client, [marks], f"/courses/{course_id}/add/")
    outcome(client, address)
    asked = client.post(address, {"pass:Exam": "", "pass:Oral": "600"})
    assert "Is 600 the pass mark of “Oral”?" in text_of(asked)
    confirm(client, address, **{"pass:Exam": "", "pass:Oral": "600", "keep_marks": "on"})
    settings = warehouse().find(course_id).settings
    assert (settings.pass_marks, settings.mark) == ({"Oral": "600"}, None)


def test_a_gradebook_alone_can_be_tied_to_stored_namesakes(site, moodle_downloads):
    log, grades = moodle_downloads / "log.csv", moodle_downloads / "grades_real_comma.csv"
    (made,) = warehouse().import_files(log, source="namesakes")
    client = site.client(site.account("teacher", made.course))
    address = send(client, [grades], f"/courses/{made.course.id}/add/")
    page = outcome(client, address)
    assert text_of(page).count("The one last seen at") == 2
    first = re.search(r'name="(same:#\w+)"', page.text)[1]
    confirm(client, address, **{first: "amuller3058@students.example.edu"})
    assert warehouse().course(made.course.id).data.people["twins"].is_null().all()
    letters = send(client, [moodle_downloads / "grades_letter_comma.csv"])
    outcome(client, letters)
    client.post(letters, {"target": "new", "again": ""})
    assert "Export the gradebook with numbers" in text_of(outcome(client, letters))
    client.post(f"{letters}cancel/")
    warehouse().forget(source="namesakes")


@pytest.fixture
def moodle_downloads(data):
    return data / "moodle/moodle-5.0/formal-basics"


def test_the_settings_page_renames_and_corrects(art):
    client, course_id = art
    address = f"/courses/{course_id}/settings/"
    client.post(address, {"name": "Art <1>", "staff": "t1@example.edu\nt2@example.edu"})
    assert (warehouse().find(course_id).name, warehouse().find(course_id).students) == (
        "Art <1>",
        8,
    )
    assert "fits 0 people" in text_of(client.post(address, {"staff": "x@example.edu"}))
    client.post(address, {"reset_roles": "on"})
    assert warehouse().find(course_id).students == 10


def test_only_an_administrator_deletes_a_synced_course_and_can_let_it_back_in(site, art, marks):
    client, course_id = art
    with Store(Home.at(current().home)).change() as change:
        change.catalogue.save(replace(change.catalogue.course(course_id), synced=True, lms_id="77"))
    (step,) = warehouse().steps(course_id)
    assert client.post(f"/courses/{course_id}/delete/", {"sure": "on"}).status_code == 403
    undo = {"undo": step.id, "sure": "on"}
    assert client.post(f"/courses/{course_id}/settings/", undo).status_code == 403
    outcome(client, send(client, [marks], f"/courses/{course_id}/add/"))

    manager = site.client("administrator")
    page = manager.post("/manage/courses/", {"course": course_id, "sure": "on"}, follow=True)
    assert not _open
    assert not list(current().uploads.iterdir())
    kept_out = re.search(r'name="let_in" value="([^"]*:77)"', page.text)[1]
    assert kept_out not in manager.post("/manage/courses/", {"let_in": kept_out}, follow=True).text


def test_files_that_cannot_be_deleted_are_reported(site, art, marks, monkeypatch):
    client, _course_id = art
    outcome(client, address := send(client, [marks]))
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda *_arguments, **_options: None)
        assert "could not be deleted" in text_of(client.post(f"{address}cancel/", follow=True))
        assert address.split("/")[2] in site.client("administrator").get("/manage/courses/").text
    assert "could not be deleted" not in site.client("administrator").get("/manage/courses/").text


def test_an_upload_of_a_stored_course_is_never_counted_twice(site):
    own = site.client("teacher")
    address = send(own, site.files())
    assert "Add the files to “Java (simulated)”" in text_of(outcome(own, address))
    own.post(f"{address}cancel/")

    other = site.client(site.account(may_upload=True))
    copy = warehouse().find(confirm(other, send(other, site.files()), name="Mine"))
    assert totals(counted_once([copy, site.java, site.basics])).rows.height == 2
    assert "Mine" not in site.client("provider").get("/totals/").text


def test_a_renamed_gradebook_of_somebody_elses_course_is_counted_once(site, tmp_path):
    gradebook = next(file for file in site.files() if file.suffix == ".xlsx")
    other = site.client(site.account(may_upload=True))
    address = send(other, [Path(shutil.copy(gradebook, tmp_path / "marks.xlsx"))])
    assert "Java (simulated)" not in text_of(outcome(other, address))
    copy = warehouse().find(confirm(other, address, name="Renamed"))
    assert counted_once([copy, site.java, site.basics]) == [site.java, site.basics]
    assert counted_once([copy, site.basics]) == [copy, site.basics]


def test_the_migration_moves_settings_that_the_warehouse_could_not_reach(art):
    _client, course_id = art
    migration = import_module("coursemine.web.migrations.0003_settings_with_the_course")
    kept = SimpleNamespace(values_list=lambda *_names: [(course_id, "Oral", {"Exam": "45"})])
    apps = SimpleNamespace(get_model=lambda *_names: SimpleNamespace(objects=kept))
    migration.move(apps, None)
    assert warehouse().course(course_id).where("passed:Exam").population.n == 5
    warehouse().set(course_id, mark="")
    migration.move(apps, None)
    assert warehouse().find(course_id).settings.mark is None
