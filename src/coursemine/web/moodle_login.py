"""A personal server's page for its owner's own Moodle login: connecting, and refreshing.

The password stays in memory from the form to the end of the sync. Only if its owner says so
does the system's key ring keep it.
"""

import logging
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRefresh

from coursemine import key_ring
from coursemine.api import login, naming
from coursemine.api.roster import Roster
from coursemine.api.warehouse import Warehouse
from coursemine.errors import CoursemineError, SettingError
from coursemine.language import _
from coursemine.warehouse.storage import connections
from coursemine.warehouse.storage.connections import Connection, SyncStatus
from coursemine.warehouse.storage.home import Home
from coursemine.web.background import Job
from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from coursemine.web.pages import is_partial, page
from coursemine.web.policy import Reader, Request
from coursemine.web.who import names

_CHOOSING_SECONDS = 900


@dataclass(frozen=True)
class _Choosing:
    """A login that Moodle has accepted, while its owner ticks courses."""

    url: str
    user: str
    password: str = field(repr=False)
    courses: dict[str, str]
    since: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class _Synced:
    status: SyncStatus
    warnings: list[str]
    rosters: dict[int, Roster]  # by the course's id


@dataclass
class _State:
    """A personal server has one user, and so one of each."""

    choosing: _Choosing | None = None
    job: Job | None = None


_state = _State()


def login_page(request: Request) -> HttpResponse:
    forget_old()
    problem = None
    if request.method == "POST":
        try:
            _act(request)
            return redirect("moodle-login")
        except CoursemineError as error:
            problem = str(error)
    if (job := _state.job) and not job.ended.is_set():
        return page(request, "moodle/working.html", job=job)
    if is_partial(request):
        return HttpResponseClientRefresh()
    _state.job = None
    for warning in job.result.warnings if job and job.succeeded else ():
        messages.warning(request, warning)
    if job and not (problem := problem or _trouble(job)) and job.succeeded:
        messages.success(request, _("Your courses are up to date."))
        return redirect("start")
    choosing = _state.choosing
    before = choosing and _stored(choosing)
    return page(
        request,
        "moodle/login.html",
        400 if problem else 200,
        problem=problem,
        offered=choosing and choosing.courses,
        ticked=before.courses if before else (),
        keeps=bool(before and before.key_ring),
        **for_forms(),
    )


def for_forms() -> dict[str, Any]:
    """What the forms for refreshing need."""
    return {"logins": _logins(), "has_key_ring": key_ring.exists}


def _logins() -> list[tuple[Connection, SyncStatus]]:
    """The connections that are a teacher's login. A shared server offers none."""
    known = {} if current().accounts else connections.load(Home.at(current().home))
    return [(one, warehouse().sync_status(name)[0]) for name, one in known.items() if one.login]


def forget_old() -> None:
    if _state.choosing and time.monotonic() - _state.choosing.since > _CHOOSING_SECONDS:
        _state.choosing = None


def _act(request: Request) -> None:
    sent, job = request.POST, _state.job
    if "cancel" in sent:
        _state.choosing = None
        if job:
            job.stop()
    elif job and not job.ended.is_set():
        return
    elif "refresh" in sent:
        if "key_ring" in sent:
            warehouse().use_key_ring(sent["refresh"])
        _start(request.reader, sent["refresh"], sent.get("password") or None)
    elif "forget" in sent:
        warehouse().use_key_ring(sent["forget"], use=False)
        messages.success(request, _("The key ring no longer has your password."))
    elif "chosen" in sent:
        _connect(request.reader, sent.getlist("courses"), keep="key_ring" in sent)
    else:
        url, user = login.site_address(sent.get("site", "")), sent.get("username", "").strip()
        if not (user and (password := sent.get("password"))):
            raise SettingError(_("Fill in every field."))
        _state.choosing = _Choosing(url, user, password, login.courses_of(url, user, password))


def _connect(reader: Reader, ticked: list[str], *, keep: bool) -> None:
    if not (choosing := _state.choosing):
        raise SettingError(_("That took too long, so the password is forgotten. Give it again."))
    if not (courses := [course for course in choosing.courses if course in ticked]):
        raise SettingError(_("Tick at least one course."))
    before = _stored(choosing)
    name = before.name if before else _free_name(choosing.url)
    warehouse().connect(
        name,
        choosing.url,
        login=choosing.user,
        password=choosing.password,
        key_ring=keep,
        courses=courses,
        timezone=before.timezone if before else None,
        verify=False,
    )
    _state.choosing = None
    _start(reader, name, choosing.password)


def _stored(choosing: _Choosing) -> Connection | None:
    account = choosing.url, choosing.user
    return next((one for one, _status in _logins() if (one.url, one.login) == account), None)


def _free_name(url: str) -> str:
    host = re.sub(r"[^A-Za-z0-9]+", "-", urlsplit(url).hostname or "").strip("-")[:40] or "moodle"
    taken = {status.connection for status in warehouse().sync_status()}
    numbered = (f"{host}-{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (host, *numbered) if name not in taken)


def _start(reader: Reader, name: str, password: str | None) -> None:
    (connection,) = connections.chosen(Home.at(current().home), [name])
    if not (password or (connection.entry and connection.entry.read())):
        raise SettingError(_("Give your Moodle password."))

    def keep_names(job: Job) -> None:
        for course_id, roster in job.result.rosters.items() if job.succeeded else ():
            names.forget(account=reader.signed_in.pk, course_id=course_id)
            names.keep(reader, course_id, roster)

    _state.job = Job(partial(_sync, current().home, name, password), keep_names)


def _sync(home: Path, name: str, password: str | None) -> _Synced:
    """Sync, and fetch the names, which cannot be had later without the password."""
    own, warned = Warehouse(home), BufferingHandler(1000)
    warned.setLevel(logging.WARNING)
    logging.getLogger("coursemine").addHandler(warned)  # the process ends with this job
    (status,) = own.sync(name, password=password)
    (connection,) = connections.chosen(Home.at(home), [name])
    rosters: dict[int, Roster] = {}
    with suppress(CoursemineError):
        if not status.error:
            rosters = naming.taught(replace(connection, password=password), own.stored())
    return _Synced(status, [record.getMessage() for record in warned.buffer], rosters)


def _trouble(job: Job) -> str | None:
    if not job.succeeded:
        return str(job.error) if job.error else None
    status: SyncStatus = job.result.status
    if not (status.error or status.failures or status.courses):
        return _("You no longer teach any of the chosen courses.")
    return status.error or " ".join(status.failures) or None
