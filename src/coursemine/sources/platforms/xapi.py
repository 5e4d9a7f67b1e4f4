"""xAPI statements: bare, as a record store's answer, or as H5P nests them."""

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
from coursemine.sources.assembly.stream import (
    NO_RESULT,
    NOBODY,
    Event,
    Result,
    What,
    Who,
    last_word,
    left_out,
    pour,
    words,
)
from coursemine.sources.assembly.streamed_answers import Answer, Question
from coursemine.sources.formats.records import Records, decoded
from coursemine.sources.options import ReadOptions
from coursemine.sources.values.names import tidy

KIND = later("xAPI statements")

_ACTIONS = {
    verb: action
    for action, verbs in {
        "viewed": "viewed experienced launched initialized played watched read opened accessed "
        "access downloaded listened consumed attended join joined",
        "attempted": "attempted answered start started restarted passed failed mastered",
        "submitted": "submit submitted",
        "completed": "completed complete satisfied",
        "posted": "posted replied commented",
    }.items()
    for verb in verbs.split()
}
_EDITS = {"create", "created", "edited", "update", "updated", "delete", "deleted", "imported"}
_NO_USE_VERBS = _EDITS | words(
    "voided login logout logged-in logged-out loggedin loggedout enrolled registered unregistered "
    "locked unlocked uncompleted assign waived published retract secured unsecured"
)
_KINDS = {
    **dict.fromkeys(("assessment", "quiz", "cmi.interaction", "question"), "quiz"),
    **dict.fromkeys(("assignment", "school-assignment"), "assignment"),
    **dict.fromkeys(("file", "resource", "document"), "file"),
    **dict.fromkeys(("page", "webpage", "article"), "page"),
    **dict.fromkeys(("forum", "discussion"), "forum"),
    **{kind: kind for kind in words("video audio link book lesson wiki glossary meeting survey")},
    "collection": "folder",
}
_OPTIONS_OF_PATTERN = re.compile(r"^(\{\w+=[\w-]+\})+")  # such as {case_matters=false}
_NO_NAMES = ("", "anonymous")
_ABOVE_ACTIVITIES = {"course", "section", "lms", "course-category", "program", "site"}
_NO_ACTIVITY = (_ABOVE_ACTIVITIES - {"course"}) | words(
    "user-profile profile badge certificate group note chat-message calendar-event "
    "calendar-subscription course-completion-criteria"
)
# One go at an activity, whose result is the activity's. A piece's result is not.
_TRIES = {"attempt", "submission", "lesson-session", "scorm-content-object"}
_PIECES = words(
    "cmi.interaction question slot review feedback chapter discussion forum-reply comment "
    "glossary-entry lesson-content-page wiki-page report slide"
)


class _Account(Struct, frozen=True, gc=False, rename="camel"):
    name: str | int = ""
    home_page: str = ""


class _Agent(Struct, frozen=True, gc=False):
    objectType: str = "Agent"  # noqa: N815
    name: str | None = None
    mbox: str | None = None
    mbox_sha1sum: str | None = None
    openid: str | None = None
    account: _Account | None = None


class _Definition(Struct, gc=False):
    type: str | None = None
    name: dict[str, str | None] | list[Any] | str | None = None


class _Object(Struct, gc=False, rename="camel"):
    id: str = ""
    object_type: str = "Activity"
    definition: _Definition | None = None

    @property
    def type(self) -> str:
        word = last_word(self.definition.type if self.definition else None).lower()
        return "course" if word == "coursearea" else word  # Jisc's profile

    @property
    def title(self) -> str | None:
        name = self.definition and self.definition.name
        if isinstance(name, dict):
            return next(filter(None, name.values()), None)
        return name if name and isinstance(name, str) else None


class _Choice(Struct, gc=False):
    id: str | int
    description: Any = None


class _Interaction(Struct, gc=False, rename="camel"):
    interaction_type: str | None = None
    name: Any = None
    description: Any = None
    choices: list[_Choice] | None = None
    correct_responses_pattern: list[str | int] | None = None


class _Asked(Struct, gc=False):
    id: str
    definition: _Interaction


class _Related(Struct, gc=False):
    parent: list[_Object] | _Object | None = None
    grouping: list[_Object] | _Object | None = None


class _Context(Struct, gc=False, rename="camel"):
    context_activities: Raw = Raw(b"{}")
    instructor: Raw = Raw()


class _Score(Struct, gc=False):
    raw: float | None = None
    max: float | None = None
    scaled: float | None = None


class _Result(Struct, gc=False):
    score: _Score | None = None
    success: bool | None = None
    response: Any = None


class _Verb(Struct, gc=False):
    id: str


class _Statement(Struct, gc=False):
    """A statement, or what is wrapped around some."""

    id: str | None = None
    actor: _Agent | None = None
    verb: _Verb | None = None
    object: Raw = Raw()
    result: _Result | None = None
    context: _Context | None = None
    timestamp: str | None = None
    stored: str | None = None
    statement: Raw = Raw()
    statements: tuple[Raw, ...] | None = None
    children: tuple[Raw, ...] = ()


def recognises(records: Records) -> bool:
    return any(map(_holds_a_statement, records.head[:20]))


def read(records: Records, options: ReadOptions) -> Iterator[CourseData]:
    ledger = Ledger(records.file, KIND, options, in_utc=True)
    pour(_events(records.decoded(_Statement), ledger), ledger)
    return ledger.parts()


def _holds_a_statement(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    inner = value.get("statements")
    if isinstance(inner, list):
        return any(map(_holds_a_statement, inner[:20]))
    is_one = isinstance(value.get("verb"), dict) and {"actor", "object"} <= value.keys()
    return is_one or _holds_a_statement(value.get("statement"))


def _events(values: Iterator[tuple[int, _Statement | None]], ledger: Ledger) -> Iterator[Event]:
    for row, value in values:
        if value and value.actor and value.verb and value.object:
            yield _event(row, value, value.actor, value.verb.id, ledger)
        elif value and (value.statement or value.statements is not None):
            inner = filter(None, [value.statement, *(value.statements or ()), *value.children])
            yield from _events(((row, decoded(raw, _Statement)) for raw in inner), ledger)
        else:
            yield left_out(row)


def _event(row: int, statement: _Statement, actor: _Agent, verb: str, ledger: Ledger) -> Event:
    context = statement.context
    related = bytes(context.context_activities) if context else b"{}"
    is_marked = bool(context and context.instructor)
    what, role, has_result = _what(verb, bytes(statement.object), related, is_marked)
    if verb.endswith("/voided") and (voided := decoded(statement.object, _Object)):
        ledger.withdraw(voided.id)
    result = _result(statement.result, last_word(verb)) if has_result else NO_RESULT
    if statement.result and what.activity and verb.endswith("answered"):
        answers = _answers(bytes(statement.object), statement.result)
        result = result._replace(answers=ledger.answered(*answers))
    time = statement.timestamp or statement.stored
    return row, _who(actor, role), what, time, statement.id, result


@lru_cache(maxsize=1 << 16)
def _who(actor: _Agent, role: str | None) -> Who:
    email = actor.mbox.removeprefix("mailto:").lower() if actor.mbox else None
    account = actor.account if actor.account and actor.account.name not in _NO_NAMES else None
    login = f"{account.home_page.rstrip('/')}/{account.name}" if account else None
    login = login or actor.openid or actor.mbox_sha1sum
    if actor.objectType == "Group" or not (email or login):
        return NOBODY
    label = str(account.name) if account else None
    return Who(login or email, None, email, login, actor.name, label, role)


@lru_cache(maxsize=1 << 14)
def _what(
    iri: str, target: bytes, context: bytes, is_marked: bool
) -> tuple[What, str | None, bool]:
    """What a statement is about.

    Also returns the role that this shows, and whether the result is the activity's own.
    """
    thing, related = decoded(target, _Object), decoded(context, _Related) or _Related()
    if thing is None:
        return What(reason=tally.BROKEN), None, False
    verb, parents = last_word(iri).lower(), _listed(related.parent)
    courses = [o for o in (thing, *parents, *_listed(related.grouping)) if o.type == "course"]
    place = What(course=courses[0].id, course_name=courses[0].title) if courses else What()
    whole = _whole(thing, parents, _listed(related.grouping))
    action = _action(verb, thing, whole)
    if action is None:
        is_staff = verb in _EDITS and thing.type in ("course", "section")
        return place._replace(reason=tally.NO_USE), "staff" if is_staff else None, False
    if thing.type == "course":
        return place._replace(action=action), None, False
    what = place._replace(
        action=None if is_marked and verb in ("scored", "assessed") else action,
        activity=whole.id,
        title=whole.title,
        stand_in_title=last_word(whole.id) or whole.id,
        kind=_KINDS.get(whole.type),
    )
    return what, None, whole is thing or thing.type in _TRIES


def _listed(objects: list[_Object] | _Object | None) -> list[_Object]:
    return [objects] if isinstance(objects, _Object) else objects or []


def _whole(thing: _Object, parents: list[_Object], groupings: list[_Object]) -> _Object:
    """The activity that a question, a chapter or an attempt belongs to."""
    inner = [parent for parent in parents if parent.id and parent.type not in _ABOVE_ACTIVITIES]
    # Moodle's older plugin has the activity among the groupings.
    inner = inner or [other for other in groupings if other.type in _KINDS and other.id != thing.id]
    is_within = any(thing.id.startswith(parent.id + sign) for parent in inner for sign in "?#&")
    return inner[-1] if inner and (is_within or thing.type in _TRIES | _PIECES) else thing


def _action(verb: str, thing: _Object, whole: _Object) -> str | None:
    if verb in ("create", "created") and thing.type in ("discussion", "forum-reply", "comment"):
        return "posted"
    is_activity = thing.id and thing.object_type == "Activity" and thing.type not in _NO_ACTIVITY
    if not is_activity or verb in _NO_USE_VERBS:
        return None
    action = _ACTIONS.get(verb, "other")
    if thing.type == "course":
        return action if action == "viewed" else None
    if thing.type == "video":  # a player is initialised whenever its page is opened
        return {"initialized": "other", "start": "viewed", "started": "viewed"}.get(verb, action)
    if whole is thing or action not in ("viewed", "completed"):
        return action
    return "submitted" if action == "completed" and thing.type in _TRIES else "other"


def _result(result: _Result | None, verb: str) -> Result:
    verdict = {"passed": True, "mastered": True, "failed": False}.get(verb)
    score = result and result.score
    # Without a score or an answer, success says only that something was ticked off.
    if result and verdict is None and (score or verb == "answered"):
        verdict = result.success
    if score and score.raw is not None:
        return Result(score.raw, score.max, verdict)
    if score and score.scaled is not None:
        return Result(score.scaled * 100, 100, verdict)
    return NO_RESULT if verdict is None else Result(passed=verdict)


def _answers(target: bytes, result: _Result) -> list[Answer]:
    """The answer in a statement, if it is one to a question with right and wrong answers."""
    question, meanings = _question(target)
    score = result.score or _Score()
    credit = score.raw / score.max if score.raw is not None and score.max else score.scaled
    credit = result.success if credit is None else credit
    if question is None or credit is None:
        return []
    response = OPTION_BREAK.join(_chosen(result.response, meanings)) or None
    answered = None if result.response is None else bool(response)
    return [Answer(question, float(credit), score.max, answered, response)]


@lru_cache(maxsize=1 << 14)
def _question(target: bytes) -> tuple[Question | None, dict[str, str] | None]:
    """The question, and for a choice the text of each option's id."""
    asked = decoded(target, _Asked)
    if asked is None or (kind := asked.definition.interaction_type) == "compound":
        return None, None
    about, meanings = asked.definition, None
    if kind == "true-false":
        meanings = {"true": "True", "false": "False"}
    elif kind == "choice":
        meanings = {str(c.id): _text(c.description) or str(c.id) for c in about.choices or []}
    patterns = about.correct_responses_pattern or []
    key = tuple(_chosen(patterns[0], meanings)) if patterns else ()
    options = tuple(meanings.values()) if meanings else None
    texts = _text(about.name), _text(about.description)
    return Question(asked.id, *texts, options, key or None, len(key) > 1), meanings


def _chosen(response: object, meanings: dict[str, str] | None) -> list[str]:
    """The options in a response or a pattern. Anything but a choice is one text."""
    text = _OPTIONS_OF_PATTERN.sub("", "" if response is None else str(response))
    if meanings is None:
        return list(filter(None, [tidy(text.replace("[,]", "; ").replace("[.]", " → "))]))
    ids = filter(None, map(tidy, text.split("[,]")))
    return sorted(meanings.get(one, meanings.get(one.lower(), one)) for one in ids)


def _text(by_language: object) -> str | None:
    texts = by_language.values() if isinstance(by_language, dict) else [by_language]
    return without_markup(next((text for text in texts if text and isinstance(text, str)), None))
