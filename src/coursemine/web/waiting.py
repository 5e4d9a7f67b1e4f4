"""Slow answers. The browser asks again until one is ready, so it holds no thread of the server.

Work that nobody asks for any more is ended, whether its reader cancelled it, changed the question
or closed the page.
"""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import close_old_connections

from coursemine.errors import LimitError
from coursemine.language import _, language
from coursemine.mining.limits import checkpoint
from coursemine.web import jobs
from coursemine.web.pages import is_partial
from coursemine.web.policy import Request

T = TypeVar("T")

PATIENCE_SECONDS = 1.0
ABANDONED_SECONDS = 5.0
MOST_TASKS = 6  # for one account

_threads = ThreadPoolExecutor(32, "answer")
_lock = threading.Lock()


class StillWorkingError(Exception):
    """The answer is being made. Ask again."""


@dataclass(frozen=True)
class _Question:
    account: int
    path: str
    query: str
    language: str


@dataclass
class _Task:
    wanted_until: float = float("inf")
    future: Future[Any] = field(init=False)

    @property
    def is_wanted(self) -> bool:
        return time.monotonic() < self.wanted_until

    def run(self, work: Callable[[], T]) -> T:
        close_old_connections()
        checkpoint.set(self._check)
        self._check()
        return work()

    def _check(self) -> None:
        if not self.is_wanted:
            raise CancelledError


_tasks: dict[_Question, _Task] = {}


def awaited(request: Request, work: Callable[[], T]) -> T:
    """Raises `StillWorkingError` if it takes long. A client that would not ask again waits."""
    if not _asks_again(request):
        return work()
    account, polls = request.reader.signed_in.pk, is_poll(request)
    question = _Question(account, request.path, request.GET.urlencode(), language())
    if not polls:
        _end(lambda one: (one.account, one.path) == (account, request.path) and one != question)
    task = _task(question, work)
    if not wait([task.future], 0 if polls else PATIENCE_SECONDS).done:
        raise StillWorkingError
    _end(lambda one: one == question)
    try:
        answer: T = task.future.result()
    except CancelledError:  # from another window, while this request waited
        raise StillWorkingError from None
    return answer


def apart(work: Callable[[], T]) -> T:
    """For work with no checkpoints of its own: it runs in a process, which is ended instead."""
    job = jobs.Job(work, places=jobs.ANSWERING)
    try:
        while not job.ended.wait(0.05):
            checkpoint.get()()
    finally:
        job.cancel()
    if job.error:
        raise job.error
    answer: T = job.result
    return answer


def is_poll(request: Request) -> bool:
    return "X-Poll" in request.headers


def cancel(account: int, path: str) -> None:
    _end(lambda one: (one.account, one.path) == (account, path))


def cancel_all() -> None:
    _end(lambda _one: True)


def forget_abandoned() -> None:
    _end(lambda one: not _tasks[one].is_wanted)


def _asks_again(request: Request) -> bool:
    is_page = is_partial(request) or "text/html" in request.headers.get("Accept", "")
    return is_page and "X-Glance" not in request.headers


def _task(question: _Question, work: Callable[[], Any]) -> _Task:
    forget_abandoned()
    with _lock:
        if question not in _tasks:
            if sum(one.account == question.account for one in _tasks) >= MOST_TASKS:
                raise LimitError(_("Several of your questions are being answered. Wait for them."))
            task = _tasks[question] = _Task()
            task.future = _threads.submit(contextvars.copy_context().run, task.run, work)
        _tasks[question].wanted_until = time.monotonic() + ABANDONED_SECONDS
        return _tasks[question]


def _end(chosen: Callable[[_Question], bool]) -> None:
    with _lock:
        for question in list(filter(chosen, _tasks)):
            _tasks.pop(question).wanted_until = 0
