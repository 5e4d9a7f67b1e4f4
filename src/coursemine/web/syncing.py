"""The one sync that may be running, by the schedule or at an administrator's wish."""

import logging
import threading
from functools import partial

from coursemine.web.background import Job, is_unended
from coursemine.web.courses.opened import warehouse

log = logging.getLogger("coursemine")

_sync: Job | None = None
_sync_lock = threading.Lock()


def running_sync() -> Job | None:
    return _sync if is_unended(_sync) else None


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
