"""The administrator's pages: sources and their syncs, stored courses, SQL, and accounts."""

from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from coursemine.analyses.progress import KEY_KINDS
from coursemine.api.result import Result
from coursemine.errors import CoursemineError, SettingError, UnaskedError
from coursemine.key_ring import KeyRingError
from coursemine.language import _, ngettext
from coursemine.warehouse.sql.tables import NAMES
from coursemine.web import accounts, background, parameters, syncing
from coursemine.web.answers import answer_page
from coursemine.web.courses.opened import forget_results, warehouse
from coursemine.web.courses.settings import delete_course
from coursemine.web.models import ROLE_NAMES, Account, Role
from coursemine.web.pages import page
from coursemine.web.parameters import sent_id
from coursemine.web.policy import Request
from coursemine.web.upload.pending import undeleted

SQL_SECONDS = 20
_PER_PAGE = 50


def sources(request: Request) -> HttpResponse:
    problem = None
    if request.method == "POST":
        try:
            _change_sources(request)
            return redirect("sources")
        except CoursemineError as error:
            problem = error
    return page(
        request,
        "manage/sources.html",
        400 if problem else 200,
        problem=problem,
        to_remove=request.POST.get("remove"),
        statuses=warehouse().sync_status(),
        running=syncing.running_sync(),
    )


def stored_courses(request: Request) -> HttpResponse:
    problem = None
    if request.method == "POST":
        try:
            (_let_in if "let_in" in request.POST else _erase)(request)
            return redirect("stored-courses")
        except SettingError as error:
            problem = error
    return page(
        request,
        "manage/courses.html",
        400 if problem else 200,
        problem=problem,
        stored=warehouse().stored(),
        kept_out=warehouse().kept_out(),
        undeleted=undeleted(),
    )


def sql(request: Request) -> Result:
    if not (query := parameters.given(parameters.SQL, request).get("query")):
        raise UnaskedError(_("Write one SELECT statement, or start from an example."))
    return background.in_process(partial(warehouse().sql, query, max_seconds=SQL_SECONDS))


def sql_page(request: Request) -> HttpResponse:
    return answer_page(request, "manage/sql.html", partial(sql, request), tables=NAMES)


def _change_sources(request: Request) -> None:
    sent = request.POST
    if "sync" in sent:
        syncing.start_sync(*filter(None, [sent["sync"]]))
    elif "cancel" in sent:
        if running := syncing.running_sync():
            running.stop()
    elif "remove" in sent:
        if "sure" not in sent:
            question = _(
                "Remove the connection “{name}”? Its courses stay, but are no longer brought up to "
                "date.",
                name=sent["remove"],
            )
            raise UnaskedError(question)
        try:
            warehouse().use_key_ring(sent["remove"], use=False)
        except KeyRingError as error:
            messages.warning(request, str(error))
        warehouse().forget(connection=sent["remove"])
        messages.success(request, _("The connection is removed. Its courses stay."))
    else:
        name, url, prefix, zone = (
            sent.get(k, "").strip() for k in ("name", "url", "prefix", "zone")
        )
        if any(status.connection == name for status in warehouse().sync_status()):
            raise SettingError(_("A connection has this name already."))
        warehouse().connect(name, url, prefix=prefix, timezone=zone or None)
        syncing.start_sync(name)


def _let_in(request: Request) -> None:
    source, _colon, lms_id = request.POST["let_in"].partition(":")
    warehouse().let_in(source, lms_id)
    messages.success(request, _("The next sync brings the course back."))


def _erase(request: Request) -> None:
    if "sure" not in request.POST:
        raise SettingError(_("Nothing was deleted. Tick the box to confirm."))
    if "course" in request.POST:
        delete_course(sent_id(request, "course"))
        messages.success(request, _("The course is deleted."))
        return
    student, source = request.POST.get("student", ""), request.POST.get("source") or None
    course = sent_id(request, "in_course") if request.POST.get("in_course") else None
    touched = warehouse().forget(student=student, source=source, course=course)
    forget_results()
    done = ngettext(
        "The student is erased from {count} course.",
        "The student is erased from {count} courses.",
        len(touched),
    )
    messages.success(request, done)


def account_list(request: Request) -> HttpResponse:
    problem = None
    if request.method == "POST":
        try:
            rights = {right: right in request.POST for right in ("administrator", "may_upload")}
            account = accounts.create_account(request.POST.get("name", "").strip(), **rights)
            return redirect("one-account", account.pk)
        except SettingError as error:
            problem = error
    found = Account.objects.exclude(username=accounts.OWNER).annotate(role_count=Count("roles"))
    found = found.filter(username__icontains=request.GET.get("search", "")).order_by("username")
    listed = Paginator(found, _PER_PAGE).get_page(request.GET.get("page"))
    return page(
        request, "manage/accounts.html", 400 if problem else 200, problem=problem, listed=listed
    )


def one_account(request: Request, account_id: int) -> HttpResponse:
    account = get_object_or_404(Account.objects.exclude(username=accounts.OWNER), pk=account_id)
    problem = None
    if request.method == "POST" and "invite" not in request.POST:
        try:
            _change(request, account)
            return redirect("one-account", account.pk) if account.pk else redirect("accounts")
        except SettingError as error:
            problem = error
    return page(
        request,
        "manage/account.html",
        400 if problem else 200,
        problem=problem,
        is_question=isinstance(problem, UnaskedError),
        account=account,
        link=accounts.invitation(account) if "invite" in request.POST else None,
        roles=Role.objects.filter(account=account).order_by("pk"),
        role_names=ROLE_NAMES,
        stored={course.id: course for course in warehouse().stored()},
    )


def _change(request: Request, account: Account) -> None:
    sent = request.POST
    if "role" in sent:
        _give_role(request, account)
    elif "take" in sent:
        Role.objects.filter(account=account, pk=sent_id(request, "take")).delete()
    elif account == request.reader.account and not {"administrator", "active"} <= sent.keys():
        raise SettingError(_("You cannot lock yourself out. Another administrator can do this."))
    elif "delete" in sent:
        account.delete()
    else:
        account.is_superuser, account.may_upload = "administrator" in sent, "may_upload" in sent
        accounts.set_locked(account, "active" not in sent)
    messages.success(request, _("The change is saved."))


def _give_role(request: Request, account: Account) -> None:
    name, kind = request.POST["role"], request.POST.get("kind", "email")
    if name not in ROLE_NAMES or kind not in KEY_KINDS:
        raise SettingError(_("Choose a role from the list."))
    everywhere = request.POST.get("course") == "all"
    course = None if everywhere else warehouse().find(sent_id(request, "course"))
    identity = request.POST.get("identity")
    accounts.give_role_by_identity(account, name, course, kind, identity, yes="yes" in request.POST)
