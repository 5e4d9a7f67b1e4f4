"""A course's pages for its teachers: the analyses, the report and the settings."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from coursemine import analyses
from coursemine.analyses import phrases
from coursemine.analyses.analysis import MENUS, Analysis
from coursemine.analyses.attention import is_running
from coursemine.api.choices import Choice, Choices
from coursemine.api.naming import PER_STUDENT
from coursemine.api.report import report_bytes
from coursemine.api.result import Result
from coursemine.errors import UnaskedError
from coursemine.language import _
from coursemine.parameters import MARK
from coursemine.web import parameters
from coursemine.web.answers import answer_page, attachment, working_page
from coursemine.web.background import in_process
from coursemine.web.config import current
from coursemine.web.courses.asked import Asked, courses_reached
from coursemine.web.courses.opened import OpenCourse, courses_of, warehouse
from coursemine.web.models import TEACHER
from coursemine.web.pages import is_api, is_partial, page
from coursemine.web.policy import Request
from coursemine.web.slow_answers import StillWorkingError, awaited
from coursemine.web.templating import changed_query
from coursemine.web.who import names
from coursemine.web.who.lists import Listing, named


def answer(request: Request, course_id: int, topic: str) -> Result:
    opened = OpenCourse.of(course_id)
    result = _answer(request, opened, topic)
    # A token is for programs, and gets no names.
    is_named = topic in PER_STUDENT and not is_api(request)
    return named(request, opened, result, _(_analysis(topic).title)) if is_named else result


def topic_page(request: Request, course_id: int, topic: str) -> HttpResponse:
    side = request.GET.get("combine")
    if side in ("antecedents", "consequents", "where"):
        return redirect(_with_any_item(request, side))
    opened, analysis = OpenCourse.of(course_id), _analysis(topic)
    shown = [*parameters.FILTERS, *parameters.on_page(analysis.parameters)]
    return answer_page(
        request,
        # Without a template of its own, a page has a plain control for each parameter.
        [f"course/{topic}.html", "course/topic.html"],
        partial(_with_list if topic == "findings" else _answer, request, opened, topic),
        **frame(request, opened, topic),
        topic=analysis,
        fields={parameter.field_name: parameter for parameter in shown},
        taught=partial(courses_of, request.reader, TEACHER),
        earlier_run=lambda: warehouse().earlier_run(course_id, courses_of(request.reader, TEACHER)),
        summary=partial(_answer, request, opened, "summary"),
        in_words=partial(_in_words, request, opened),
        evidence=partial(_evidence, request, course_id),
        running_list=partial(_running_list, request, opened),
        named=partial(named, request, opened),
        listing=partial(Listing, request, opened),
    )


def frame(request: Request, opened: OpenCourse, here: str) -> dict[str, Any]:
    """What the menu around a course's pages needs."""
    listed = analyses.listed().items()
    menu = {
        heading: {name: one.title for name, one in listed if one.menu == key}
        for key, heading in MENUS.items()
    }
    return {"opened": opened, "here": here, "menu": menu, "carried": _carried(request)} | {
        "kept_names": partial(names.kept_for, request.reader, opened),
        "day_of": lambda moment: phrases.day(opened.course.cohort, moment),
    }


def _analysis(name: str) -> Analysis:
    if name not in analyses.ANALYSES:
        raise Http404
    return analyses.named(name)


def _answer(request: Request, opened: OpenCourse, name: str) -> Result:
    declared = _analysis(name).parameters
    asked = Asked.by(request, opened, declared)
    if name in PER_STUDENT:
        asked = asked.for_list(request)
    # An answer about two courses or periods holds copies of their events.
    copies = 4 * any(parameter.kind == "course" for parameter in declared)
    return asked.kept(name, lambda: asked.answer(name), copies=copies)


def _with_list(request: Request, opened: OpenCourse, name: str) -> Result:
    """The answer, with the list that stands above it made ready while the page may still wait."""
    _running_list(request, opened)
    return _answer(request, opened, name)


def _running_list(request: Request, opened: OpenCourse) -> Result | None:
    """Who needs attention, while the course is running."""
    asked = Asked.by(request, opened, [])
    if not asked.kept("running", lambda: is_running(asked.course.cohort), copies=2):
        return None
    try:
        own = asked.for_list(request)
    except UnaskedError:  # the list's own page says why
        return None
    return own.kept("attention", lambda: own.answer("attention"), copies=2)


def _in_words(request: Request, opened: OpenCourse, text: str) -> Choice:
    """The choice for an item in the page's address. It may be an item of another course."""
    asked = Asked(opened, {}, courses_reached(request, text))
    if not asked.taught:
        return opened.choices.described(text)
    return asked.kept("choices", lambda: Choices(asked.course)).described(text)


def _carried(request: Request, **more: object) -> str:
    pairs = {
        one.key: list(filter(None, request.GET.getlist(one.key))) for one in parameters.CARRIED
    }
    query = urlencode(pairs | more, doseq=True)
    return f"?{query}" if query else ""


def _with_any_item(request: Request, side: str) -> str:
    ticked = request.GET.getlist("any")
    made = [f"any({', '.join(ticked)})"] if ticked else []
    return changed_query(request, any=[], combine=[], **{side: [*request.GET.getlist(side), *made]})


def _evidence(request: Request, course_id: int, finding: dict[str, Any]) -> str:
    key = finding["evidence"]
    if finding["kind"] == "rule":
        *left, right = finding["items"]
        query = _carried(request, antecedents=left, consequents=right, min_confidence=0)
        return reverse("course", args=[course_id, "rules"]) + query
    return f"{reverse('course', args=[course_id, finding['page']])}{_carried(request)}#{key}"


@require_safe
def report(request: Request, course_id: int, form: str) -> HttpResponse:
    if form not in ("html", "pdf", "xlsx"):
        raise Http404
    opened = OpenCourse.of(course_id)
    asked = Asked.by(request, opened, [MARK])
    context = frame(request, opened, "report")
    work = partial(_content, asked, form, current().address + request.path + context["carried"])
    try:
        content = awaited(request, lambda: asked.kept(("report", form), partial(in_process, work)))
    except StillWorkingError:
        return working_page(request, "course/report.html", ready=False, **context)
    if is_partial(request):
        return page(request, "course/report.html", ready=True, **context)
    name = "".join(c if c.isalnum() else "-" for c in opened.stored.name)
    return attachment(content, f"{name[:80]}.{form}")


def _content(asked: Asked, form: str, address: str) -> bytes:
    mark = asked.given.get(MARK.key)
    return report_bytes(lambda: asked.course.document(mark, address=address), f".{form}")
