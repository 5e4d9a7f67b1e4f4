"""One course that cannot be read never stops a site's sync."""

import threading

import pytest
import requests

from coursemine.api import syncing
from coursemine.api.warehouse import Warehouse
from coursemine.sources.platforms.moodle.site import records, service
from tests.warehouse.expected import FORMAL, JAVA, contents, revisions, stored_bytes
from tests.warehouse.test_database import with_key_of
from tests.warehouse.test_web_services import serve, sync  # noqa: F401

FAILURE = f"“{FORMAL}” could not be read, and keeps its last state (ValueError)."


def break_course(patch):
    snapshot = syncing.snapshot

    def failing(course, *rest):
        if course.name == FORMAL:
            raise ValueError("cannot convert 'Ansa Vantora'")
        return snapshot(course, *rest)

    patch.setattr(syncing, "snapshot", failing)


def break_tables(patch):
    """The tables of many courses are read together. Only one has an item of this name."""
    item_name = records.item_name

    def failing(kind, name, *rest):
        if name == "Lab participation":
            raise ValueError("cannot convert 'Ansa Vantora'")
        return item_name(kind, name, *rest)

    patch.setattr(records, "item_name", failing)


@pytest.mark.parametrize("fault", [break_course, break_tables])
def test_it_keeps_its_last_state_while_the_others_go_on(site, warehouse, tmp_path, fault):
    log = "mdl_logstore_standard_log"
    site.run(f"CREATE TABLE later AS SELECT * FROM {log} WHERE id > 6000")
    site.run(f"DELETE FROM {log} WHERE id > 6000")
    before = revisions(site.synced(warehouse))
    usage = warehouse.course(FORMAL).usage().rows
    site.run(f"INSERT INTO {log} SELECT * FROM later")
    site.run("UPDATE mdl_grade_grades SET finalgrade = finalgrade / 2")
    with pytest.MonkeyPatch.context() as patch:
        fault(patch)
        (status,) = warehouse.sync()
    assert (status.error, list(status.failures)) == (None, [FAILURE])
    assert list(Warehouse().sync_status()[0].failures) == [FAILURE]
    assert revisions(warehouse)[FORMAL] == before[FORMAL]
    assert revisions(warehouse)[JAVA] != before[JAVA]
    assert warehouse.course(FORMAL).usage().rows.equals(usage)
    assert not any(b"Vantora" in content for content in stored_bytes(warehouse))

    assert not warehouse.sync()[0].failures
    assert contents(warehouse) == contents(site.synced(with_key_of(warehouse, tmp_path / "fresh")))


def test_the_command_names_it_and_no_empty_course_is_left(final_site, warehouse, monkeypatch, run):
    final_site.connect(warehouse)
    break_course(monkeypatch)
    ended = run("sync", code=2)
    assert FAILURE in ended.output
    assert "2 of 2 courses changed" in ended.output
    assert FAILURE in run("sync", "--status").output
    names = [course.name for course in warehouse.stored()]
    assert (len(names), FORMAL in names) == (2, False)
    assert warehouse.check().ok


def test_an_odd_answer_of_the_web_services_fails_only_its_course(serve, synced):  # noqa: F811
    url, recording = serve()
    before = contents(synced)
    del recording.single["core_course_get_contents"][0]["modules"]
    (failure,) = sync(synced, url).failures
    assert failure.startswith(f"“{FORMAL}” could not be read")
    assert contents(synced) == before


@pytest.mark.parametrize("status", [200, 504])
def test_an_error_page_for_one_call_fails_only_its_course(serve, synced, monkeypatch, status):  # noqa: F811
    send, function = requests.Session.request, "gradereport_user_get_grade_items"

    def overloaded(*args, **options):
        response = send(*args, **options)
        if options["data"]["wsfunction"] == function:
            response.status_code, response._content = status, b"<html>"
        return response

    monkeypatch.setattr(requests.Session, "request", overloaded)
    (failure,) = sync(synced, serve()[0]).failures
    assert failure == FAILURE.replace("ValueError", f"{function}: HTTP {status}")


def test_a_call_that_takes_too_long_fails_only_its_course(serve, warehouse, monkeypatch):  # noqa: F811
    url, recording = serve()
    answer, given_up = recording.answer, threading.Event()

    def slow(form):
        if form["wsfunction"] == "core_course_get_contents":
            given_up.wait()
        if form["wsfunction"] == "core_enrol_get_enrolled_users":
            monkeypatch.setattr(service, "ANSWER_SECONDS", 0.1 if form["courseid"] == "2" else 300)
        return answer(form)

    recording.answer = slow
    try:
        (failure,) = sync(warehouse, url).failures
    finally:
        given_up.set()
    assert failure == FAILURE.replace("ValueError", "core_course_get_contents: timed out")


def test_a_refused_course_fails_if_it_came_before_or_was_asked_for(serve, warehouse, run):  # noqa: F811
    url, recording = serve()
    recording.single["core_course_get_contents"] = []  # for speed
    assert not sync(warehouse, url).failures  # nothing says that the other course is taught
    recording.single["core_enrol_get_enrolled_users"] = {"errorcode": "nopermissions"}
    for _again in range(2):
        assert f"“{FORMAL}” could not be read" in run("sync", code=2).output
    warehouse.connect("web", url, courses="STAFF-DEV")
    assert "“Teaching in Higher Education” could not be read" in run("sync", code=2).output


@pytest.mark.parametrize("rule", ["null", '{"type": "date", "d": ">=", "t": 1e30}'])
def test_an_odd_restriction_is_no_opening_date(rule):
    assert records.opening(1000, f'{{"op": "&", "c": [{rule}]}}') == 1000


@pytest.mark.parametrize(("path", "advice"), [("/missing", "status 404"), ("/login", "not JSON")])
def test_an_error_page_for_every_call_fails_the_sync(serve, warehouse, path, advice):  # noqa: F811
    warehouse.connect("web", serve()[0] + path, verify=False)
    assert advice in warehouse.sync()[0].error
