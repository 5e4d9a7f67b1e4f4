"""The server's background work. All of it runs as a `Task` on one pool, and can be cancelled.

A task in a thread stops at its next checkpoint. A `Job` runs in a process, which is killed instead.
"""

import gc
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, TypeVar

import polars as pl
from django.core.management import call_command
from django.db import close_old_connections, connections
from django.template import engines
from django.urls import reverse

from coursemine.api.examples import example
from coursemine.batch.folder import Folder, FolderInUseError
from coursemine.batch.results import Results, unchanged
from coursemine.batch.workers import Finished, on_cores
from coursemine.errors import CoursemineError, LimitError
from coursemine.language import _, language, translated
from coursemine.mining.limits import checkpoint
from coursemine.parameters import spelled_for
from coursemine.web import worker
from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from coursemine.web.pages import is_partial
from coursemine.web.policy import Request

log = logging.getLogger("coursemine")

T = TypeVar("T")

PATIENCE_SECONDS = 1.0
ABANDONED_SECONDS = 5.0
MOST_QUESTIONS = 6  # for one account
_POLL_SECONDS = 0.05
_CHORE_SECONDS = 30
_PAUSE_AFTER_FAILURE_SECONDS = 900


# The pool


@dataclass(eq=False)
class Lane:
    """A kind of work and how many of its tasks run at once. Lanes never wait for each other."""

    places: int
    running: set["Task"] = field(default_factory=set)
    queue: deque["Task"] = field(default_factory=deque)


ANSWERS = Lane(32)
ANSWER_JOBS = Lane(2)  # reports and SQL
IMPORT_JOBS = Lane(2)  # uploads and syncs
ROSTERS = Lane(1)
INSTITUTION = Lane(1)
CHORES = Lane(1)


class Pool:
    """Runs each lane's tasks in order. A task that waits for a place holds no thread."""

    def __init__(self) -> None:
        # Threads start only when needed. Beyond the lanes' places they serve `Task.finish`.
        self._threads = ThreadPoolExecutor(64, "background")
        self._lock = threading.Lock()
        self._unfinished: set[Task] = set()
        self.is_closed = False

    def submit(self, task: "Task") -> None:
        with self._lock:
            if accepted := not self.is_closed:
                self._unfinished.add(task)
                task.lane.queue.append(task)
                self._fill(task.lane)
        if not accepted:
            task.finish()

    def withdraw(self, task: "Task") -> None:
        """Finish the task without running it, unless it has started."""
        with self._lock:
            if task not in task.lane.queue:
                return
            task.lane.queue.remove(task)
            self._unfinished.remove(task)
        task.finish()

    def close(self) -> None:
        """Cancel every task, now and later. Python's exit waits for the threads."""
        with self._lock:
            self.is_closed = True
            tasks = list(self._unfinished)
        for task in tasks:
            task.cancel()

    def _fill(self, lane: Lane) -> None:
        while lane.queue and len(lane.running) < lane.places and not self.is_closed:
            task = lane.queue.popleft()
            lane.running.add(task)
            self._threads.submit(self._run, task)

    def _run(self, task: "Task") -> None:
        try:
            close_old_connections()
            task.run()
        finally:
            with self._lock:
                self._unfinished.remove(task)
                task.lane.running.remove(task)
                self._fill(task.lane)
            task.finish()


pool = Pool()


class Task:
    """Runs `work` in a thread of the pool. Without a `context`, it has the default language."""

    def __init__(self, lane: Lane, work: Callable[[], Any], context: Context | None = None) -> None:
        self.lane, self._work, self._context = lane, work, context or Context()
        self.result: Any = None
        # A task that never gets to run counts as cancelled.
        self.failure: BaseException | None = CancelledError()
        self.wanted_until = inf  # later than this, it counts as cancelled
        self.ended = threading.Event()
        self._cancelled = threading.Event()
        pool.submit(self)

    @property
    def is_wanted(self) -> bool:
        return not self._cancelled.is_set() and time.monotonic() < self.wanted_until

    def cancel(self) -> None:
        """Ask it to stop. Wait for `ended` to know that it has."""
        self._cancelled.set()
        pool.withdraw(self)

    def outcome(self) -> Any:
        """The result of a task that has ended. Raises what the work raised, or `CancelledError`."""
        if self.failure:
            raise self.failure
        return self.result

    def run(self) -> None:
        try:
            self.result, self.failure = self._context.run(self._with_checkpoint), None
        except BaseException as error:  # a panic of Polars is no `Exception`
            self.failure = error

    def finish(self) -> None:
        """Mark the task as ended. Called once, when it has left its lane."""
        del self._work  # it may hold what a user typed, such as students' addresses
        self.ended.set()

    def _with_checkpoint(self) -> Any:
        checkpoint.set(self._check)
        self._check()
        with spelled_for("browser"):
            return self._work()

    def _check(self) -> None:
        if not self.is_wanted:
            raise CancelledError


def stop_if_cancelled() -> None:
    """A checkpoint: raises `CancelledError` within a task that is no longer wanted."""
    checkpoint.get()()


def _unended(task: Task | None) -> bool:
    return task is not None and not task.ended.is_set()


class Job(Task):
    """Runs `work`, which must be picklable, in a process, where it slows no page down.

    `then` is called in the server when the job has ended, also if it failed or was cancelled.
    """

    def __init__(
        self,
        work: Callable[[], Any],
        then: Callable[["Job"], None] = lambda _job: None,
        lane: Lane = IMPORT_JOBS,
    ) -> None:
        self.progress = _("Waiting for other work to finish…")
        self.fraction: float | None = None  # of its present step; see `meter`
        self._then, self._language = then, language()
        super().__init__(lane, partial(self._in_worker, work), copy_context())

    @property
    def succeeded(self) -> bool:
        return self.failure is None

    @property
    def error(self) -> CoursemineError | None:
        """What to tell the user. A cancelled job has none."""
        return self.failure if isinstance(self.failure, CoursemineError) else None

    def stop(self) -> None:
        """Cancel it and wait. One that is past `worker.last_call` ends by itself."""
        self.cancel()
        self.ended.wait()

    def finish(self) -> None:
        if not isinstance(self.failure, CoursemineError | CancelledError | None):
            log.error("A job could not be run.", exc_info=self.failure)
        if self.failure:
            self.failure.__traceback__ = None  # its frames hold the work
        try:
            with translated(self._language), spelled_for("browser"):
                self._then(self)
        except Exception:
            log.exception("A job's result could not be taken over.")
        finally:
            super().finish()
        if not pool.is_closed:
            worker.keep_one_ready()

    def _in_worker(self, work: Callable[[], Any]) -> Any:
        self.progress = _("Starting…")
        try:
            with closing(worker.next_worker()) as process:
                process.line.send((work, self._language))
                return self._follow(process.line)
        except (EOFError, OSError):
            problem = _("The work stopped, perhaps for lack of memory. Try less at once.")
            raise LimitError(problem) from None

    def _follow(self, line: Any) -> Any:
        may_stop = True
        while True:
            if may_stop:
                self._check()
            match line.recv() if line.poll(_POLL_SECONDS) else None:
                case "progress", text:
                    self.progress = text
                case "fault", place:
                    log.error("A job failed here:\n%s", place)
                case "fraction", fraction:
                    self.fraction = fraction
                case "last call", None:
                    may_stop = False
                    line.send(True)
                case "result", result:
                    return result
                case "error", error:
                    raise error


def in_process(work: Callable[[], T]) -> T:
    """The result of work that has no checkpoints. Cancelling the caller ends its process."""
    job = Job(work, lane=ANSWER_JOBS)
    try:
        while not job.ended.wait(_POLL_SECONDS):
            stop_if_cancelled()
    finally:
        job.stop()
    answer: T = job.outcome()
    return answer


# Slow answers. The browser asks again until one is ready, so it holds no thread of the server.
# One that nobody asks for any more is cancelled.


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
    _drop_abandoned()
    with _answers_lock:
        if question not in _answers:
            if sum(one.account == question.account for one in _answers) >= MOST_QUESTIONS:
                raise LimitError(_("Several of your questions are being answered. Wait for them."))
            _answers[question] = Task(ANSWERS, work, copy_context())
        _answers[question].wanted_until = time.monotonic() + ABANDONED_SECONDS
        return _answers[question]


def _drop_abandoned() -> None:
    _drop(lambda one: not _answers[one].is_wanted)


def _drop(chosen: Callable[[_Question], bool]) -> None:
    with _answers_lock:
        for question in list(filter(chosen, _answers)):
            _answers.pop(question).cancel()


# The one sync that may be running, by the schedule or at an administrator's wish

_sync: Job | None = None
_sync_lock = threading.Lock()


def running_sync() -> Job | None:
    return _sync if _unended(_sync) else None


def start_sync(*names: str) -> None:
    """Sync these connections, or all. Does nothing while a sync runs, or if there are none.

    A login that Moodle has refused is not among all: more tries would lock the account.
    """
    global _sync
    with _sync_lock:
        names = names or tuple(
            s.connection for s in warehouse().sync_status() if not s.login_refused
        )
        if names and not running_sync():
            _sync = Job(partial(warehouse().sync, *names), _log_failed_sync)


def _log_failed_sync(job: Job) -> None:
    if job.error:
        log.error("The sync failed: %s", job.error)


# The one refresh of the institution's tables that may be running


class Institution:
    """Keeps the results of all courses up to date with the warehouse."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._task: Task | None = None
        self._failed_at: float | None = None

    def results(self) -> Results:
        return Results(warehouse(), Folder(current().home / "institution"))

    def is_running(self) -> bool:
        return _unended(self._task)

    def has_failed(self) -> bool:
        return self._failed_at is not None

    def refresh(self) -> None:
        """Start a refresh, unless one is running."""
        with self._lock:
            if not self.is_running():
                self._task = Task(INSTITUTION, partial(self._refresh, self.results()))

    def keep_up(self) -> None:
        """Start a refresh if the stored results are out of date.

        Once a provider has asked for the tables, follow the warehouse, also when it forgets.
        """
        kept = self.results()
        if self.is_running() or not kept.folder.last_change():
            return
        stored = kept.warehouse.stored()
        latest = kept.latest(stored)
        with suppress(FolderInUseError):
            if kept.folder.saved() - latest.keys():
                with kept.folder.held():
                    kept.keep_only(kept.latest(stored))
        is_pausing = time.monotonic() < (self._failed_at or -inf) + _PAUSE_AFTER_FAILURE_SECONDS
        if len(unchanged(latest, stored)) < len(stored) and not is_pausing:
            self.refresh()

    def _refresh(self, kept: Results) -> None:
        try:
            with suppress(FolderInUseError, CancelledError), kept.folder.held():
                stored = kept.warehouse.stored()
                kept.update(stored, stored, _on_half_the_cores, reports=False)
            self._failed_at = None
        except Exception:
            self._failed_at = time.monotonic()
            log.exception("The institution's tables could not be brought up to date.")


institution = Institution()


def _on_half_the_cores(courses: Sequence[Any]) -> Finished:
    """Analyse the courses, with a checkpoint after each. The other cores stay free for pages."""
    count = max(1, min(pl.thread_pool_size() // 2, 8))
    with closing(on_cores(count, courses, politely=True)) as finished:
        for one in finished:
            yield one
            stop_if_cancelled()


# What the server does by itself

warming = threading.Event()


def start_warm_up() -> None:
    """Load templates, libraries and the search kernels before the first visitor needs them."""
    warming.set()
    # Not on the pool: compiling has no checkpoint, and would hold up the server's exit.
    threading.Thread(target=_warm_up, daemon=True).start()


def start_chores(*chores: Callable[[], object]) -> Task:
    """Start repeating these chores, the scheduled sync and this module's own upkeep."""
    own = _drop_abandoned, partial(call_command, "clearsessions"), institution.keep_up
    return Task(CHORES, partial(_repeat, [*chores, *own]))


def _warm_up() -> None:
    try:
        reverse("start")
        templates = engines["jinja2"].env  # type: ignore[attr-defined]
        for name in templates.list_templates(["html"]):
            templates.get_template(name)
        course = example()
        results = course.findings(), course.timeline(), course.rules(top=5), course.fuzzy("Exam")
        for result in results:
            result.to_text()
        worker.keep_one_ready()
        gc.freeze()  # or each full collection would pass over all the libraries, while pages wait
    except Exception:
        if not pool.is_closed:  # A process that is ending starts no more threads.
            raise
    finally:
        warming.clear()


def _repeat(chores: Sequence[Callable[[], object]]) -> None:
    every = current().sync_seconds
    next_sync = time.monotonic()
    while True:
        try:
            for chore in chores:
                chore()
            if every and time.monotonic() >= next_sync:
                next_sync = time.monotonic() + every
                start_sync()
        except Exception:
            log.exception("A routine task failed, and will be tried again.")
        finally:
            connections.close_all()
        _sleep(min(_CHORE_SECONDS, every or _CHORE_SECONDS))


def _sleep(seconds: float) -> None:
    """Wait, with checkpoints."""
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        time.sleep(min(left, 0.2))
        stop_if_cancelled()
