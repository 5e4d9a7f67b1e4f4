"""Registering and changing platforms: the administrator's page, and registration by link."""

import re
import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.core.cache import cache
from django.db import IntegrityError, transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.warehouse.ingest.sites import OWN_UPLOADS
from coursemine.web.accounts import digest
from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from coursemine.web.lti import grants
from coursemine.web.lti.claims import CANVAS_FIELDS, ROSTER_SCOPE, text
from coursemine.web.lti.models import CANVAS, KINDS, OTHER, Grant, Platform, RegistrationLink
from coursemine.web.pages import page
from coursemine.web.parameters import sent_id
from coursemine.web.policy import Request
from coursemine.web.sso import require_extra
from coursemine.web.sso.outgoing import Outgoing, not_understood, origin

_TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
_PLATFORM = "https://purl.imsglobal.org/spec/lti-platform-configuration"
_ENDPOINTS = {
    "issuer": "issuer",
    "login_url": "authorization_endpoint",
    "token_url": "token_endpoint",
    "keys_url": "jwks_uri",
}
_LINK_LASTS = timedelta(days=1)


def platforms(request: Request) -> HttpResponse:
    """The administrator's page about platforms."""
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
        roster_trouble=lambda platform: cache.get(grants.trouble_key(platform)),
        canvas_fields=CANVAS_FIELDS,
        **shown,
    )


def by_link(token: str, configuration_url: str, bearer: str) -> Platform:
    """Register the platform that opened a link. After a failure the link can be used again."""
    links = RegistrationLink.objects.filter(digest=digest(token), until__gt=timezone.now())
    if not links.filter(used=False).update(used=True):
        raise SettingError(_("This link works once, and for a day. Ask for a new one."))
    try:
        if not configuration_url:
            raise SettingError(_("Paste this link into the platform's form for a new LTI tool."))
        return _register(links.get(), configuration_url, bearer)
    except BaseException:
        links.update(used=False)
        raise


def _change(request: Request) -> dict[str, str]:
    """Do what the form asks, and return what the page should show of it."""
    sent = {name: request.POST.get(name, "").strip() for name in request.POST}
    if "platform" in sent:
        return _change_one(get_object_or_404(Platform, pk=sent_id(request, "platform")), sent)
    require_extra()
    if "link_source" in sent:
        return {"link": _new_link(sent["link_source"], sent.get("link_addresses", ""))}
    _by_hand(sent)
    return {}


def _change_one(platform: Platform, sent: dict[str, str]) -> dict[str, str]:
    if "subject" in sent:
        return {"account": grants.account_name(platform, sent["subject"])}
    own = Grant.objects.filter(context__platform=platform)
    if "remove" in sent:
        grants.revoke(own)
        platform.delete()
        return {}
    platform.deployments = _listed(sent.get("deployments", ""))
    needed = [platform.token_url, platform.keys_url]
    platform.addresses = _origins([*_listed(sent.get("addresses", "")), *needed])
    platform.save()
    grants.revoke(own.exclude(context__deployment__in=platform.deployments))
    return {}


def _listed(written: str) -> list[str]:
    return list(dict.fromkeys(filter(None, re.split(r"[\s,]+", written))))


def _by_hand(sent: Mapping[str, str]) -> Platform:
    fields = {name: sent.get(name, "") for name in ("kind", "client_id", *_ENDPOINTS)}
    deployments = _listed(sent.get("deployments", ""))
    if not (all(fields.values()) and deployments and fields["kind"] in KINDS):
        raise SettingError(_("Fill in every field."))
    addresses = [*(fields[name] for name in _ENDPOINTS), *_listed(sent.get("addresses", ""))]
    source = _free_source(sent.get("source", ""))
    return _saved(source=source, deployments=deployments, addresses=_origins(addresses), **fields)


def _new_link(source: str, addresses: str) -> str:
    """A new registration link. Only its digest is stored, so it can be shown only now."""
    token = secrets.token_urlsafe(32)
    RegistrationLink.objects.create(
        digest=digest(token),
        source=_free_source(source),
        addresses=_origins(_listed(addresses) or [""]),
        until=timezone.now() + _LINK_LASTS,
    )
    return current().address + reverse("lti-register", args=[token])


def _origins(addresses: list[str]) -> list[str]:
    return list(dict.fromkeys(map(origin, addresses)))


def _register(link: RegistrationLink, configuration_url: str, bearer: str) -> Platform:
    source = _free_source(link.source)
    headers = {"Accept": "application/json"}
    headers |= {"Authorization": f"Bearer {bearer}"} if bearer else {}
    with Outgoing(link.addresses) as outgoing:
        found = outgoing.json("GET", configuration_url, headers=headers)
        for name in (*_ENDPOINTS.values(), "registration_endpoint"):
            outgoing.guard.check(found.get(name))
        family = text(found, _PLATFORM, "product_family_code")
        kind = family if family in KINDS else OTHER
        answer = outgoing.json(
            "POST", found["registration_endpoint"], headers=headers, json=_description(kind)
        )
    if not answer.get("client_id"):
        raise not_understood(configuration_url)
    deployment = text(answer, _TOOL, "deployment_id") or answer.get("deployment_id")
    return _saved(
        kind=kind,
        source=source,
        client_id=str(answer["client_id"]),
        deployments=[str(deployment)] if deployment else [],
        addresses=link.addresses,
        # Canvas names its host here, so it gets the token's address, as when registered by hand.
        token_audience="" if kind == CANVAS else str(found.get("authorization_server") or ""),
        **{field: found[name] for field, name in _ENDPOINTS.items()},
    )


def _description(kind: str) -> dict[str, Any]:
    address = current().address
    launch = address + reverse("lti-launch")
    link: dict[str, Any] = {"type": "LtiResourceLinkRequest", "target_link_uri": launch}
    tool: dict[str, Any] = {
        "domain": urlsplit(address).netloc,
        "target_link_uri": launch,
        "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
        "messages": [link],
    }
    if kind == CANVAS:
        link |= {"label": "coursemine", "placements": ["course_navigation"]}
        tool["custom_parameters"] = CANVAS_FIELDS
        tool["https://canvas.instructure.com/lti/privacy_level"] = "public"
    return {
        "application_type": "web",
        "client_name": "coursemine",
        "response_types": ["id_token"],
        "grant_types": ["implicit", "client_credentials"],
        "token_endpoint_auth_method": "private_key_jwt",
        "initiate_login_uri": address + reverse("lti-login"),
        "redirect_uris": [launch],
        "jwks_uri": address + reverse("lti-keys"),
        "scope": ROSTER_SCOPE,
        _TOOL: tool,
    }


def _free_source(source: str) -> str:
    """The source, unless it is taken or a teacher's own, where a file can claim any course id."""
    warehouse().pseudonyms(source)
    if source.startswith(OWN_UPLOADS) or Platform.objects.filter(source=source).exists():
        raise SettingError(_("This source is taken. Give each platform its own."))
    return source


def _saved(**fields: Any) -> Platform:
    try:
        with transaction.atomic():
            return Platform.objects.create(**fields)
    except IntegrityError:
        raise SettingError(_("This platform is registered already.")) from None
