"""A teacher's pages with names: who is behind a count, one student, and the choice of a roster."""

from collections.abc import Sequence

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST, require_safe

from coursemine.analyses.attention.student import student_exhibits
from coursemine.api.course import Course
from coursemine.api.result import Result
from coursemine.api.roster import Roster
from coursemine.api.who import Whom, core_group_steps, who
from coursemine.errors import CoursemineError, LimitError, SettingError
from coursemine.language import _
from coursemine.parameters import SERIES
from coursemine.web.answers import attachment
from coursemine.web.courses.asked import Asked
from coursemine.web.courses.opened import OpenCourse, warehouse
from coursemine.web.courses.teacher import frame
from coursemine.web.pages import page, told
from coursemine.web.policy import Request
from coursemine.web.who import names
from coursemine.web.who.lists import Listing
from coursemine.web.who.models import Permission, Use

_MOST_MEGABYTES = 20
_PER_PAGE = 100


def who_page(request: Request, course_id: int) -> HttpResponse:
    opened = OpenCourse.of(course_id)
    allowed = names.is_allowed(request.reader, course_id)
    asked = Asked.by(request, opened, [SERIES])
    course, series = asked.course, asked.given.get("series", ())
    result, problem = None, None
    if request.method == "POST" and allowed:
        try:
            result = _answer(request, opened, course, _whom(request, series))
        except CoursemineError as error:
            problem = told(request, error)
    if result and "download" in request.POST:
        return attachment(result.to_xlsx(), "who.xlsx")
    refused = request.method == "POST" and not allowed
    return page(
        request,
        "who/who.html",
        403 if refused else 400 if problem else 200,
        **frame(request, opened, "who"),
        allowed=allowed,
        population=course.population,
        steps=core_group_steps(course, series) if allowed else {},
        kept=names.kept_for(request.reader, opened),
        result=result,
        problem=problem,
    )


@require_POST
def choose_roster(request: Request, course_id: int) -> HttpResponse:
    if not names.is_allowed(request.reader, course_id):
        raise PermissionDenied
    if "forget" in request.POST:
        names.forget(account=request.reader.signed_in.pk, course_id=course_id)
    elif not _take_roster(request, OpenCourse.of(course_id)):
        raise SettingError(_("Choose the file with the names."))
    back = request.POST.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(back, None) and back.startswith("/")
    return redirect(back) if is_ours else redirect("course", course_id, "attention")


@require_safe
def student_page(request: Request, course_id: int, student: str) -> HttpResponse:
    opened = OpenCourse.of(course_id)
    asked = Asked.by(request, opened, []).for_list(request)
    result = asked.kept("attention", lambda: asked.answer("attention"), copies=2)
    rows = result.rows.filter(student=student)
    if rows.is_empty():
        raise Http404
    return page(
        request,
        "who/student.html",
        **frame(request, opened, "attention"),
        result=result,
        row=rows.row(0, named=True),
        exhibits=student_exhibits(asked.course.cohort, student),
        listing=Listing(request, opened, _("One student's page"), [student]),
    )


def manage(request: Request) -> HttpResponse:
    if request.method == "POST":
        if "allow" not in request.POST:
            Permission.objects.all().delete()
            names.forget()
        elif not Permission.objects.exists():
            Permission.objects.create()
        messages.success(request, _("The change is saved."))
        return redirect("who-manage")
    uses = Paginator(Use.objects.order_by("-pk"), _PER_PAGE).get_page(request.GET.get("page"))
    allowed = Permission.objects.exists()
    return page(request, "who/manage.html", problem=None, allowed=allowed, uses=uses)


def _whom(request: Request, series: Sequence[str]) -> Whom:
    kind, _colon, text = request.POST.get("whom", "").partition(":")
    if kind == "at":
        return Whom(group="left-core-group", at=text, series=series)
    if kind == "group":
        return Whom(group=text)
    if not request.POST.get("whom"):
        raise SettingError(_("Choose which students you mean."))
    return Whom() if kind == "all" else Whom(items=[request.POST["whom"].removeprefix("item:")])


def _answer(request: Request, opened: OpenCourse, course: Course, whom: Whom) -> Result:
    _take_roster(request, opened)
    kept = names.kept_for(request.reader, opened)
    if not kept or not kept.rosters:
        raise SettingError((kept and kept.problem) or _("Choose the file with the names."))
    result = who(course, whom, kept.rosters[0], warehouse().pseudonyms(opened.stored.source))
    names.log_use(request.reader, opened, kept, result.population.description, result.population.n)
    return result


def _take_roster(request: Request, opened: OpenCourse) -> names.Kept | None:
    """Keep the roster that came with the request, if one did."""
    if not (files := request.FILES.getlist("roster")):
        return None
    if (files[0].size or 0) > _MOST_MEGABYTES << 20:
        raise LimitError(_("A roster may hold {limit} MB.", limit=_MOST_MEGABYTES))
    roster = Roster.from_bytes(files[0].name or "roster", files[0].read())
    return names.keep(request.reader, opened.stored.id, roster)
