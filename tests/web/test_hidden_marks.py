"""A mark that Moodle hides stays hidden, also where students may see their marks."""

import pytest

from coursemine.web import accounts
from coursemine.web.courses.opened import OpenCourse, warehouse
from coursemine.web.models import CourseSettings
from tests.warehouse.conftest import Site as Moodle
from tests.warehouse.conftest import postgresql  # noqa: F401
from tests.warehouse.servers import PASSWORD


@pytest.fixture
def moodle(data, postgresql, monkeypatch):  # noqa: F811
    database = Moodle(postgresql, data / "moodle").database
    monkeypatch.setenv("COURSEMINE_SECRET_HIDING", PASSWORD)
    warehouse().connect("hiding", postgresql.url(database), source="hiding", courses=["2"])
    yield lambda statement: postgresql.run(statement, database)
    warehouse().forget(source="hiding")


def test_a_hidden_item_leaves_the_students_pages_with_the_totals(site, moodle):
    def synced(statement):
        moodle(statement)
        assert not warehouse().sync("hiding")[0].error
        return next(course for course in warehouse().stored() if course.source == "hiding")

    def shown():
        marks = site.client(student).get(f"/api/v1/courses/{course.id}/me").json()["marks"]
        return {row["item"] for row in marks}, bool(OpenCourse.of(course.id).advice_columns)

    exam = "(SELECT id FROM mdl_grade_items WHERE courseid = 2 AND itemname = 'Exam')"
    hide = f"UPDATE mdl_grade_items SET hidden = %d WHERE id = {exam}"
    marked = f"FROM mdl_grade_grades WHERE finalgrade > 0 AND itemid = {exam}"
    course, student = synced(hide % 1_000_000), site.account()  # until a day that is past
    user = moodle(f"SELECT min(userid) {marked}").strip()
    accounts.give_role_by_identity(student, "student", course, "id", user)
    CourseSettings.objects.create(
        course_id=course.id, students_see_marks=True, advice_target="Exam", advice_columns=["Ex1"]
    )
    everything, has_advice = shown()
    assert has_advice
    assert everything > {"Exam", "Course total"}

    one_mark = f"UPDATE mdl_grade_grades SET hidden = 1 WHERE itemid = {exam} AND userid = {user}"
    for statement in (hide % 1, hide % 4_000_000_000, f"{hide % 0}; {one_mark}"):
        synced(statement)
        assert shown() == ({i for i in everything if i != "Exam" and "total" not in i}, False)
    assert "Exam" in warehouse().course(course.id).marks().rows["item"]
