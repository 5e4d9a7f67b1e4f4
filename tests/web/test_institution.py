import shutil
import time

import pytest

from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from coursemine.web.courses.settings import delete_course
from coursemine.web.institution import institution
from tests.batch.courses import leaving, store
from tests.web.site import text_of


def wait():
    deadline = time.monotonic() + 90
    while institution.is_running():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def rows_of(client):
    return {row["course"]: row for row in client.get("/api/v1/institution").json()["rows"]}


@pytest.fixture
def fresh(site):
    shutil.rmtree(current().home / "institution", ignore_errors=True)


@pytest.fixture
def analysed(site):
    institution.refresh()
    wait()


@pytest.fixture
def small(site):
    """A course in which two of twenty students stopped coming."""
    (course,) = store(warehouse(), {"<b>Tiny</b>": leaving(20, {2: 2})})
    yield course
    if course.id in {stored.id for stored in warehouse().stored()}:
        delete_course(course.id)


def test_a_provider_gets_the_tables_without_a_terminal(site, fresh, visit):
    page = visit("provider")
    page.goto("/")
    page.get_by_role("link", name="Across courses").click()
    assert not institution.results().folder.saved()
    page.get_by_role("button", name="Analyse the courses").click()
    page.locator("#standing").wait_for(state="detached", timeout=90_000)
    page.get_by_role("heading", name="When students stop coming").wait_for()
    assert page.locator("#kinds svg:visible").bounding_box()["width"] > 0

    from axe_playwright_python.sync_playwright import Axe

    assert Axe().run(page).response["violations"] == []
    with page.expect_download() as download:
        page.locator("#courses").get_by_role("link", name="CSV").click()
    assert site.java.name in download.value.path().read_text(encoding="utf-8-sig")
    page.locator("#courses").get_by_role("link", name=site.java.name, exact=True).click()
    assert page.url.endswith(f"/courses/{site.java.id}/use/usage/")


def test_a_provider_of_one_course_learns_of_no_other(site, analysed):
    client = site.client(site.account("provider", site.java))
    answer = client.get("/api/v1/institution")
    assert list(rows_of(client)) == [site.java.name]
    assert answer.json()["totals"][0]["students"] == site.java.students
    assert "Formal Basics" not in answer.text + client.get("/institution/").text


def test_small_counts_and_marks_are_in_no_form_of_the_page(site, small, analysed):
    client = site.client(site.account("provider", small))
    answer = client.get("/api/v1/institution").json()
    (row,) = answer["rows"]
    assert (row["students"], row["stopped"], row["stopped_share"]) == (20, None, None)
    assert "mark" not in row
    assert "findings" not in answer
    for name in ("totals", "terms", "drop_off"):
        assert {one["stopped"] for one in answer[name]} <= {0, None}
    page = client.get("/institution/")
    assert "<5" in text_of(page)
    assert "<b>Tiny" not in page.text
    assert ",<5," in client.get("/institution/download/courses.csv").text


def test_the_server_follows_the_warehouse(site, small, analysed):
    client = site.client("provider")
    store(warehouse(), {small.name: leaving(40, {2: 9})})
    assert "have changed since they were analysed: 1" in text_of(client.get("/institution/"))
    assert rows_of(client)[small.name]["students"] == 20
    institution.keep_up()
    wait()
    assert rows_of(client)[small.name]["stopped"] == 9
    assert "Analyse the courses" not in text_of(client.get("/institution/"))

    delete_course(small.id)
    assert small.name not in rows_of(client)
    institution.keep_up()
    assert small.id not in institution.results().folder.saved()


def test_the_teachers_exam_is_used(site, analysed):
    try:
        warehouse().set(site.basics.id, mark="Ex1")
        institution.keep_up()
        wait()
        assert institution.results().folder.records()[site.basics.id].analysed.digest.mark == "Ex1"
    finally:
        warehouse().set(site.basics.id, mark="")


def test_nothing_is_analysed_until_a_provider_asks(site, fresh):
    institution.keep_up()
    assert not institution.is_running()
    answer = site.client("provider").get("/api/v1/institution").json()
    assert (answer["rows"], answer["complete"]) == ([], False)
