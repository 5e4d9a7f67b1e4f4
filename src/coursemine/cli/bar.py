"""The log on standard error, with a progress bar below it where that is a terminal."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# Quick work shows no bar, and does not load the library for one.
_DELAY_SECONDS = 0.7


@contextmanager
def logged() -> Iterator[None]:
    log, has_bar = logging.getLogger("coursemine"), sys.stderr.isatty()
    handler = _WithBar() if has_bar else logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.DEBUG if has_bar else logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.close()


class _WithBar(logging.Handler):
    """Draws the steps of `meter`. Those of a server's threads are nobody's to watch."""

    def __init__(self) -> None:
        super().__init__()
        self._bar: Progress | None = None
        self._timer: threading.Timer | None = None
        self._text, self._fraction = "", 0.0
        self._changing = threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        fraction = getattr(record, "fraction", None)
        if record.levelno >= logging.INFO:
            print(self.format(record), file=sys.stderr, flush=True)
        elif not hasattr(record, "fraction"):
            return
        elif self._timer and fraction == 1:
            self.close()
        elif self._timer or (threading.current_thread() is threading.main_thread()):
            self._text, self._fraction = record.getMessage(), fraction or 0
            self._draw()
            if not self._timer and fraction != 1:
                self._timer = threading.Timer(_DELAY_SECONDS, self._begin)
                self._timer.start()

    def close(self) -> None:
        with self._changing:
            if self._timer:
                self._timer.cancel()
            if self._bar:
                self._bar.stop()
            self._timer = self._bar = None

    def _begin(self) -> None:
        from rich import progress
        from rich.console import Console

        with self._changing:
            if self._timer is threading.current_thread():
                self._bar = progress.Progress(
                    progress.TextColumn("{task.description}", markup=False),
                    progress.BarColumn(),
                    progress.TaskProgressColumn(),
                    progress.TimeElapsedColumn(),
                    console=Console(stderr=True, soft_wrap=True),
                    transient=True,
                    redirect_stdout=False,
                )
                self._bar.add_task("", total=None)
                self._draw()
                self._bar.start()

    def _draw(self) -> None:
        if self._bar:
            total = 1 if self._fraction else None
            (task,) = self._bar.task_ids
            self._bar.update(task, description=self._text, completed=self._fraction, total=total)
