"""Roles that a platform gives. Each lasts 12 hours, or until the platform says otherwise."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.auth.hashers import make_password
from django.core.cache import cache
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from coursemine.analyses.progress import person_with, student_key
from coursemine.api.lms_course import course_with
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.web.accounts import LOCKED
from coursemine.web.config import current
from coursemine.web.courses.opened import OpenCourse, warehouse
from coursemine.web.lti import claims as read
from coursemine.web.lti.claims import CLAIM, Claims
from coursemine.web.lti.models import MOODLE, Context, Grant, Platform, RegistrationLink, UsedNonce
from coursemine.web.models import STUDENT, TEACHER, TUTOR, Account, Role

LASTS = timedelta(hours=12)
_PREFIX = "(lms "  # brackets are not allowed in the names that people choose


def account_name(platform: Platform, subject: str) -> str:
    """The name of a person's account: a keyed hash, and not their pseudonym in the warehouse."""
    person = repr((platform.issuer, platform.client_id, subject))
    return f"{_PREFIX}{salted_hmac('lti', person, algorithm='sha256').hexdigest()[:24]})"


def course_of(context: Context) -> StoredCourse | None:
    source = context.platform.source
    if context.lms_id and (course := course_with(current().home, source, context.lms_id)):
        return course
    with suppress(SettingError):  # it may have been deleted
        if context.course_id and (course := warehouse().find(context.course_id)).source == source:
            return course
    return None


@dataclass(frozen=True)
class Admitted:
    account: Account
    context: Context
    course: StoredCourse | None
    roles: set[str]
    is_in_data: bool  # as a student or a tutor


def admit(platform: Platform, claims: Claims) -> Admitted:
    """Give the person exactly the roles that this launch names in its course."""
    context = _context(platform, claims)
    names, course = _roles(context, claims), course_of(context)
    keys = _own_keys(platform, claims, course) if course and names & {STUDENT, TUTOR} else ""
    with transaction.atomic():
        account, is_new = Account.objects.select_for_update().get_or_create(
            username=account_name(platform, claims["sub"]),
            defaults={"password": make_password(None)},
        )
        if not account.is_active:
            raise SettingError(_(LOCKED))
        held = [] if is_new else list(_same_course(context).filter(account=account))
        if ended := [grant.pk for grant in held if grant.name not in names]:
            revoke(Grant.objects.filter(pk__in=ended))
        own = {grant.name: grant for grant in held if grant.context_id == context.pk}
        for name in names:
            grant = own.get(name) or Grant(account=account, context=context, name=name)
            grant.until = timezone.now() + LASTS
            # A role that rests on the last roster ends when the next one lacks it.
            grant.listed |= name == TEACHER and account.username in (editors_of(context) or ())
            _give_role(grant, course, keys if name in (STUDENT, TUTOR) else "")
    return Admitted(account, context, course, names, bool(keys))


@transaction.atomic
def revoke(grants: QuerySet[Grant]) -> None:
    roles = list(grants.exclude(role=None).values_list("role", flat=True))
    grants.delete()
    Role.objects.filter(pk__in=roles, grants=None).delete()


@transaction.atomic
def hand_over(context: Context, uploader: Account, course: StoredCourse) -> None:
    """Tie an uploaded course to its context, and replace the uploader's role by granted ones."""
    context.course_id = course.id
    Context.objects.filter(pk=context.pk).update(course_id=course.id)
    Role.objects.filter(account=uploader, course_id=course.id).delete()
    for grant in Grant.objects.filter(context=context).exclude(name=STUDENT):
        _give_role(grant, course, "")


def follow_roster(context: Context, members: Iterable[Mapping[str, Any]]) -> None:
    """End the roles that the roster has shown before, and shows no longer.

    Moodle's roster also tells a teacher from a tutor: it lists only those who may edit the course
    as instructors, and tutors as learners.
    """
    listed = {
        (account_name(context.platform, str(member.get("user_id"))), name)
        for member in members
        for name in read.roles_of(member.get("roles"))
    }
    grants = Grant.objects.filter(context=context)
    if context.platform.kind == MOODLE:
        editors = {account for account, name in listed if name == TEACHER}
        cache.set(_editors_key(context), editors, LASTS.total_seconds())
        _promote(context, editors)
        listed |= {(account, TUTOR) for account, name in listed if name == STUDENT}
    held = grants.values_list("pk", "account__username", "name")
    shown = [pk for pk, account, name in held if (account, name) in listed]
    revoke(grants.filter(listed=True).exclude(pk__in=shown))
    grants.filter(pk__in=shown).update(listed=True)


def editors_of(context: Context) -> set[str] | None:
    """The accounts that may edit the course in Moodle. None until its roster has been read."""
    editors: set[str] | None = cache.get(_editors_key(context))
    return editors


def trouble_key(platform: Platform) -> str:
    """Where the cache holds why the platform's roster service last failed."""
    return f"roster-trouble:{platform.pk}"


def forget_expired() -> None:
    """Delete expired grants, nonces and links, and launched accounts that then hold nothing."""
    now = timezone.now()
    revoke(Grant.objects.filter(until__lt=now))
    for model in (UsedNonce, RegistrationLink):
        model.objects.filter(until__lt=now).delete()
    launched = Account.objects.filter(username__startswith=_PREFIX, date_joined__lt=now - LASTS)
    ordinary = launched.filter(is_active=True, is_superuser=False, may_upload=False)
    idle = ordinary.filter(grants=None, roles=None, saved=None, identities=None)
    idle.exclude(tokens__revoked=False).delete()


def _editors_key(context: Context) -> str:
    return f"editors:{context.pk}"


def _roles(context: Context, claims: Claims) -> set[str]:
    """The launch's roles. Moodle calls tutors instructors too, so that needs the roster's word."""
    given = claims[f"{CLAIM}roles"]
    names = read.roles_of(given)
    if context.platform.kind != MOODLE or TEACHER not in names or read.SITE_ADMINISTRATOR in given:
        return names
    edits = account_name(context.platform, claims["sub"]) in (editors_of(context) or ())
    return names if edits else names - {TEACHER} | {TUTOR}


def _promote(context: Context, editors: set[str]) -> None:
    course = course_of(context)
    with transaction.atomic():
        tutors = Grant.objects.filter(context=context, name=TUTOR, account__username__in=editors)
        for tutor in tutors:
            grant, _new = Grant.objects.update_or_create(
                account=tutor.account,
                context=context,
                name=TEACHER,
                defaults={"until": tutor.until, "listed": True},
            )
            _give_role(grant, course, "")
        revoke(tutors)


def _context(platform: Platform, claims: Claims) -> Context:
    key, title, label = (read.text(claims, f"{CLAIM}context", f) for f in ("id", "title", "label"))
    said = {
        "title": (title or label or key)[:200],
        "lms_id": read.course_id(platform.kind, claims),
        "roster_url": read.roster_url(claims),
    }
    context, _new = Context.objects.get_or_create(
        platform=platform, deployment=claims[f"{CLAIM}deployment_id"], key=key, defaults=said
    )
    context.platform = platform
    if any(getattr(context, field) != value for field, value in said.items()):
        vars(context).update(said)
        context.save(update_fields=list(said))
    return context


def _same_course(context: Context) -> QuerySet[Grant]:
    """The grants for the context's course, also through the platform's other deployments."""
    same = Q(context=context)
    if context.lms_id:
        same |= Q(context__platform=context.platform, context__lms_id=context.lms_id)
    return Grant.objects.filter(same)


def _give_role(grant: Grant, course: StoredCourse | None, keys: str) -> None:
    """Save the grant, with its role if the course has data."""
    before, grant.role = grant.role_id, None
    if course and (keys or grant.name != STUDENT):
        role, is_new = Role.objects.get_or_create(
            account_id=grant.account_id,
            name=grant.name,
            course_id=course.id,
            defaults={"student_keys": keys},
        )
        # One that an administrator gave stays theirs.
        if is_new or role.pk == before or Grant.objects.filter(role=role).exists():
            if role.student_keys != keys:
                Role.objects.filter(pk=role.pk).update(student_keys=keys)
            grant.role = role
    grant.save()
    if before and before != grant.role_id:
        Role.objects.filter(pk=before, grants=None).delete()


def _own_keys(platform: Platform, claims: Claims, course: StoredCourse) -> str:
    """The first of the person's keys that is in the course's data, or "" if none is."""
    pseudonyms, data = warehouse().pseudonyms(course.source), OpenCourse.of(course.id).course.data
    keys = [student_key(pseudonyms, *pair) for pair in read.identities(platform.kind, claims)]
    for key in keys:
        if (person := person_with(data, [key])) is not None:
            # An address can pass to someone else. A record under another id is not theirs.
            is_doubtful = key != keys[0] and keys[0].startswith("id:")
            return (
                "" if is_doubtful and data.aliases.filter(person=person, kind="id").height else key
            )
    return ""
