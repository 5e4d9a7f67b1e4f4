"""The one refresh of the institution's tables that may be running."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from functools import partial
from math import inf
from typing import Any

import polars as pl

from coursemine.batch.folder import Folder, FolderInUseError
from coursemine.batch.results import Results, unchanged
from coursemine.batch.workers import Finished, on_cores
from coursemine.web.background import INSTITUTION, Task, is_unended, stop_if_cancelled
from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse

log = logging.getLogger("coursemine")

_PAUSE_AFTER_FAILURE_SECONDS = 900


class Institution:
    """Keeps the results of all courses up to date with the warehouse."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._task: Task | None = None
        self._failed_at: float | None = None

    def results(self) -> Results:
        return Results(warehouse(), Folder(current().home / "institution"))

    def is_running(self) -> bool:
        return is_unended(self._task)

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
