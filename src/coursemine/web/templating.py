"""What every template can use."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any
from weakref import WeakKeyDictionary

from django.contrib.messages import get_messages
from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse
from jinja2 import Environment, StrictUndefined

from coursemine.api.result import Result
from coursemine.cohort.names import quote
from coursemine.language import LANGUAGES, _, language, ngettext
from coursemine.parameters import PASS_MARKS
from coursemine.render import formats, html
from coursemine.render.charts import pictures
from coursemine.render.words import word
from coursemine.version import VERSION
from coursemine.web.courses.one_rule import RuleInFull
from coursemine.web.models import SavedAnalysis
from coursemine.web.policy import Request
from coursemine.web.upload.fields import needs_pass_mark

_drawn: WeakKeyDictionary[Result, tuple[str, str]] = WeakKeyDictionary()


def environment(**options: Any) -> Environment:
    options |= {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    templates = Environment(**options)
    templates.globals.update(
        _=_,
        ngettext=ngettext,
        language=language,
        LANGUAGES=LANGUAGES,
        VERSION=VERSION,
        MOST_ROWS=html.MOST_ROWS,
        PRINTED_ROWS=html.PRINTED_ROWS,
        url=lambda route, *args: reverse(route, args=args),
        static=lambda name: f"{static(name)}?v={VERSION}",
        get_messages=get_messages,
        changed_query=changed_query,
        saved_here=saved_here,
        drawn_once=drawn_once,
        PASS_MARKS=PASS_MARKS,
        quote=quote,
        pictures=pictures,
        RuleInFull=RuleInFull,
    )
    templates.filters.update(number=formats.number, word=word, day=_day, moment=_moment)
    templates.filters["use_page"] = lambda course_id: reverse("use", args=[course_id, "usage"])
    templates.tests["needs_pass_mark"] = needs_pass_mark
    return templates


def changed_query(request: HttpRequest, **changes: str | list[str]) -> str:
    """This page's address, with other values for some of its parameters."""
    query = request.GET.copy()
    for name, value in changes.items():
        query.setlist(name, [value] if isinstance(value, str) else value)
    return f"{request.path}?{query.urlencode()}"


def saved_here(request: Request) -> SavedAnalysis | None:
    """This page with these choices, if the reader has saved it."""
    own = SavedAnalysis.objects.filter(account=request.reader.account)
    return own.filter(address=request.get_full_path()).first()


def drawn_once(result: Result, address: str, caller: Callable[[], str]) -> str:
    """The HTML of a cached result's exhibits, rendered once.

    The exhibits of a kept result are the same for all who may see them at this address.
    """
    last = _drawn.get(result)
    if not last or last[0] != address:
        last = _drawn[result] = address, caller()
    return last[1]


def _day(day: date | None) -> str:
    return formats.day(day) if day else formats.MISSING


def _moment(moment: datetime | None) -> str:
    return f"{formats.day(moment)}, {moment:%H:%M} UTC" if moment else _("never")
