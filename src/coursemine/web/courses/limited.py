"""The pages of those who do not teach a course: designers, providers and students."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh

from coursemine import analyses
from coursemine.analyses.advise import GIVEN
from coursemine.analyses.analysis import Analysis
from coursemine.analyses.institution.sentences import courses_exhibit, failed_exhibit
from coursemine.api.course import MaskedCourse
from coursemine.api.progress import own_progress
from coursemine.api.result import Result
from coursemine.api.totals import totals
from coursemine.batch.overview import overview
from coursemine.batch.results import Results, unchanged
from coursemine.cohort.names import quote
from coursemine.defaults import MIN_GROUP
from coursemine.errors import SettingError, UnaskedError
from coursemine.language import _
from coursemine.warehouse.ingest.sites import counted_once
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.web import parameters
from coursemine.web.answers import answer_page
from coursemine.web.courses.opened import OpenCourse, courses_of, kept, versions_of
from coursemine.web.institution import institution
from coursemine.web.models import PROVIDER
from coursemine.web.pages import is_partial, page
from coursemine.web.policy import Request

# About the memory of one course's rows, in events.
_WEIGHT = 500


def masked_analyses() -> dict[str, Analysis]:
    return {name: analysis for name, analysis in analyses.listed().items() if analysis.masked}


def use(request: Request, course_id: int, topic: str) -> Result:
    if topic not in masked_analyses():
        raise Http404
    _refuse_filters(request)
    opened = OpenCourse.of(course_id)
    masked = partial(opened.kept, ("masked",), lambda: MaskedCourse(opened.course), copies=2)
    return opened.kept(("masked", topic), lambda: masked().analyse(topic))


def use_page(request: Request, course_id: int, topic: str) -> HttpResponse:
    return answer_page(
        request,
        "use.html",
        partial(use, request, course_id, topic),
        opened=OpenCourse.of(course_id),
        here=topic,
        topics=masked_analyses(),
    )


def progress(request: Request, course_id: int) -> Result:
    return _progress(request, OpenCourse.of(course_id))


def _progress(request: Request, opened: OpenCourse) -> Result:
    _refuse_filters(request)
    keys = request.reader.student_keys(opened.stored.id)
    marks = opened.settings.students_see_marks
    return opened.kept(
        ("progress", *keys),
        lambda: own_progress(opened.for_students, keys, marks=marks),
    )


def progress_page(request: Request, course_id: int) -> HttpResponse:
    opened = OpenCourse.of(course_id)
    return answer_page(request, "progress.html", partial(_progress, request, opened), opened=opened)


def advice(request: Request, course_id: int) -> Result:
    """Advice for a student.

    The teacher chooses the outcome and the columns, and the student only their values.
    """
    _refuse_filters(request)
    opened = OpenCourse.of(course_id)
    if not opened.advice_columns:
        raise UnaskedError(_("Your teacher has not opened this course's advice to students."))
    offered = {
        f"{quote(column)}={quote(label)}": (column, label)
        for column, labels in opened.advice_columns.items()
        for label in labels
    }
    sent = parameters.given([GIVEN], request).get("given", [])
    if not sent or not offered.keys() >= set(sent):
        raise UnaskedError(_("Choose what is true of you. You need not fill in everything."))
    given, target = dict(offered[text] for text in sent), opened.settings.advice_target
    return opened.kept(
        ("own advice", repr(given)),
        lambda: opened.for_students.advise(target, given, for_student=True),
    )


def advice_page(request: Request, course_id: int) -> HttpResponse:
    answer = partial(advice, request, course_id)
    return answer_page(request, "own_advice.html", answer, opened=OpenCourse.of(course_id))


def _provided(request: Request) -> list[StoredCourse]:
    return counted_once(courses_of(request.reader, PROVIDER))


def across_courses(request: Request) -> Result:
    return totals(_provided(request))


def totals_page(request: Request) -> HttpResponse:
    return answer_page(request, "totals.html", partial(across_courses, request))


def _refuse_filters(request: Request) -> None:
    if any(parameter.key in request.GET for parameter in parameters.CARRIED):
        raise SettingError(
            _("Only the course's teachers can filter: two filters could single out one student.")
        )


@dataclass(frozen=True)
class Standing:
    courses: int
    missing: int  # not analysed yet
    changed: int  # shown as they were before
    running: bool
    failed: bool


def of_institution(request: Request) -> Result:
    courses, results = _provided(request), institution.results()
    key = "institution", _version(courses, results)
    return kept(key, lambda: _for_providers(courses, results), _WEIGHT * len(courses))


def institution_page(request: Request) -> HttpResponse:
    found = partial(of_institution, request)
    return answer_page(request, "institution.html", found, standing=_standing(request))


@require_http_methods(["GET", "POST"])
def refresh(request: Request) -> HttpResponse:
    """POST starts the analysis, and GET tells how far it is."""
    if request.method == "POST":
        institution.refresh()
    if request.method == "POST" or not is_partial(request):
        return redirect("institution")
    standing = _standing(request)
    if not standing.running:
        return HttpResponseClientRefresh()
    return page(request, "institution_standing.html", standing=standing)


def _version(courses: Sequence[StoredCourse], results: Results) -> Hashable:
    # A clock's tick can hold two changes, so the end of a refresh counts as one too.
    return versions_of(courses), results.folder.last_change(), institution.is_running()


def _standing(request: Request) -> Standing:
    courses, results = _provided(request), institution.results()

    def count() -> Standing:
        running, latest = institution.is_running(), results.latest(courses)
        changed = len(latest) - len(unchanged(latest, courses))
        return Standing(len(courses), len(courses) - len(latest), changed, running, failed=False)

    standing = kept(("institution standing", _version(courses, results)), count)
    return replace(standing, failed=institution.has_failed())


def _for_providers(courses: Sequence[StoredCourse], results: Results) -> Result:
    """The institution's result as a provider may see it.

    No single course's findings on marks, and no reason of a failure, which may name a path.
    """
    whole = overview(courses, results.latest(courses), {"min_group": MIN_GROUP})
    rows = whole.rows.drop("mark", "report")
    tables = {name: table for name, table in whole.beside.items() if name != "findings"}
    failed = tables["failed"] = whole.failed.drop("problem")
    failures = [failed_exhibit(failed)] if failed.height else []
    shown = [exhibit for exhibit in whole.exhibits if exhibit.key != "failed"]
    exhibits = [*failures, *shown, courses_exhibit(rows, MIN_GROUP)] if rows.height else failures
    missing = len(courses) - rows.height - failed.height
    notes = [_("Courses that are not analysed yet: {count}.", count=missing)] if missing else []
    return replace(
        whole, rows=rows, beside=tables, notes=[*whole.notes, *notes], show=lambda: exhibits
    )
