import time
from urllib.parse import quote

from coursemine.web import syncing
from coursemine.web.courses.opened import warehouse
from tests.warehouse.conftest import Site as Moodle
from tests.warehouse.conftest import postgresql  # noqa: F401
from tests.warehouse.servers import PASSWORD
from tests.web.site import text_of


def test_an_administrator_connects_moodle_and_sees_the_sync(site, data, postgresql):  # noqa: F811
    address = postgresql.url(Moodle(postgresql, data / "moodle").database)
    admin, form = site.client("administrator"), {"name": "uni", "prefix": "mdl_"}
    refused = admin.post("/manage/", form | {"url": address.replace("@", ":not-this-one@")})
    assert refused.status_code == 400
    assert "not-this-one" not in refused.text

    admin.post("/manage/", form | {"url": address.replace("@", f":{quote(PASSWORD, safe='')}@")})
    assert "Cancel" in text_of(admin.get("/manage/"))
    while syncing.running_sync():
        time.sleep(0.05)
    synced = [course for course in warehouse().stored() if course.source == "uni"]
    assert synced
    assert f"Courses: {len(synced)}, of which {len(synced)} changed" in text_of(
        admin.get("/manage/")
    )
    assert "Remove the connection “uni”?" in text_of(admin.post("/manage/", {"remove": "uni"}))
    assert warehouse().sync_status("uni")
    admin.post("/manage/", {"remove": "uni", "sure": "on"})
    assert "No platform is connected" in text_of(admin.get("/manage/"))
    warehouse().forget(source="uni")


def test_an_erased_student_leaves_the_pages_at_once(site, tmp_path):
    rows = [f"erased{n}@example.edu,{n % 2}" for n in range(12)]
    (table := tmp_path / "table.csv").write_text("\n".join(["email,Ex1", *rows]))
    (made,) = warehouse().import_files(table, source="erasing", course="Erasing")
    teacher, admin = site.client(site.account("teacher", made.course)), site.client("administrator")
    page = f"/courses/{made.course.id}/usage/"
    assert "12 students" in text_of(teacher.get(page))
    erase = {"student": "erased3@example.edu", "sure": "on"}
    assert "erased from 1 course" in text_of(admin.post("/manage/courses/", erase, follow=True))
    assert "11 students" in text_of(teacher.get(page))
    admin.post("/manage/courses/", {"course": made.course.id, "sure": "on"})
    assert teacher.get(page).status_code == 403


def test_a_bare_number_is_erased_in_the_chosen_course(site, tmp_path):
    (table := tmp_path / "table.csv").write_text("Student,Exam\n1,40\n2,55\n3,70\n")
    made = [warehouse().import_files(table, source="bare", course=n)[0] for n in ("Rome", "Cells")]
    admin, erase = site.client("administrator"), {"student": "3", "source": "bare", "sure": "on"}
    assert "Say which course you mean" in admin.post("/manage/courses/", erase).text
    admin.post("/manage/courses/", erase | {"in_course": made[1].course.id})
    assert [warehouse().find(one.course.id).students for one in made] == [3, 2]
    warehouse().forget(source="bare")


def test_the_console_only_reads(site):
    refused = site.client("administrator").get("/manage/sql/", {"query": "DROP TABLE courses"})
    assert (refused.status_code, "read-only" in refused.text) == (400, True)
