"""A course's report as a download. It is made apart, and a slow one gets a page to wait on."""

from dataclasses import replace
from functools import partial

import polars as pl
from django.http import Http404, HttpResponse
from django.views.decorators.http import require_safe

from coursemine.language import _
from coursemine.present.document import Report
from coursemine.present.report import report_bytes
from coursemine.web.answers import attachment, working_page
from coursemine.web.asked import Asked
from coursemine.web.config import current
from coursemine.web.courses import OpenCourse
from coursemine.web.pages import is_partial, page
from coursemine.web.parameters import WithMark
from coursemine.web.policy import Request
from coursemine.web.views.course import frame
from coursemine.web.waiting import StillWorkingError, apart, awaited


@require_safe
def report(request: Request, course_id: int, form: str) -> HttpResponse:
    if form not in ("html", "pdf", "xlsx"):
        raise Http404
    opened = OpenCourse.of(course_id)
    asked = Asked.by(request, opened, WithMark)
    context = frame(request, opened, "report")
    work = partial(_content, asked, form, current().address + request.path + context["carried"])
    try:
        content = awaited(request, lambda: asked.kept(("report", form), partial(apart, work)))
    except StillWorkingError:
        return working_page(request, "course/report.html", ready=False, **context)
    if is_partial(request):
        return page(request, "course/report.html", ready=True, **context)
    name = "".join(c if c.isalnum() else "-" for c in opened.stored.name)
    return attachment(content, f"{name[:80]}.{form}")


def _content(asked: Asked, form: str, address: str) -> bytes:
    return report_bytes(
        lambda: _with_address(asked.course.document(asked.mark), address), f".{form}"
    )


def _with_address(document: Report, address: str) -> Report:
    """It stands in place of the command that makes the report again."""
    *sections, method = document.sections
    (settings,) = method.exhibits
    assert settings.table
    value = pl.when(name=_("To make it again")).then(pl.lit(address)).otherwise("value")
    table = replace(settings.table, rows=settings.table.rows.with_columns(value=value))
    method = replace(method, exhibits=[replace(settings, table=table)])
    return replace(document, sections=[*sections, method])
