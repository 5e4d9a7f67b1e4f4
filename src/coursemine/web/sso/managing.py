"""The administrator's page about the OpenID provider."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect

from coursemine.errors import CoursemineError, SettingError
from coursemine.language import _
from coursemine.web import accounts
from coursemine.web.pages import page
from coursemine.web.parameters import sent_id
from coursemine.web.policy import Request
from coursemine.web.sso.extra import require_extra
from coursemine.web.sso.models import Identity, Provider
from coursemine.web.sso.views import registered_provider, tie


def manage(request: Request) -> HttpResponse:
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


@transaction.atomic
def _admit(name: str, subject: str) -> None:
    if not subject:
        raise SettingError(_("Fill in every field."))
    account = accounts.extended_account(name, administrator=False, may_upload=False)
    tie(account, registered_provider(), subject)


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
