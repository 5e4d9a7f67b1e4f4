"""The pool that runs all background work."""

import os
import threading
import time
from concurrent.futures import CancelledError
from functools import partial

import pytest

from coursemine.errors import LimitError
from coursemine.language import language, translated
from coursemine.web import background, upkeep
from coursemine.web.background import Job, Lane, Task


@pytest.fixture(autouse=True)
def pool(monkeypatch):
    monkeypatch.setattr(background, "pool", own := background.Pool())
    yield own
    own.close()


def endless():
    while True:
        background.stop_if_cancelled()
        time.sleep(0.005)


def outcome(task):
    assert task.ended.wait(60)
    return task.outcome()


def test_a_full_lane_keeps_its_order_and_holds_up_no_other():
    lane, done = Lane(1), []
    first = Task(lane, endless)
    queued = [Task(lane, partial(done.append, n)) for n in range(200)]
    assert outcome(Task(Lane(1), lambda: "free")) == "free"
    assert not done
    queued[0].cancel()
    assert queued[0].ended.is_set()
    first.cancel()
    outcome(queued[-1])
    assert done == list(range(1, 200))


def test_a_failure_reaches_the_caller_and_frees_the_place():
    lane = Lane(1)
    with pytest.raises(ZeroDivisionError):
        outcome(Task(lane, lambda: 1 / 0))
    assert outcome(Task(lane, lambda: 1)) == 1


def test_closing_cancels_running_waiting_and_later_work(pool):
    lane = Lane(1)
    tasks = [Task(lane, endless), Task(lane, endless)]
    pool.close()
    for task in (*tasks, Task(lane, endless)):
        with pytest.raises(CancelledError):
            outcome(task)


def test_shared_work_is_not_in_the_language_of_whoever_started_it():
    with translated("de"):
        shared, own = Task(Lane(1), language), Job(language)
    assert (outcome(shared), outcome(own)) == ("en", "de")


def test_a_job_that_is_stopped_while_it_waits_still_cleans_up():
    lane, seen = Lane(1), []
    Task(lane, endless)
    job = Job(int, seen.append, lane)
    assert "Waiting" in job.progress
    job.stop()
    assert (seen, job.succeeded, job.error) == ([job], False, None)


def test_a_job_past_its_last_call_is_not_stopped():
    program = "from coursemine.web import worker; import time; worker.last_call();"
    job = Job(partial(exec, program + "worker.log.info('Storing'); time.sleep(0.3)", {}))
    while job.progress != "Storing":
        assert not job.ended.wait(0.01)
    job.stop()
    assert job.succeeded


def test_a_process_that_dies_is_reported():
    with pytest.raises(LimitError, match="lack of memory"):
        background.in_process(partial(os._exit, 1))


def test_chores_go_on_after_a_failure_until_they_are_cancelled(site, monkeypatch):
    monkeypatch.setattr(upkeep, "_CHORE_SECONDS", 0.01)
    rounds = threading.Semaphore(0)

    def failing():
        rounds.release()
        raise OSError

    chores = upkeep.start_chores(failing)
    assert all(rounds.acquire(timeout=10) for _ in range(2))
    chores.cancel()
    assert chores.ended.wait(10)
