"""The addresses that a platform calls. Its requests carry their own proof, and no form token."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import auth
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from coursemine.errors import CoursemineError, SettingError
from coursemine.language import _
from coursemine.web.lti import grants, registration
from coursemine.web.lti.models import MOODLE
from coursemine.web.models import DESIGNER, TEACHER, TUTOR
from coursemine.web.pages import page, told
from coursemine.web.policy import Reader, Request
from coursemine.web.sso import require_extra
from coursemine.web.sso.views import LEAVING_POLICY

View = Callable[..., HttpResponse]

# These pages show nothing of anyone, and change nothing. No other page may be framed.
_FRAMED_POLICY = LEAVING_POLICY.replace("; frame-ancestors 'none'", "")
_HANDED_ON = ("iss", "client_id", "login_hint", "lti_message_hint")


def _for_platforms(view: View) -> View:
    @wraps(view)
    def guarded(request: Request, **parts: str) -> HttpResponse:
        try:
            require_extra()
            return view(request, **parts)
        except CoursemineError as error:
            # The Security Framework asks for 401 where a token is rejected.
            status = 401 if "id_token" in request.POST else 403
            return _framed(request, "lti/refused.html", status, reason=told(request, error))

    return csrf_exempt(guarded)


@_for_platforms
def login(request: Request) -> HttpResponse:
    """Start a launch. In a frame it waits for a click, and then runs in a window of its own.

    Browsers block a frame's cookies, and a platform's hint can be used only once. So this does not
    try the frame first.
    """
    from coursemine.web.lti import handshake

    sent = request.POST or request.GET
    platform = handshake.platform_asking(sent)
    if request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame", "embed", "object"):
        fields = {name: sent[name] for name in _HANDED_ON if name in sent}
        return _framed(request, "lti/new_window.html", fields=fields)
    return handshake.to_platform(platform, sent)


@require_POST
@_for_platforms
def launch(request: Request) -> HttpResponse:
    from coursemine.web.lti import handshake, roster

    admitted = grants.admit(*handshake.checked(request))
    if (context := admitted.context).roster_url:
        is_unsure = TUTOR in admitted.roles and context.platform.kind == MOODLE
        roster.refresh_soon(context, wait=is_unsure)
    response = HttpResponseRedirect(_first_page(admitted), status=303)
    auth.login(request, admitted.account)
    handshake.drop_state(request, response)
    return response


@require_GET
@_for_platforms
def public_keys(request: Request) -> HttpResponse:
    from coursemine.web.lti import roster

    return JsonResponse({"keys": roster.with_own_key().get_jwks()})


@require_GET
@_for_platforms
def register(request: Request, token: str) -> HttpResponse:
    sent = request.GET
    platform = registration.by_link(
        token, sent.get("openid_configuration", ""), sent.get("registration_token", "")
    )
    return _framed(request, "lti/registered.html", platform=platform)


def _first_page(admitted: grants.Admitted) -> str:
    course, roles = admitted.course, admitted.roles
    if not roles:
        raise SettingError(_("Your role in this course opens nothing in coursemine."))
    if course and roles & {TEACHER, TUTOR}:
        return reverse("course", args=[course.id, "findings"])
    if course and DESIGNER in roles:
        return reverse("use", args=[course.id, "usage"])
    if course and (admitted.is_in_data or Reader(admitted.account).may("progress", course.id)):
        return reverse("progress", args=[course.id])
    return reverse("lti-course", args=[admitted.context.pk])


def _framed(request: Request, template: str, status: int = 200, **context: Any) -> HttpResponse:
    response = page(request, template, status, **context)
    response["Content-Security-Policy"] = _FRAMED_POLICY
    return response
