"""The process that one job of `background` runs in.

It imports this module before Django is set up, so nothing here may import the models. The work and
its result are passed in memory, so neither is ever on the disk.
"""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from coursemine.errors import CoursemineError, LimitError, SettingError, WarehouseError
from coursemine.language import _, translated
from coursemine.parameters import spelled_for
from coursemine.web.config import Config, current
from coursemine.web.settings import configure

log = logging.getLogger("coursemine")

_line: Any = None  # in a job's process, its connection to the server
_spares: list["Worker"] = []  # at most one
_spare_lock = threading.Lock()


class Worker:
    """A process for one job. It loads the libraries, and then waits to be told its work."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.line, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(current(), theirs), daemon=True)
        with theirs:
            self.process.start()

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.line.close()


def keep_one_ready() -> None:
    """Start a spare process, because starting one takes longer than most jobs do."""
    with _spare_lock:
        if not _spares:
            _spares.append(Worker())


def next_worker() -> Worker:
    """The spare process, or else a new one."""
    with _spare_lock:
        spare = _spares.pop() if _spares else None
    return spare if spare and spare.process.is_alive() else Worker()


def last_call() -> None:
    """Within a job: from here on it cannot be cancelled, so the server always learns its result."""
    _line.send(("last call", None))
    _line.recv()


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > logging.DEBUG:
            _line.send(("progress", record.getMessage()))
        elif hasattr(record, "fraction"):
            _line.send(("fraction", record.fraction))


def _serve(config: Config, line: Any) -> None:
    global _line
    _line = line
    _end_with_server()
    if hasattr(os, "nice"):
        os.nice(10)
    configure(config)
    for module in ("coursemine.web.urls", "coursemine.sources.readers"):
        import_module(module)
    log.addHandler(_Progress())
    log.setLevel(logging.DEBUG)
    with suppress(EOFError):
        _work(line, *line.recv())


def _work(line: Any, work: Callable[[], Any], code: str) -> None:
    gc.set_threshold(500_000)  # Joining files makes many objects and little garbage.
    with translated(code), spelled_for("browser"):
        try:
            line.send(("result", work()))
        except CoursemineError as error:
            kinds = (WarehouseError, SettingError, LimitError, CoursemineError)
            kind = next(kind for kind in kinds if isinstance(error, kind))
            line.send(("error", kind(str(error))))
        except Exception as error:
            # The message may quote a row of the file, so only the place goes to the log.
            line.send(("fault", "".join(traceback.format_tb(error.__traceback__))))
            problem = _(
                "The work failed by a fault of ours ({kind}). Please report it.",
                kind=type(error).__name__,
            )
            line.send(("error", CoursemineError(problem)))


def _end_with_server() -> None:
    """Within a process that the server started: do not outlive it, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server handles Ctrl-C

    def wait() -> None:
        server = multiprocessing.parent_process()
        assert server
        server.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
