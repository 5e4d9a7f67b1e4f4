"""The rosters that teachers have brought, in this process's memory alone, and each use of them."""

import threading
import time
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import polars as pl
from django.conf import settings
from django.contrib.auth.signals import user_logged_out
from django.dispatch import receiver
from django.utils import timezone

from coursemine.api import naming
from coursemine.api.roster import Roster
from coursemine.errors import CoursemineError
from coursemine.examples.running import RUNNING, running_roster
from coursemine.language import _
from coursemine.warehouse.storage.home import Home
from coursemine.warehouse.storage.store import Store
from coursemine.web import tutors
from coursemine.web.config import current
from coursemine.web.courses.opened import OpenCourse, warehouse
from coursemine.web.lti.models import Context, Grant
from coursemine.web.models import TEACHER, TUTOR, Account
from coursemine.web.policy import Reader, is_own_course
from coursemine.web.sso import require_extra
from coursemine.web.who.models import Permission, Use

LOG_KEPT = timedelta(days=365)
# A log has no addresses, so the gradebook of an earlier upload is still of use.
_MOST_ROSTERS = 3
# So long a platform's list is used before it is asked again, and its failure is not tried again.
_FRESH_SECONDS = 600


@dataclass
class Kept:
    """What one teacher has for one course."""

    rosters: list[Roster]  # the latest first
    from_service: bool = False
    problem: str | None = None
    since: float = field(default_factory=time.monotonic)
    matched: tuple[str, pl.DataFrame] | None = None  # with the course's revision

    @property
    def is_over(self) -> bool:
        seconds = _FRESH_SECONDS if self.from_service else settings.SESSION_COOKIE_AGE
        return bool(time.monotonic() - self.since > seconds)


_kept: dict[tuple[int, int], Kept] = {}
_lock = threading.Lock()


def is_allowed(reader: Reader, course_id: int) -> bool:
    return reader.may("who", course_id) and (not current().accounts or Permission.objects.exists())


def keep(reader: Reader, course_id: int, roster: Roster) -> Kept:
    key = reader.signed_in.pk, course_id
    with _lock:
        before = _kept.get(key)
        earlier = before.rosters if before and not before.from_service else []
        kept = _kept[key] = Kept([roster, *earlier][:_MOST_ROSTERS])
    return kept


def keep_uploaded(reader: Reader, course_id: int, roster: Roster) -> None:
    if is_allowed(reader, course_id) and roster.people.height:
        keep(reader, course_id, roster)


def forget(*, account: int | None = None, course_id: int | None = None) -> None:
    """Drop the rosters of an account, of a course, of both together, or all."""
    with _lock:
        for key in [k for k in _kept if account in (None, k[0]) and course_id in (None, k[1])]:
            del _kept[key]


@receiver(user_logged_out)
def _forget_on_signing_out(user: Account | None, **_more: Any) -> None:
    if user:
        forget(account=user.pk)


def forget_old() -> None:
    with _lock:
        for key in [key for key, kept in _kept.items() if kept.is_over]:
            del _kept[key]
    Use.objects.filter(time__lt=timezone.now() - LOG_KEPT).delete()


def kept_for(reader: Reader, opened: OpenCourse) -> Kept | None:
    """The teacher's own roster, or else the platform's. None if they may see no names."""
    if not is_allowed(reader, opened.stored.id):
        return None
    kept = _whole(reader, opened)
    if not (kept.rosters and tutors.is_limited(reader, opened)):
        return kept
    rosters = tutors.of_own_groups(reader, opened, kept.rosters, from_platform=kept.from_service)
    problem = _(
        "A tutor sees the names of their own groups, and this course's data has you in none. "
        "Choose your own list of participants, or ask the course's teacher."
    )
    return replace(kept, rosters=rosters, matched=None, problem=None if rosters else problem)


def _whole(reader: Reader, opened: OpenCourse) -> Kept:
    key = reader.signed_in.pk, opened.stored.id
    if (kept := _kept.get(key)) and not kept.is_over:
        return kept
    try:
        roster = _from_platform(reader, opened)
    except CoursemineError:  # its words are for an administrator
        problem = _("The learning platform did not give the names. Choose a file that has them.")
        fresh = Kept([], from_service=True, problem=problem)
    else:
        fresh = Kept([roster] if roster else [], from_service=True)
    if fresh.rosters or fresh.problem:
        with _lock:
            _kept[key] = fresh
    return fresh


def shown(reader: Reader, opened: OpenCourse, question: str, students: int) -> pl.DataFrame | None:
    """The course's names, if the teacher has any. This counts as a use of them."""
    kept = kept_for(reader, opened)
    if not kept or not kept.rosters:
        return None
    if not kept.matched or kept.matched[0] != opened.stored.revision:
        pseudonyms = warehouse().pseudonyms(opened.stored.source)
        names = naming.names_of(opened.course.data, kept.rosters, pseudonyms)
        kept.matched = opened.stored.revision, names
    log_use(reader, opened, kept, question, students)
    return kept.matched[1]


def log_use(reader: Reader, opened: OpenCourse, kept: Kept, question: str, students: int) -> None:
    Use.objects.create(
        account=reader.signed_in.username,
        course_id=opened.stored.id,
        course=opened.stored.name,
        question=question,
        students=students,
        from_service=kept.from_service,
    )


def _from_platform(reader: Reader, opened: OpenCourse) -> Roster | None:
    if service := _service(reader, opened.stored.id):
        require_extra()
        from coursemine.web.lti import roster

        return roster.as_roster(service, roster.members(service))
    if opened.stored.name == f"{RUNNING} (simulated)":
        return Roster.of(running_roster())
    store = Store(Home.at(current().home))
    if is_own_course(reader, opened.stored.id) and naming.connection_of(store, opened.stored):
        return naming.of_stored(store, opened.stored, None)[0]
    return None


def _service(reader: Reader, course_id: int) -> Context | None:
    """The platform's course whose roster service the reader may use.

    Only for someone whom the platform itself has made this course's teacher or tutor.
    """
    own = Grant.objects.filter(account=reader.account, name__in=(TEACHER, TUTOR))
    own = own.filter(role__course_id=course_id, until__gt=timezone.now())
    grant = own.exclude(context__roster_url="").first()
    return grant.context if grant else None
