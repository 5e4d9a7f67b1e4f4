"""The server's background work. All of it runs as a `Task` on one pool, and can be cancelled.

A task in a thread stops at its next checkpoint. A `Job` runs in a process, which is killed instead.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, TypeVar

from django.db import close_old_connections

from coursemine.errors import CoursemineError, LimitError
from coursemine.language import _, language, translated
from coursemine.mining.limits import checkpoint
from coursemine.parameters import spelled_for
from coursemine.web import worker

log = logging.getLogger("coursemine")

T = TypeVar("T")

_POLL_SECONDS = 0.05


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


def is_unended(task: Task | None) -> bool:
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
