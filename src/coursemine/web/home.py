"""The start page, help, quitting and the health check, and what belongs to one person.

That is their saved analyses, tokens, password and language, and cancelling their slow answer.
"""

from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import Resolver404, ResolverMatch, resolve
from django.views.decorators.http import require_POST, require_safe

from coursemine.errors import LimitError, SettingError
from coursemine.language import LANGUAGES, _
from coursemine.render.words import TERMS
from coursemine.web import accounts, slow_answers, upkeep
from coursemine.web.accounts import onward
from coursemine.web.config import current
from coursemine.web.courses.opened import courses_of
from coursemine.web.instance import Instance
from coursemine.web.models import DESIGNER, ROLE_NAMES, STUDENT, TEACHER, Token
from coursemine.web.models import SavedAnalysis as Saved
from coursemine.web.moodle_login import for_forms
from coursemine.web.pages import is_partial, page
from coursemine.web.parameters import sent_id
from coursemine.web.policy import ROUTES, Request, edits
from coursemine.web.starting import NOTICE_HEADERS, notice
from coursemine.web.upload.pending import waiting_for

MOST_SAVED, MOST_TOKENS = 200, 20
_YEAR = 365 * 24 * 3600


@require_safe
def start(request: Request) -> HttpResponse:
    """The start page. Someone with only one job is sent on to the page for that job."""
    reader = request.reader
    mine = {role: courses_of(reader, role) for role in (TEACHER, DESIGNER, STUDENT)}
    pinned = [one for one in _saved(request) if one.pinned]
    pending = waiting_for(reader.signed_in)
    if not (mine[TEACHER] or mine[DESIGNER] or pinned or pending):
        others = [route for route in ("totals", "upload", "sources") if reader.may(route)]
        if others and not mine[STUDENT]:
            return redirect(others[0])
        if len(mine[STUDENT]) == 1 and not others:
            return redirect("progress", mine[STUDENT][0].id)
    return page(request, "start.html", mine=mine, pinned=pinned, waiting=pending, **for_forms())


def saved(request: Request) -> HttpResponse:
    if request.method != "POST":
        return page(request, "saved.html", saved=_saved(request))
    if "address" in request.POST:
        return _save(request, request.POST["address"])
    one = get_object_or_404(Saved, account=request.reader.account, pk=sent_id(request, "id"))
    if "delete" in request.POST:
        one.delete()
    else:
        one.pinned = "pin" in request.POST
        one.save()
    return redirect("saved")


def account(request: Request) -> HttpResponse:
    own, sent, token = request.reader.signed_in, request.POST, None
    tokens = Token.objects.filter(account=own, revoked=False).order_by("pk")
    form = PasswordChangeForm(own, sent if "old_password" in sent else None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        if tokens.update(revoked=True):
            messages.info(request, _("Your tokens for the API are revoked. Make new ones."))
        messages.success(request, _("Your password is changed."))
        return redirect("account")
    if "revoke" in sent:
        tokens.filter(pk=sent_id(request, "revoke")).update(revoked=True)
        return redirect("account")
    if "token_name" in sent:
        if tokens.count() >= MOST_TOKENS:
            raise LimitError(_("You can have {count} tokens. Revoke one first.", count=MOST_TOKENS))
        token = accounts.create_token(own, sent["token_name"].strip()[:100] or "API")
    status = 400 if form.errors else 200
    return page(request, "account.html", status, form=form, tokens=tokens, token=token)


@require_POST
def choose_language(request: Request) -> HttpResponse:
    response = onward(request, request.POST.get("next"))
    if (code := request.POST.get("language")) in LANGUAGES:
        name, secure = settings.LANGUAGE_COOKIE_NAME, settings.SESSION_COOKIE_SECURE
        response.set_cookie(name, code, _YEAR, secure=secure, httponly=True, samesite="Lax")
    return response


@require_POST
def cancel(request: Request) -> HttpResponse:
    """Ends the work on a slow answer."""
    slow_answers.cancel_answer(request.reader.signed_in.pk, request.POST.get("path", ""))
    return page(request, "cancelled.html") if is_partial(request) else redirect("start")


def quit_page(request: Request) -> HttpResponse:
    if request.method != "POST":
        return page(request, "quit.html")
    Instance(current()).ask_to_quit()
    stopped = notice(_("coursemine has stopped"), _("You can close this tab."))
    return HttpResponse(stopped, headers=NOTICE_HEADERS)


@require_safe
def help_page(request: Request) -> HttpResponse:
    return page(request, "help.html", terms=TERMS.values())


@require_safe
def health(request: Request) -> HttpResponse:
    return HttpResponse("warming up" if upkeep.warming.is_set() else "ok", "text/plain")


@require_safe
def course_list(request: Request) -> HttpResponse:
    rows = [
        {"id": course.id, "course": course.name, "role": role}
        for role in ROLE_NAMES
        for course in courses_of(request.reader, role)
        if role != TEACHER or edits(request.reader, course.id)
    ]
    return JsonResponse({"rows": rows})


def _saved(request: Request) -> list[Saved]:
    own = Saved.objects.filter(account=request.reader.account).order_by("title", "pk")
    return [one for one in own if _route_of(request, one.address)]


def _save(request: Request, address: str) -> HttpResponse:
    route = _route_of(request, address)
    if not route:
        raise SettingError(_("Only an analysis that you can open can be saved."))
    if len(_saved(request)) >= MOST_SAVED:
        raise LimitError(_("You can save {count} analyses. Delete one first.", count=MOST_SAVED))
    Saved.objects.update_or_create(
        account=request.reader.account,
        address=address,
        defaults={
            "title": request.POST.get("title", "").strip()[:200] or _("Analysis"),
            "pinned": "pin" in request.POST,
            "course_id": route.kwargs.get("course_id"),
        },
    )
    messages.success(request, _("The analysis is saved."))
    return onward(request, address)


def _route_of(request: Request, address: str) -> ResolverMatch | None:
    """The route of an address, if it is that of an analysis which the reader may open."""
    try:
        found = resolve(urlsplit(address).path)
    except (Resolver404, ValueError):
        return None
    local = address.startswith("/") and not address.startswith("//")
    is_analysis = local and f"{found.view_name}-download" in ROUTES
    may = is_analysis and request.reader.may(found.view_name, found.kwargs.get("course_id"))
    return found if may else None
