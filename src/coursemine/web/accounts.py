"""Accounts, their roles, invitations and API tokens, and signing in."""

import hashlib
import secrets
import threading
import unicodedata
from collections.abc import Iterable
from typing import Any

from django.contrib import auth
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.hashers import check_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from coursemine.analyses.progress import person_with, student_key
from coursemine.errors import SettingError, UnaskedError
from coursemine.language import _, later
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.web.config import current
from coursemine.web.courses.opened import OpenCourse, warehouse
from coursemine.web.models import STUDENT, TEACHER, TUTOR, Account, Role, Token
from coursemine.web.pages import page, problem
from coursemine.web.policy import Request

# Brackets are not allowed in the names that people choose.
OWNER = "(owner)"
# An address gets more tries than a name, since a whole class may sit behind one.
TRIES_BY_NAME, TRIES_BY_ADDRESS, PAUSE_MINUTES = 5, 100, 15
LOCKED = later("Your account is locked. Ask your administrator.")
_counting = threading.Lock()


class _Links(PasswordResetTokenGenerator):
    """Only an account's newest link works, and no link from before it was locked."""

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)} {user.links_made} {user.times_locked}"


def admit_owner(admitted: bool) -> None:
    """Open or close the owner's account.

    The owner of a personal server may do everything, and nothing once there are accounts.
    """
    if admitted:
        owner, _new = Account.objects.get_or_create(username=OWNER, is_superuser=True)
        give_role(owner, TEACHER, None)
    Account.objects.filter(username=OWNER).update(is_active=admitted)


def named(name: str) -> Account | None:
    """The account of this name, in whatever capitals. Of two such, the one spelt exactly so."""
    if "\0" in name:  # PostgreSQL refuses to look for it
        return None
    accounts = Account.objects.exclude(username=OWNER)
    if exact := accounts.filter(username=name).first():
        return exact
    # Compared here, because SQLite knows the capitals of ASCII only.
    chosen = accounts.exclude(username__endswith=")").order_by("pk").values_list("pk", "username")
    wanted = _folded(name)
    return next((accounts.get(pk=pk) for pk, other in chosen if _folded(other) == wanted), None)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


@transaction.atomic
def create_account(name: str, *, administrator: bool = False, may_upload: bool = False) -> Account:
    """A new account. It has no password until its invitation is used."""
    if taken := named(name):
        raise SettingError(_("The account “{name}” already exists.", name=taken.username))
    account = Account(username=name, is_superuser=administrator, may_upload=may_upload)
    account.set_unusable_password()
    try:
        account.full_clean()
    except ValidationError as error:
        raise SettingError(" ".join(error.messages)) from None
    account.save()
    return account


def extended_account(name: str, *, administrator: bool, may_upload: bool) -> Account:
    """The account of this name, new if need be, with these rights on top of those that it has."""
    account = named(name) or create_account(name)
    account.is_superuser |= administrator
    account.may_upload |= may_upload
    account.save()
    return account


def give_role_by_identity(
    account: Account,
    name: str,
    course: StoredCourse | None,
    kind: str,
    identity: str | None,
    *,
    yes: bool = False,
) -> None:
    """Give a role. A student's or tutor's email address or id is hashed here, and not kept.

    One that fits nobody in the course is probably mistyped, and needs `yes`.
    """
    keys = []
    if name in (STUDENT, TUTOR) and course and identity and identity.strip():
        keys = [student_key(warehouse().pseudonyms(course.source), kind, identity)]
        if not yes and person_with(OpenCourse.of(course.id).course.data, keys) is None:
            question = _(
                "Nobody in “{course}” is known by “{identity}”. Is it spelt as in the course's "
                "files?",
                course=course.name,
                identity=identity.strip(),
            )
            raise UnaskedError(question)
    give_role(account, name, course.id if course else None, keys)


def give_role(
    account: Account, name: str, course_id: int | None, student_keys: Iterable[str] = ()
) -> None:
    """Give an account a role in a course.

    No `course_id` stands for every course. A student's or tutor's keys come from `student_key`.
    """
    keys = " ".join(student_keys)
    if name == STUDENT and not (keys and course_id):
        raise SettingError(_("A student's role needs one course, and their email address or id."))
    Role.objects.update_or_create(
        account=account, name=name, course_id=course_id, defaults={"student_keys": keys}
    )


def invitation(account: Account) -> str:
    """The path at which the account's password can be set, once and within a week.

    Earlier links stop working.
    """
    Account.objects.filter(pk=account.pk).update(links_made=F("links_made") + 1)
    account.refresh_from_db()
    return reverse("invitation", args=[account.pk, _Links().make_token(account)])


def set_locked(account: Account, locked: bool) -> None:
    """Locking ends the account's sessions, tokens and links for good."""
    if locked:
        account.times_locked += 1
        revoke_tokens(account)
    account.is_active = not locked
    account.save()


def revoke_tokens(account: Account) -> None:
    Token.objects.filter(account=account).update(revoked=True)


def create_token(account: Account, name: str) -> str:
    """A new API token. Only its digest is kept, so this is the one time that it can be shown."""
    token = f"cm_{secrets.token_urlsafe(32)}"
    Token.objects.create(account=account, name=name, digest=digest(token))
    return token


def holder_of(token: str) -> Account | None:
    valid = Token.objects.filter(digest=digest(token), revoked=False, account__is_active=True)
    found = valid.select_related("account").first()
    return found.account if found else None


def why_refused(token: str) -> str:
    """What to tell someone whose token has no holder."""
    found = Token.objects.filter(digest=digest(token)).first()
    if not found:
        return _("This token is not known here. Check that all of it was copied.")
    if not found.account.is_active:
        return _(LOCKED)
    return _("This token was revoked. Make a new one on your account's page.")


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def sign_in(request: Request) -> HttpResponse:
    if request.method != "POST" or not current().accounts:
        return page(request, "sign_in.html", problem=None)
    name, password = (
        request.POST.get("username", "")[:1000].strip(),
        request.POST.get("password", ""),
    )
    by_name = "tries:name:" + hashlib.sha256(_folded(name).encode()).hexdigest()
    by_address = f"tries:address:{request.META.get('REMOTE_ADDR')}"
    if not (_may_try(by_address, TRIES_BY_ADDRESS) and _may_try(by_name, TRIES_BY_NAME)):
        wait = _("Too many attempts. Wait {minutes} minutes, and try again.", minutes=PAUSE_MINUTES)
        return page(request, "sign_in.html", 429, problem=wait)
    account = named(name)
    # Without an account this takes as long, so the time does not tell which names exist.
    is_right = account.check_password(password) if account else check_password(password, "!")
    if not (account and is_right):
        return page(request, "sign_in.html", 400, problem=_("The name or the password is wrong."))
    if not account.is_active:
        return page(request, "sign_in.html", 403, problem=_(LOCKED))
    with _counting:
        cache.delete(by_name)
        cache.set(by_address, cache.get(by_address, 1) - 1, PAUSE_MINUTES * 60)
    auth.login(request, account)
    return onward(request, request.GET.get("next"))


def enter(request: Request, token: str) -> HttpResponse:
    config = current()
    if config.accounts or not secrets.compare_digest(token.encode(), config.owner_token.encode()):
        advice = _("Each start of the server makes a new link. Use the one that it printed last.")
        return problem(request, 403, _("This link is not valid"), advice)
    auth.login(request, Account.objects.get(username=OWNER))
    return redirect("start")


def invitation_page(request: Request, account_id: int, token: str) -> HttpResponse:
    account = Account.objects.filter(pk=account_id).first()
    if not (account and current().accounts and _Links().check_token(account, token)):
        advice = _(
            "It works once, for a week, and until a newer one is made or the account is locked. "
            "Ask your administrator for a new one."
        )
        return problem(request, 403, _("This link is not valid"), advice)
    if not account.is_active:
        return problem(request, 403, _("This link is not valid"), _(LOCKED))
    form = SetPasswordForm(account, request.POST if request.method == "POST" else None)
    if form.is_valid():
        revoke_tokens(account)
        auth.login(request, form.save())
        return redirect("start")
    return page(request, "invitation.html", 400 if form.errors else 200, form=form, account=account)


@require_POST
def sign_out(request: Request) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


def onward(request: Request, address: str | None) -> HttpResponse:
    """Redirect to the address if it is on this server, or else to the start page."""
    safe = address and address.startswith("/") and url_has_allowed_host_and_scheme(address, None)
    return redirect(address if address and safe else "start")


def _may_try(counter: str, limit: int) -> bool:
    """Count an attempt to sign in, and return whether it is within the limit.

    Counted before the password is checked, so that attempts at the same moment count too.
    """
    with _counting:
        tries = cache.get(counter, 0)
        if tries < limit:
            cache.set(counter, tries + 1, PAUSE_MINUTES * 60)
    return bool(tries < limit)
