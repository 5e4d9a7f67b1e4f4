"""The pages of single sign-on: signing in, connecting an account, and the provider's settings."""

import secrets
import time
from typing import Any

from django.contrib import auth, messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_GET

from coursemine.errors import CoursemineError, SettingError
from coursemine.language import _
from coursemine.web import accounts
from coursemine.web.accounts import onward
from coursemine.web.middleware import CONTENT_POLICY
from coursemine.web.models import Account
from coursemine.web.pages import page, problem
from coursemine.web.parameters import sent_id
from coursemine.web.policy import Request
from coursemine.web.sso import require_extra
from coursemine.web.sso.models import Identity, Provider

# Browsers hold every redirect after a form to `form-action`, and those are not ours to know.
LEAVING_POLICY = CONTENT_POLICY.replace("form-action 'self'; ", "")
_ATTEMPT_SECONDS = 600


@require_GET
def start(request: Request) -> HttpResponse:
    """Send the browser to the provider."""
    return _to_provider(request, next=request.GET.get("next"))


def connect(request: Request) -> HttpResponse:
    """Let someone who is signed in tie their identity at the provider to their account."""
    if request.method == "POST":
        return _to_provider(request, account=request.reader.signed_in.pk)
    response = page(request, "sso/connect.html", provider=_registered_provider())
    response["Content-Security-Policy"] = LEAVING_POLICY
    return response


@require_GET
def returned(request: Request) -> HttpResponse:
    """Take the provider's answer, and sign the person in or connect their account."""
    provider, attempt = _registered_provider(), request.session.pop("sso", None)
    try:
        claims = _claims(request, provider, attempt)
        if "account" in attempt:
            return _connected(request, provider, attempt["account"], claims["sub"])
        account = _account(provider, claims)
    except CoursemineError as error:
        return problem(request, 403, _("You are not signed in"), str(error))
    auth.login(request, account)
    return onward(request, attempt["next"])


def manage(request: Request) -> HttpResponse:
    """The administrator's page about the provider and its identities."""
    trouble = None
    if request.method == "POST":
        try:
            _change(request)
            messages.success(request, _("The change is saved."))
            return redirect("sso-manage")
        except CoursemineError as error:
            trouble = error
    return page(
        request,
        "sso/manage.html",
        400 if trouble else 200,
        problem=trouble,
        provider=Provider.objects.first(),
        identities=Identity.objects.select_related("account").order_by("account__username"),
    )


def for_templates(_request: HttpRequest) -> dict[str, Any]:
    """The context processor that gives templates the provider."""
    return {"sso_provider": Provider.objects.first}


def _registered_provider() -> Provider:
    if not (provider := Provider.objects.first()):
        raise Http404
    require_extra()
    return provider


def _to_provider(request: Request, **purpose: object) -> HttpResponse:
    provider = _registered_provider()
    from coursemine.web.sso import openid

    address, attempt = openid.begin(provider)
    request.session["sso"] = {**attempt, **purpose, "until": time.time() + _ATTEMPT_SECONDS}
    return redirect(address)


def _claims(request: Request, provider: Provider, attempt: dict[str, Any] | None) -> dict[str, Any]:
    from coursemine.web.sso import openid

    state = request.GET.get("state", "").encode()
    own = attempt and secrets.compare_digest(state, attempt["state"].encode())
    if not (attempt and own and time.time() < attempt["until"]):
        raise SettingError(_("This sign-in did not start here, or took too long. Start again."))
    if not request.GET.get("code") or request.GET.get("iss", provider.issuer) != provider.issuer:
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
        raise SettingError(_(accounts.LOCKED))
    return account


def _signed_up(provider: Provider, claims: dict[str, Any]) -> Account:
    """A new account. Its name has brackets, which no name given by hand may have."""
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
    _tie(account, provider, subject)
    messages.success(request, _("You can now sign in with {provider}.", provider=provider.name))
    return redirect("account")


def _tie(account: Account, provider: Provider, subject: str) -> None:
    identity, _new = Identity.objects.get_or_create(
        issuer=provider.issuer, subject=subject, defaults={"account": account}
    )
    if identity.account != account:
        raise SettingError(_("This identity belongs to another account already."))


@transaction.atomic
def _admit(name: str, subject: str) -> None:
    if not subject:
        raise SettingError(_("Fill in every field."))
    account = accounts.extended_account(name, administrator=False, may_upload=False)
    _tie(account, _registered_provider(), subject)


def _change(request: Request) -> None:
    sent = {name: text.strip() for name, text in request.POST.dict().items()}
    if "remove" in sent:
        Provider.objects.all().delete()
    elif "untie" in sent:
        Identity.objects.filter(pk=sent_id(request, "untie")).delete()
    elif "subject" in sent:
        _admit(sent.get("account", ""), sent["subject"])
    else:
        _save_provider(sent)


def _save_provider(sent: dict[str, Any]) -> None:
    require_extra()
    from coursemine.web.sso import openid

    provider = Provider.objects.first() or Provider()
    # The stored secret must not be sent to another issuer.
    kept = provider.secret if provider.issuer == sent.get("issuer") else ""
    provider.name, provider.secret = sent.get("name", "")[:100], sent.get("secret") or kept
    provider.issuer, provider.client_id = sent.get("issuer", ""), sent.get("client_id", "")
    if not (provider.name and provider.issuer and provider.client_id and provider.secret):
        raise SettingError(_("Fill in every field."))
    provider.open_sign_up, provider.may_upload = "open_sign_up" in sent, "may_upload" in sent
    provider.configuration = openid.discover(provider.issuer)
    provider.save()
