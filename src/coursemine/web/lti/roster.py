"""The roster service (Names and Role Provisioning), and the key that the tool shows to it.

The service's answer is never stored or logged.
"""

import functools
import logging
import time
from concurrent.futures import CancelledError
from typing import Any

from django.core.cache import cache
from django.urls import reverse
from filelock import FileLock
from jwcrypto.jwk import JWK
from pylti1p3.exception import LtiException
from pylti1p3.names_roles import NamesRolesProvisioningService
from pylti1p3.registration import Registration
from pylti1p3.service_connector import ServiceConnector

from coursemine.api.lms_course import take_class_list
from coursemine.api.roster import Roster
from coursemine.atomic import write_private
from coursemine.errors import CoursemineError
from coursemine.language import _
from coursemine.web import background
from coursemine.web.config import current
from coursemine.web.lti import grants
from coursemine.web.lti.claims import roles_of
from coursemine.web.lti.models import MOODLE, Context, Grant
from coursemine.web.models import STUDENT, TEACHER, TUTOR
from coursemine.web.sso.outgoing import Outgoing, RemoteError, not_understood

log = logging.getLogger("coursemine")

Member = dict[str, Any]

_MOST_SECONDS, _MOST_PAGES = 120, 2000
_PAUSE_SECONDS, _LAUNCH_WAITS_SECONDS = 600, 3


class _Connector(ServiceConnector):
    """Keeps the access token for the pages of one list."""

    _token: str | None = None

    def _get_cached_access_token(self, scope_key: str) -> str | None:
        return self._token

    def _cache_access_token(self, scope_key: str, access_token: str, expires_in: float) -> None:
        self._token = access_token


def with_own_key() -> Registration:
    """A registration that holds the tool's key pair, which is made on first use."""
    private, public = _key_pair()
    return Registration().set_tool_private_key(private).set_tool_public_key(public)


def members(context: Context) -> list[Member]:
    """The course's active members, staff included."""
    platform, registration = context.platform, with_own_key()
    registration.set_issuer(platform.issuer).set_client_id(platform.client_id)
    registration.set_auth_token_url(platform.token_url).set_auth_audience(platform.token_audience)
    with Outgoing(platform.addresses) as outgoing:
        outgoing.guard.check(context.roster_url)
        service = NamesRolesProvisioningService(
            _Connector(registration, outgoing), {"context_memberships_url": context.roster_url}
        )
        try:
            return [m for m in _pages(service) if m.get("status", "Active") == "Active"]
        except (LtiException, ValueError, KeyError, TypeError, AttributeError):
            raise not_understood(context.roster_url) from None
        except RemoteError as error:
            if platform.kind != MOODLE or error.status != 404:
                raise
            # Moodle fetches the tool's key to check the request, and fails without a word.
            advice = _(
                "Moodle answers so when it cannot fetch {address}. Its outgoing rules block "
                "private addresses and unusual ports: check curlsecurityblockedhosts and "
                "curlsecurityallowedport under Site administration → Security → HTTP security. "
                "Moodle must also trust this server's certificate.",
                address=current().address + reverse("lti-keys"),
            )
            raise RemoteError(f"{error} {advice}") from None


def as_roster(context: Context, listed: list[Member]) -> Roster:
    return Roster.from_members(listed, ids=context.platform.kind == MOODLE)


def refresh(context: Context) -> None:
    """Bring roles and the class list up to the platform's. Without its answer, they stay."""
    try:
        listed = members(context)
        cache.delete(grants.trouble_key(context.platform))
        grants.follow_roster(context, listed)
        if course := grants.course_of(context):
            students = _students(context, listed)
            # Moodle lists whoever cannot edit the course as a learner.
            tutors = context.platform.kind == MOODLE
            take_class_list(
                current().home, course.id, as_roster(context, students), with_tutors=tutors
            )
    except CoursemineError as error:
        cache.set(grants.trouble_key(context.platform), str(error), None)
        log.warning("The roster of a course of %s was not used: %s", context.platform.source, error)


def refresh_soon(context: Context, *, wait: bool) -> None:
    """Refresh in the background, at most every ten minutes.

    A launch whose role depends on the answer may `wait` a moment for it.
    """
    if cache.add(f"roster:{context.pk}", True, _PAUSE_SECONDS):
        task = background.Task(background.ROSTERS, functools.partial(_refresh_in_thread, context))
        task.ended.wait(_LAUNCH_WAITS_SECONDS if wait else 0)


@functools.cache
def _key_pair() -> tuple[str, str]:
    path = current().folder / "lti-key.pem"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            made = JWK.generate(kty="RSA", size=2048)
            write_private(path, made.export_to_pem(private_key=True, password=None).decode())
    private = path.read_text(encoding="ascii")
    return private, JWK.from_pem(private.encode()).export_to_pem().decode()


def _students(context: Context, listed: list[Member]) -> list[Member]:
    """The listed learners, without those whom a launch has shown to be staff."""
    teaching = Grant.objects.filter(context=context, name__in=(TEACHER, TUTOR))
    teachers = set(teaching.values_list("account__username", flat=True))
    return [
        member
        for member in listed
        if STUDENT in roles_of(member.get("roles"))
        if grants.account_name(context.platform, str(member.get("user_id"))) not in teachers
    ]


def _refresh_in_thread(context: Context) -> None:
    try:
        refresh(context)
    except CancelledError:
        raise
    except Exception as error:  # its message may quote the roster
        log.error("Reading a roster failed with %s.", type(error).__name__)


def _pages(service: NamesRolesProvisioningService) -> list[Member]:
    """The members on all pages, or an error: part of a list would end the other enrolments."""
    found: list[Any] = []
    address, deadline = None, time.monotonic() + _MOST_SECONDS
    for _page in range(_MOST_PAGES):
        background.stop_if_cancelled()
        answer = service.get_nrps_data(address)
        found += answer["body"]["members"]
        if not (address := answer["next_page_url"]):
            return found
        if time.monotonic() > deadline:
            break
    raise ValueError
