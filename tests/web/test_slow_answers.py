import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace

import pytest

from coursemine.analyses import rules
from coursemine.mining.engine import kernels
from coursemine.mining.limits import checkpoint
from coursemine.web import slow_answers, worker
from coursemine.web.courses.opened import Cache, forget_results
from tests.web.site import text_of

PAGE, POLL = {"Accept": "text/html"}, {"HX-Request": "true", "X-Poll": "1"}


class Slow:
    """Stands between a page and its answer, as a long search would, until it is let go."""

    def __init__(self, ask):
        self._ask, self.go, self.stopped = ask, threading.Event(), threading.Event()

    def __call__(self, cohort, **settings):
        try:
            while not self.go.wait(0.01):
                checkpoint.get()()
        except CancelledError:
            self.stopped.set()
            raise
        return self._ask(cohort, **settings)


@pytest.fixture
def impatient(monkeypatch):
    forget_results()
    monkeypatch.setattr(slow_answers, "PATIENCE_SECONDS", 0)
    yield
    slow_answers._drop(lambda _question: True)


@pytest.fixture
def slow(impatient, monkeypatch):
    held = Slow(rules.ANALYSIS.answer)
    monkeypatch.setattr(rules, "ANALYSIS", replace(rules.ANALYSIS, answer=held))
    return held


def polled(client, address):
    deadline = time.monotonic() + 60
    while (response := client.get(address, headers=POLL)).status_code == 202:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return response


def test_a_slow_answer_arrives_by_asking_again_and_holds_up_no_other(site, slow):
    client, address = site.client("teacher"), f"/courses/{site.java.id}/rules/"
    assert "Working on the answer" in text_of(client.get(address, headers=PAGE))
    assert polled(client, f"/courses/{site.java.id}/marks/").status_code == 200
    assert site.client("colleague").get(address, headers=POLL).status_code == 403
    slow.go.set()
    assert "The best 100 rules" in text_of(polled(client, address))


def test_a_page_that_waits_for_the_kernels_says_so(site, slow):
    client, address = site.client("teacher"), f"/courses/{site.java.id}/rules/"
    with kernels._loading:
        assert "Preparing the search" in text_of(client.get(address, headers=PAGE))
        assert "Preparing the search" in client.get(address, headers=POLL).text
    assert "Working on the answer" in client.get(address, headers=POLL).text


@pytest.mark.parametrize("way", ["cancel", "another question", "leave"])
def test_work_ends_when_nobody_waits_for_it(site, slow, monkeypatch, way):
    client, address = site.client("teacher"), f"/courses/{site.java.id}/rules/"
    monkeypatch.setattr(slow_answers, "ABANDONED_SECONDS", 60)
    client.get(address, headers=PAGE)
    site.client("colleague").post("/cancel/", {"path": address})
    assert not slow.stopped.wait(0.2)
    if way == "leave":
        monkeypatch.setattr(slow_answers, "ABANDONED_SECONDS", 0.1)
        client.get(address, headers=POLL)
    if way == "cancel":
        client.post("/cancel/", {"path": address})
    if way == "another question":
        client.get(f"{address}?min_count=9", headers=PAGE)
    assert slow.stopped.wait(10)


def test_a_real_search_stops_at_its_next_piece(site):
    def stop():
        raise CancelledError

    forget_results()
    token = checkpoint.set(stop)
    try:
        for page in ("rules", "fuzzy"):
            with pytest.raises(CancelledError):
                site.client("teacher").get(f"/api/v1/courses/{site.java.id}/{page}")
    finally:
        checkpoint.reset(token)


def test_cancelling_a_query_ends_its_process(site, impatient, monkeypatch):
    started = []
    monkeypatch.setattr(
        worker, "next_worker", lambda: started.append(worker.Worker()) or started[0]
    )
    client = site.client("administrator")
    endless = {"query": "SELECT max(hash(range)) FROM range(1000000000000)"}
    assert client.get("/manage/sql/", endless, headers=PAGE).status_code == 202
    while not started:
        time.sleep(0.01)
    client.post("/cancel/", {"path": "/manage/sql/"})
    deadline = time.monotonic() + 10
    while not started[0].line.closed:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert started[0].process.exitcode


def test_in_a_browser_a_search_is_cancelled_and_a_report_comes_by_itself(site, slow, visit):
    expect = pytest.importorskip("playwright.sync_api").expect
    page = visit("teacher")
    page.goto(f"/courses/{site.java.id}/rules/")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("The work is cancelled.")).to_be_visible()
    assert slow.stopped.wait(10)
    page.get_by_role("link", name="Start again").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    slow.go.set()
    expect(page.get_by_role("heading", name="The best 100 rules")).to_be_visible(timeout=30_000)

    slow.go.clear()
    page.get_by_label("Also try the opposite of every item").check()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    slow.go.set()
    expect(page.locator(".rules")).to_contain_text("did not", timeout=30_000)
    expect(page.get_by_label("Also try the opposite of every item")).to_be_focused()

    page.locator(".toolbar summary", has_text="Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Web page").click()
    assert "What stands out" in download.value.path().read_text("utf-8")


def test_whoever_waits_for_cancelled_work_does_it_themselves():
    memory, making, give_up = Cache(10), threading.Event(), threading.Event()

    def cancelled():
        making.set()
        give_up.wait()
        raise CancelledError

    with ThreadPoolExecutor() as threads:
        threads.submit(memory.get, ("rules",), cancelled, 1)
        making.wait()
        second = threads.submit(memory.get, ("rules",), lambda: "mine", 1)
        time.sleep(0.05)
        give_up.set()
        assert second.result() == "mine"


def test_a_course_is_not_forgotten_before_its_results():
    memory = Cache(10)
    memory.get(("java",), lambda: "course", 6)
    memory.get(("java", "usage"), lambda: "result", 1)
    memory.get(("basics",), lambda: "course", 4)
    assert memory.get(("java",), lambda: "made again", 6) == "course"
    assert memory.get(("java", "usage"), lambda: "made again", 1) == "made again"
