"""What the server does by itself: warming up, and repeating its chores."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from django.core.management import call_command
from django.db import connections
from django.template import engines
from django.urls import reverse

from coursemine.api.examples import example
from coursemine.web import worker
from coursemine.web.background import CHORES, Task, pool, stop_if_cancelled
from coursemine.web.config import current
from coursemine.web.institution import institution
from coursemine.web.slow_answers import drop_abandoned
from coursemine.web.syncing import start_sync

log = logging.getLogger("coursemine")

_CHORE_SECONDS = 30


warming = threading.Event()


def start_warm_up() -> None:
    """Load templates, libraries and the search kernels before the first visitor needs them."""
    warming.set()
    # Not on the pool: compiling has no checkpoint, and would hold up the server's exit.
    threading.Thread(target=_warm_up, daemon=True).start()


def start_chores(*chores: Callable[[], object]) -> Task:
    """Start repeating these chores, the server's own and the scheduled sync."""
    own = drop_abandoned, partial(call_command, "clearsessions"), institution.keep_up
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
