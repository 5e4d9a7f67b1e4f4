"""Signing in at the institution's provider."""

import secrets
import time
from typing import Any

from django.contrib import auth, messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_GET

from coursemine.errors import CoursemineError, SettingError
from coursemine.language import _
from coursemine.web.middleware import CONTENT_POLICY
from coursemine.web.models import Account
from coursemine.web.pages import page, problem
from coursemine.web.policy import Request
from coursemine.web.sso.extra import require_extra
from coursemine.web.sso.models import Identity, Provider
from coursemine.web.views.signing_in import onward

# Browsers hold every redirect after a form to `form-action`, and those are not ours to know.
LEAVING_POLICY = CONTENT_POLICY.replace("form-action 'self'; ", "")
_ATTEMPT_SECONDS = 600


@require_GET
def start(request: Request) -> HttpResponse:
    return _to_provider(request, next=request.GET.get("next"))


def connect(request: Request) -> HttpResponse:
    """Someone who is signed in proves that an identity at the provider is theirs too."""
    if request.method == "POST":
        return _to_provider(request, account=request.reader.signed_in.pk)
    response = page(request, "sso/connect.html", provider=registered_provider())
    response["Content-Security-Policy"] = LEAVING_POLICY
    return response


@require_GET
def returned(request: Request) -> HttpResponse:
    provider, attempt = registered_provider(), request.session.pop("sso", None)
    try:
        claims = _claims(request, provider, attempt)
        if "account" in attempt:
            return _connected(request, provider, attempt["account"], claims["sub"])
        account = _account(provider, claims)
    except CoursemineError as error:
        return problem(request, 403, _("You are not signed in"), str(error))
    auth.login(request, account)
    return onward(request, attempt["next"])


def registered_provider() -> Provider:
    if not (provider := Provider.objects.first()):
        raise Http404
    require_extra()
    return provider


def _to_provider(request: Request, **purpose: object) -> HttpResponse:
    provider = registered_provider()
    from coursemine.web.sso import openid

    attempt = {**openid.new_attempt(), **purpose, "until": time.time() + _ATTEMPT_SECONDS}
    request.session["sso"] = attempt
    return redirect(openid.sign_in_address(provider, attempt))


def _claims(request: Request, provider: Provider, attempt: dict[str, Any] | None) -> dict[str, Any]:
    from coursemine.web.sso import openid

    state = request.GET.get("state", "").encode()
    own = attempt and secrets.compare_digest(state, attempt["state"].encode())
    if not (attempt and own and time.time() < attempt["until"]):
        raise SettingError(_("This sign-in did not start here, or took too long. Start again."))
    if "code" not in request.GET or request.GET.get("iss", provider.issuer) != provider.issuer:
        raise SettingError(_("{provider} did not confirm who you are.", provider=provider.name))
    return openid.claims_for(provider, attempt, request.GET["code"])


@transaction.atomic
def _account(provider: Provider, claims: dict[str, Any]) -> Account:
    key = {"issuer": provider.issuer, "subject": claims["sub"]}
    identity = Identity.objects.filter(**key).first()
    if not identity and not provider.open_sign_up:
        advice = _(
            "You have no account here yet. Ask your administrator for one, and give them this "
            "subject: {subject}",
            subject=claims["sub"],
        )
        raise SettingError(advice)
    identity = identity or Identity.objects.create(account=_signed_up(provider, claims), **key)
    account: Account = identity.account
    if not account.is_active:
        raise SettingError(_("Your account is locked. Ask your administrator."))
    return account


def _signed_up(provider: Provider, claims: dict[str, Any]) -> Account:
    """With brackets in its name, it can never be taken for an account that is made by hand."""
    name = str(claims.get("preferred_username") or claims.get("name") or "")[:100]
    account = Account(username=f"{name} ({secrets.token_hex(4)})".strip())
    account.may_upload = provider.may_upload
    account.set_unusable_password()
    account.save()
    return account


def _connected(request: Request, provider: Provider, account_id: int, subject: str) -> HttpResponse:
    account = request.reader.account
    if not account or account.pk != account_id:
        raise SettingError(_("This sign-in did not start here, or took too long. Start again."))
    tie(account, provider, subject)
    messages.success(request, _("You can now sign in with {provider}.", provider=provider.name))
    return redirect("account")


def tie(account: Account, provider: Provider, subject: str) -> None:
    identity, _new = Identity.objects.get_or_create(
        issuer=provider.issuer, subject=subject, defaults={"account": account}
    )
    if identity.account != account:
        raise SettingError(_("This identity belongs to another account already."))
