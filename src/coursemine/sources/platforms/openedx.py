"""Open edX tracking logs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Raw, Struct

from coursemine.course.model import CourseData
from coursemine.course.schema import OPTION_BREAK
from coursemine.language import later
from coursemine.sources.assembly import tally
from coursemine.sources.assembly.answers import without_markup
from coursemine.sources.assembly.ledger import Ledger
from coursemine.sources.assembly.stream import NO_RESULT, Event, Result, What, Who, left_out, pour
from coursemine.sources.assembly.streamed_answers import Answer, Question
from coursemine.sources.formats.records import Records, decoded
from coursemine.sources.options import ReadOptions

KIND = later("Open edX tracking log")

_COURSE_GRADE = "edx.grades.course.grade_calculated"
# By `event_type`: the action, and the kind of activity.
_USES = {
    "problem_check": ("attempted", "quiz"),
    "play_video": ("viewed", "video"),
    **dict.fromkeys(("pause_video", "seek_video", "stop_video"), ("other", "video")),
    **dict.fromkeys(("seq_goto", "seq_next", "seq_prev"), ("viewed", "subsection")),
    "openassessmentblock.create_submission": ("submitted", "assignment"),
    "edx.forum.thread.viewed": ("viewed", "forum"),
    **{
        f"edx.forum.{post}.created": ("posted", "forum")
        for post in ("thread", "response", "comment")
    },
}
_KINDS = {"problem": "quiz", "video": "video", "openassessment": "assignment"}
_CHOICES = ("choicegroup", "checkboxgroup", "radiogroup", "optioninput")
_HINT = re.compile(r"<(choice|option)hint.*", re.DOTALL)
_SUBSECTION = re.compile(r"/courses/.+/courseware/[^/]+/([^/]+)/(\d+/?)?$")
_COURSE_PAGE = re.compile(r"/courses/.+/(info|course|courseware|home|progress)/?$")
# The learning app asks for these, and the log then names no course.
_APP_SUBSECTION = re.compile(
    r"/api/courseware/sequence/block-v1:(.+)\+type@sequential\+block@([^/]+)/?$"
)
_APP_COURSE_PAGE = re.compile(
    r"/api/course_home/(?:v1/)?(?:outline|progress|dates)/(course-v1:[^/]+)"
)
# Only a course's team gets into Studio and the instructor's dashboard.
_STAFF_PAGE = re.compile(
    r"/(?:course|container|xblock/(?:outline|container)|settings/\w+|import_status)/"
    r"(?:course|block)-v1:([^+/]+\+[^+/]+\+[^+/]+)|/courses/.+/instructor(?:/|$)"
)


class _Module(Struct, frozen=True, gc=False):
    usage_key: str | None = None
    display_name: str | None = None


class _Context(Struct, gc=False):
    course_id: str | None = None
    user_id: int | str | None = None
    module: _Module | None = None


class _Line(Struct, gc=False):
    event_type: str
    event_source: str | None = None
    username: str | None = None
    time: str | None = None
    context: _Context | None = None
    event: Raw = Raw(b"{}")


class _Details(Struct, gc=False):
    id: str | int | None = None
    problem_id: str | None = None
    commentable_id: str | None = None
    category_name: str | None = None
    grade: float | None = None
    max_grade: float | None = None
    success: str | bool | None = None
    attempts: float | None = None
    user_id: int | str | None = None
    percent_grade: float | None = None
    letter_grade: str | None = None
    submission: Raw = Raw(b"{}")


class _Input(Struct, gc=False):
    question: str | None = None
    answer: Any = None
    correct: bool | str | None = None
    input_type: str | None = None


_DETAILS_OR_TEXT = _Details | str
_NO_CONTEXT, _NO_MODULE, _NO_DETAILS = _Context(), _Module(), _Details()


def recognises(records: Records) -> bool:
    keys = {"event_type", "event_source", "time"}
    return any(isinstance(value, dict) and keys <= value.keys() for value in records.head[:20])


def read(records: Records, options: ReadOptions) -> Iterator[CourseData]:
    ledger = Ledger(records.file, KIND, options, in_utc=True)
    ids: dict[str | None, Any] = {}
    lines = records.decoded(_Line)
    pour((_event(row, line, ids, ledger) if line else left_out(row) for row, line in lines), ledger)
    return ledger.parts()


def _event(row: int, line: _Line, ids: dict[str | None, Any], ledger: Ledger) -> Event:
    """The event on one line.

    `ids` has the id of each username so far, since some lines have only one of the two.
    """
    context, event = line.context or _NO_CONTEXT, line.event_type
    course, login = context.course_id or None, line.username or None
    user = context.user_id or ids.get(login)
    if login:
        ids[login] = user
    role, result = None, NO_RESULT
    if event.startswith("/"):
        what, role = _request(course, event)
    elif event == _COURSE_GRADE:
        details = _details(line.event)
        user, login = details.user_id, None  # a teacher may have set the calculation off
        what = What(None, course, None, f"{course}/grade", "Course grade", kind="total")
        if details.percent_grade is not None:
            result = Result(round(details.percent_grade * 100, 6), 100, bool(details.letter_grade))
    elif event == "problem_check" and line.event_source != "server":
        what = What(course=course, reason=tally.REPEATED)
    else:
        details = _details(line.event) if event in _USES else _NO_DETAILS
        block = details.problem_id or details.commentable_id or details.id
        what = _use(course, event, context.module or _NO_MODULE, block, details.category_name)
        if event == "problem_check" and details is _NO_DETAILS:
            return left_out(row)
        if event == "problem_check":
            passed = None if details.success is None else details.success in ("correct", True)
            answers = ledger.answered(*_answers(details))
            result = Result(details.grade, details.max_grade, passed, details.attempts, answers)
    return row, _who(user, login, role), what, line.time, None, result


def _answers(details: _Details) -> Iterator[Answer]:
    """An answer for each of a problem's fields. Only a lone field's partial credit is known."""
    inputs: dict[str, _Input] = decoded(details.submission, dict[str, _Input]) or {}
    for name in sorted(inputs, key=lambda name: (len(name), name)):
        field = inputs[name]
        credit = float(field.correct) if isinstance(field.correct, bool) else None
        if len(inputs) == 1 and details.grade is not None and details.max_grade:
            credit = details.grade / details.max_grade
        is_choice, several = field.input_type in _CHOICES, isinstance(field.answer, list)
        pieces = field.answer if several else [] if field.answer is None else [field.answer]
        texts = (without_markup(_HINT.sub("", str(piece))) for piece in pieces)
        chosen = sorted(filter(None, texts))
        question = Question(name, text=without_markup(field.question), multiple=several)
        response = OPTION_BREAK.join(chosen) or None
        yield Answer(question, credit, None, bool(chosen), response, is_choice)


def _details(event: Raw) -> _Details:
    """An event's details, which a browser sends as JSON inside a string."""
    details: Any = decoded(event, _DETAILS_OR_TEXT)
    return (decoded(details, _Details) if isinstance(details, str) else details) or _NO_DETAILS


@lru_cache(maxsize=1 << 16)
def _who(user: int | str | None, login: str | None, role: str | None) -> Who:
    number = str(user) if user else None
    return Who(number or (login and f"@{login}"), number, login=login, role=role)


@lru_cache(maxsize=1 << 14)
def _request(course: str | None, path: str) -> tuple[What, str | None]:
    if staff := _STAFF_PAGE.match(path):
        course = f"course-v1:{staff[1]}" if staff[1] else course
        return What(course=course, reason=tally.NO_USE), "staff"
    if opened := _APP_SUBSECTION.match(path):
        return _block(f"course-v1:{opened[1]}", opened[2], "viewed", "subsection"), None
    if page := _APP_COURSE_PAGE.match(path):
        return What("viewed", page[1]), None
    if course and (subsection := _SUBSECTION.match(path)):
        return _block(course, subsection[1], "viewed", "subsection"), None
    if course and _COURSE_PAGE.match(path):
        return What("viewed", course), None
    return What(course=course, reason=tally.NO_USE), None


@lru_cache(maxsize=1 << 14)
def _use(
    course: str | None, event: str, module: _Module, block: str | int | None, title: str | None
) -> What:
    key = module.usage_key or str(block or "")
    if not key or event.endswith((".loaded", "_rescore", ".staff_assess")):
        return What(course=course, reason=tally.NO_USE)
    typed = re.search(r"type@([\w-]+)", key)
    if typed and typed[1] == "vertical":  # the app names the unit, not its subsection
        return What("other", course)
    action, kind = _USES.get(event, ("other", typed and _KINDS.get(typed[1])))
    return _block(course, key, action, kind)._replace(title=module.display_name or title)


def _block(course: str | None, key: str, action: str, kind: str | None) -> What:
    """An action on a block. Events name a block by its whole key, or only by its end."""
    block = re.split(r"[@/]|-video-", key)[-1]
    short = block[:8] if re.fullmatch(r"[0-9a-f]{32}", block) else block
    return What(action, course, None, f"{course}/{block}", None, f"{kind or 'block'} {short}", kind)
