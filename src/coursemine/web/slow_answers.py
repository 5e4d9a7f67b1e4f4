"""Answers that take a while.

The browser asks again until one is ready, so it holds no thread of the server. One that nobody
asks for any more is cancelled.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

from coursemine.errors import LimitError
from coursemine.language import _, language
from coursemine.web.background import ANSWERS, Task
from coursemine.web.pages import is_partial
from coursemine.web.policy import Request

T = TypeVar("T")

PATIENCE_SECONDS = 1.0
ABANDONED_SECONDS = 5.0
MOST_QUESTIONS = 6  # for one account


class StillWorkingError(Exception):
    """The answer is being made. Ask again."""


@dataclass(frozen=True)
class _Question:
    account: int
    path: str
    query: str
    language: str


_answers: dict[_Question, Task] = {}
_answers_lock = threading.Lock()


def awaited(request: Request, work: Callable[[], T]) -> T:
    """The work's result, or `StillWorkingError`. A client that would not ask again waits."""
    if not _asks_again(request):
        return work()
    account, polls = request.reader.signed_in.pk, is_poll(request)
    question = _Question(account, request.path, request.GET.urlencode(), language())
    if not polls:
        _drop(lambda one: (one.account, one.path) == (account, request.path) and one != question)
    task = _answering(question, work)
    if not task.ended.wait(0 if polls else PATIENCE_SECONDS):
        raise StillWorkingError
    _drop(lambda one: one == question)
    try:
        answer: T = task.outcome()
    except CancelledError:  # from another window, while this request waited
        raise StillWorkingError from None
    return answer


def is_poll(request: Request) -> bool:
    return "X-Poll" in request.headers


def cancel_answer(account: int, path: str) -> None:
    _drop(lambda one: (one.account, one.path) == (account, path))


def _asks_again(request: Request) -> bool:
    is_page = is_partial(request) or "text/html" in request.headers.get("Accept", "")
    return is_page and "X-Glance" not in request.headers


def _answering(question: _Question, work: Callable[[], Any]) -> Task:
    """The question's task, which is started if need be, and wanted for a while longer."""
    drop_abandoned()
    with _answers_lock:
        if question not in _answers:
            if sum(one.account == question.account for one in _answers) >= MOST_QUESTIONS:
                raise LimitError(_("Several of your questions are being answered. Wait for them."))
            _answers[question] = Task(ANSWERS, work, copy_context())
        _answers[question].wanted_until = time.monotonic() + ABANDONED_SECONDS
        return _answers[question]


def drop_abandoned() -> None:
    _drop(lambda one: not _answers[one].is_wanted)


def _drop(chosen: Callable[[_Question], bool]) -> None:
    with _answers_lock:
        for question in list(filter(chosen, _answers)):
            _answers.pop(question).cancel()
