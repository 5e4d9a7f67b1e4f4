"""The administrator's page about platforms."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.web.lti import grants, registration
from coursemine.web.lti.claims import CANVAS_FIELDS
from coursemine.web.lti.models import KINDS, Grant, Platform
from coursemine.web.pages import page
from coursemine.web.parameters import sent_id
from coursemine.web.policy import Request
from coursemine.web.sso.extra import require_extra


def platforms(request: Request) -> HttpResponse:
    shown: dict[str, Any] = {"problem": None, "link": None, "account": None}
    if request.method == "POST":
        try:
            if not (answer := _change(request)):
                messages.success(request, _("The change is saved."))
                return redirect("lti-platforms")
            shown |= answer
        except SettingError as error:
            shown["problem"] = error
    return page(
        request,
        "lti/platforms.html",
        400 if shown["problem"] else 200,
        platforms=Platform.objects.order_by("source"),
        kinds=KINDS,
        canvas_fields=CANVAS_FIELDS,
        **shown,
    )


def _change(request: Request) -> dict[str, str]:
    """Returns what is to be shown, if anything."""
    sent = {name: request.POST.get(name, "").strip() for name in request.POST}
    if "platform" in sent:
        return _change_one(get_object_or_404(Platform, pk=sent_id(request, "platform")), sent)
    require_extra()
    if "link_source" in sent:
        return {"link": registration.new_link(sent["link_source"], sent.get("link_addresses", ""))}
    registration.by_hand(sent)
    return {}


def _change_one(platform: Platform, sent: dict[str, str]) -> dict[str, str]:
    if "subject" in sent:
        return {"account": grants.account_name(platform, sent["subject"])}
    own = Grant.objects.filter(context__platform=platform)
    if "remove" in sent:
        grants.revoke(own)
        platform.delete()
        return {}
    platform.deployments = registration.listed(sent.get("deployments", ""))
    needed = [platform.token_url, platform.keys_url]
    platform.addresses = registration.origins(
        [*registration.listed(sent.get("addresses", "")), *needed]
    )
    platform.save()
    grants.revoke(own.exclude(context__deployment__in=platform.deployments))
    return {}
