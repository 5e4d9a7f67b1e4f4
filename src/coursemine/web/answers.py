"""One answer in its three forms: a page, its downloads, and JSON."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe
from django_htmx.http import reswap

from coursemine.api.result import Result
from coursemine.errors import LimitError, SettingError, UnaskedError
from coursemine.language import _, language
from coursemine.mining.engine import kernels
from coursemine.render.charts import pictures
from coursemine.render.spreadsheets import exhibits_csv, exhibits_workbook
from coursemine.web.pages import Template, page
from coursemine.web.policy import Request
from coursemine.web.slow_answers import StillWorkingError, awaited, is_poll

# Takes the request, and the parts of the address by name.
Answer = Callable[..., Result]

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "svg": "image/svg+xml",
    "png": "image/png",
    "html": "text/html; charset=utf-8",
    "pdf": "application/pdf",
}


def routes(address: str, name: str, view: Callable[..., Any], answer: Answer) -> list[URLPattern]:
    """The routes NAME, NAME-download and NAME-api. `address` ends in a slash."""

    def api(request: Request, **parts: Any) -> HttpResponse:
        return HttpResponse(answer(request, **parts).to_json(), CONTENT_TYPES["json"])

    def download(request: Request, file: str, **parts: Any) -> HttpResponse:
        return attachment(_content(answer(request, **parts), file), file)

    return [
        path(address, require_safe(view), name=name),
        path(f"{address}download/<str:file>", require_safe(download), name=f"{name}-download"),
        path(f"api/v1/{address[:-1]}", require_safe(api), name=f"{name}-api"),
    ]


def answer_page(
    request: Request, template: Template, answer: Callable[[], Result], **context: Any
) -> HttpResponse:
    """The page of an answer. A refusal takes the answer's place, under the controls to mend it."""
    result, problem, status = None, None, 200
    try:
        result = awaited(request, lambda: _with_exhibits(answer()))
    except StillWorkingError:
        return working_page(request, template, result=None, problem=None, **context)
    except (SettingError, LimitError) as error:
        result, problem = None, error
        status = 400 if request.GET and not isinstance(error, UnaskedError) else 200
    if "X-Glance" in request.headers:
        template = "glance.html"
    return page(request, template, status, result=result, problem=problem, **context)


def working_page(request: Request, template: Template, **context: Any) -> HttpResponse:
    """The page that says that an answer is being made.

    A poll changes only the sentence, so the keyboard's focus can stay on the button that cancels.
    """
    doing = _("Working on the answer…")
    if kernels.is_loading():
        doing = _("Preparing the search for this computer. The first time, this can take a minute…")
    if is_poll(request):
        sentence = format_html('<span id="doing" hx-swap-oob="innerHTML">{}</span>', doing)
        return reswap(HttpResponse(sentence, status=202), "none")
    return page(request, template, 202, doing=doing, **context)


def attachment(content: bytes | str, name: str) -> HttpResponse:
    response = HttpResponse(content, CONTENT_TYPES[name.rpartition(".")[2]])
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def _with_exhibits(result: Result) -> Result:
    result.exhibits  # noqa: B018 (made here, where an error can be shown)
    return result


def _content(result: Result, file: str) -> bytes | str:
    key, _dot, form = file.partition(".")
    if file == "all.json":
        return result.to_json()
    if file == "data.csv":  # the rows as the command writes them, for programs
        return result.to_csv()
    exhibits = [one for one in result.exhibits if key in ("all", one.key)]
    if key == "all" or (exhibits and exhibits[0].table):
        if form == "csv":
            return _for_excel(exhibits_csv(exhibits, result.about))
        if form == "xlsx":
            return exhibits_workbook(exhibits, result.about)
    if key != "all" and exhibits and exhibits[0].chart and form in pictures.FORMS:
        return pictures.picture(exhibits[0].chart, form, language())
    raise Http404


def _for_excel(text: str) -> bytes:
    """The text as UTF-8 with a byte order mark, without which Excel garbles accents."""
    return text.encode("utf-8-sig")
