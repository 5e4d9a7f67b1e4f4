"""Signing in by password, by the owner's private link, or by an invitation."""

import hashlib
import secrets
import threading

from django.contrib import auth
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm
from django.contrib.auth.tokens import default_token_generator
from django.core.cache import cache
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from coursemine.language import _
from coursemine.web.accounts import OWNER
from coursemine.web.config import current
from coursemine.web.models import Account
from coursemine.web.pages import page, problem
from coursemine.web.policy import Request

# A whole class may sit behind one address.
TRIES_BY_NAME, TRIES_BY_ADDRESS, PAUSE_MINUTES = 5, 100, 15
_counting = threading.Lock()


def sign_in(request: Request) -> HttpResponse:
    if request.method != "POST" or not current().accounts:
        return page(request, "sign_in.html", problem=None)
    form = AuthenticationForm(request, request.POST)
    name = form.fields["username"].to_python(request.POST.get("username", "")) or ""
    by_name = "tries:name:" + hashlib.sha256(name.casefold().encode()).hexdigest()
    by_address = f"tries:address:{request.META.get('REMOTE_ADDR')}"
    if not (_may_try(by_address, TRIES_BY_ADDRESS) and _may_try(by_name, TRIES_BY_NAME)):
        wait = _("Too many attempts. Wait {minutes} minutes, and try again.", minutes=PAUSE_MINUTES)
        return page(request, "sign_in.html", 429, problem=wait)
    if not form.is_valid():
        return page(request, "sign_in.html", 400, problem=_("The name or the password is wrong."))
    with _counting:
        cache.delete(by_name)
        cache.set(by_address, cache.get(by_address, 1) - 1, PAUSE_MINUTES * 60)
    auth.login(request, form.get_user())
    return onward(request, request.GET.get("next"))


def enter(request: Request, token: str) -> HttpResponse:
    config = current()
    if config.accounts or not secrets.compare_digest(token.encode(), config.owner_token.encode()):
        advice = _("Each start of the server makes a new link. Use the one that it printed last.")
        return problem(request, 403, _("This link is not valid"), advice)
    auth.login(request, Account.objects.get(username=OWNER))
    return redirect("start")


def invitation(request: Request, account_id: int, token: str) -> HttpResponse:
    account = Account.objects.filter(pk=account_id, is_active=True).first()
    if not (account and current().accounts and default_token_generator.check_token(account, token)):
        advice = _("It works once, and for a week. Ask your administrator for a new one.")
        return problem(request, 403, _("This link is not valid"), advice)
    form = SetPasswordForm(account, request.POST if request.method == "POST" else None)
    if form.is_valid():
        auth.login(request, form.save())
        return redirect("start")
    return page(request, "invitation.html", 400 if form.errors else 200, form=form, account=account)


@require_POST
def sign_out(request: Request) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


def onward(request: Request, address: str | None) -> HttpResponse:
    """To an address on this server, or else to the start page."""
    safe = address and address.startswith("/") and url_has_allowed_host_and_scheme(address, None)
    return redirect(address if address and safe else "start")


def _may_try(counter: str, limit: int) -> bool:
    """Counted before the password is checked, so that attempts at the same moment count too."""
    with _counting:
        tries = cache.get(counter, 0)
        if tries < limit:
            cache.set(counter, tries + 1, PAUSE_MINUTES * 60)
    return bool(tries < limit)
