"""What the server does by itself: warming up, scheduled syncs, and throwing old things away."""

import gc
import logging
import threading
import time

from django.core.management import call_command
from django.db import connections
from django.template import engines
from django.urls import reverse

from coursemine.api.examples import example
from coursemine.web import jobs, syncing, uploads, waiting
from coursemine.web.config import current
from coursemine.web.institution import upkeep
from coursemine.web.lti.grants import forget_expired
from coursemine.web.who.views import forget_old_uses

log = logging.getLogger("coursemine")

_ROUND_SECONDS = 30

warming = threading.Event()


def warm_up() -> None:
    """Pay now for what a process pays once: templates, libraries and the search kernels."""
    warming.set()
    try:
        reverse("start")
        templates = engines["jinja2"].env  # type: ignore[attr-defined]
        for name in templates.list_templates(["html"]):
            templates.get_template(name)
        course = example()
        results = course.findings(), course.timeline(), course.rules(top=5), course.fuzzy("Exam")
        for result in results:
            result.to_text()
        jobs.keep_one_ready()
        gc.freeze()  # or each full collection would pass over all the libraries, while pages wait
    finally:
        warming.clear()


def keep_house() -> None:
    every = current().sync_seconds
    next_sync = time.monotonic()
    while True:
        try:
            uploads.discard_old()
            waiting.forget_abandoned()
            call_command("clearsessions")
            forget_expired()
            forget_old_uses()
            upkeep.keep_up()
            if every and time.monotonic() >= next_sync:
                next_sync = time.monotonic() + every
                syncing.start()
        except Exception:
            log.exception("A routine task failed, and will be tried again.")
        finally:
            connections.close_all()
        time.sleep(min(_ROUND_SECONDS, every or _ROUND_SECONDS))
