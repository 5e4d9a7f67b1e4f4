"""A course as its teachers see it."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from coursemine.api.choices import Choice, Choices
from coursemine.api.result import Result
from coursemine.web import parameters
from coursemine.web.answers import answer_page
from coursemine.web.asked import Asked, courses_reached
from coursemine.web.courses import OpenCourse, courses_of
from coursemine.web.models import TEACHER
from coursemine.web.policy import Request
from coursemine.web.templating import changed_query
from coursemine.web.topics import MENU, TOPICS, Topic

# These follow the reader from page to page.
_CARRIED = list(parameters.WithMark.base_fields)


def answer(request: Request, course_id: int, topic: str) -> Result:
    return _answer(request, OpenCourse.of(course_id), topic)


def topic_page(request: Request, course_id: int, topic: str) -> HttpResponse:
    side = request.GET.get("combine")
    if side in ("antecedents", "consequents", "where"):
        return redirect(_with_any_item(request, side))
    opened, chosen = OpenCourse.of(course_id), _topic(topic)
    return answer_page(
        request,
        chosen.template,
        partial(_answer, request, opened, topic),
        **frame(request, opened, topic),
        topic=chosen,
        fields=chosen.form.base_fields,
        defaults=parameters.RULE_DEFAULTS,
        taught=partial(courses_of, request.reader, TEACHER),
        summary=partial(_answer, request, opened, "summary"),
        in_words=partial(_in_words, request, opened),
        evidence=partial(_evidence, request, course_id),
    )


def frame(request: Request, opened: OpenCourse, here: str) -> dict[str, Any]:
    """What the menu around a course's pages needs."""
    carried = _carried(request)
    return {"opened": opened, "here": here, "menu": MENU, "topics": TOPICS, "carried": carried}


def _topic(name: str) -> Topic:
    if name not in TOPICS:
        raise Http404
    return TOPICS[name]


def _answer(request: Request, opened: OpenCourse, name: str) -> Result:
    topic = _topic(name)
    asked = Asked.by(request, opened, topic.form)
    return asked.kept(name, lambda: topic.ask(asked), copies=topic.copies)


def _in_words(request: Request, opened: OpenCourse, text: str) -> Choice:
    """An item of the address. It may be one of another course."""
    asked = Asked(opened, {}, courses_reached(request, text))
    if not asked.taught:
        return opened.choices.described(text)
    return asked.kept("choices", lambda: Choices(asked.course)).described(text)


def _carried(request: Request, **more: object) -> str:
    pairs = {name: list(filter(None, request.GET.getlist(name))) for name in _CARRIED}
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
    topic = key if key in TOPICS else "core-group"
    return f"{reverse('course', args=[course_id, topic])}{_carried(request)}#{key}"
