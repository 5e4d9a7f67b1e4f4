"""A teacher's courses through Moodle's web services. No standard function returns the log."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import polars as pl

from coursemine import meter
from coursemine.course.model import NO_LOG_IN_SERVICES, NOT_IN_SERVICES, OWN_GROUPS
from coursemine.errors import InputError
from coursemine.language import Note, _
from coursemine.sources.platforms.moodle.site import records
from coursemine.sources.platforms.moodle.site.gradebook import Gradebook
from coursemine.sources.platforms.moodle.site.participants import Participants, members
from coursemine.sources.platforms.moodle.site.records import ODD_DATA, Fail, Records, Wanted, table
from coursemine.sources.platforms.moodle.site.service import (
    BrokenAnswerError,
    RefusalError,
    Service,
    SiteError,
    is_refusal,
)
from coursemine.sources.platforms.moodle.site.steps import Steps

log = logging.getLogger("coursemine")

T = TypeVar("T")
Tables = dict[str, pl.DataFrame]
_REQUIRED = (
    "core_enrol_get_users_courses",
    "core_enrol_get_enrolled_users",
    "core_course_get_contents",
)
# Moodle tells nothing about such accounts.
_CLOSED_ACCOUNT = ("suspended", "usernotconfirmed", "userdeleted", "invaliduser")


def require_functions(service: Service) -> None:
    if missing := [function for function in _REQUIRED if function not in service.functions]:
        problem = _(
            "The token's service lacks {functions}. Ask Moodle's administrator to add them.",
            functions=", ".join(missing),
        )
        raise InputError(problem)


def survey(service: Service) -> tuple[pl.DataFrame, list[tuple[int, str]]]:
    """Everyone in the courses of the token's owner, and the id and name of each of those."""
    courses = service.call("core_enrol_get_users_courses", userid=service.user)
    users = [table("users", [])]
    for course in courses:
        with suppress(RefusalError):
            users.append(members(service, course["id"]))
    return pl.concat(users), [(course["id"], course["fullname"]) for course in courses]


def taught_courses(service: Service) -> list[dict[str, Any]]:
    """The account's courses whose reports it may see, with `is_taught`.

    A token's service may not tell which those are. It is then all of them.
    """
    own: list[dict[str, Any]] = service.call("core_enrol_get_users_courses", userid=service.user)
    function = "core_course_get_user_administration_options"
    rights = service.if_given(function, courseids=[course["id"] for course in own]) if own else {}
    taught = {
        course["id"]
        for course in rights.get("courses", [])
        if any(right["name"] == "reports" and right["available"] for right in course["options"])
    }
    return [c | {"is_taught": bool(rights)} for c in own if c["id"] in taught or not rights]


def read_courses(
    service: Service, wanted: Wanted, fail: Fail, expected: Collection[str] = ()
) -> Iterator[Records]:
    """Each wanted course that the token's owner teaches."""

    def read(course: dict[str, Any], people: Participants, steps: Steps) -> Records:
        return Course(service, course, people, steps).records()

    return each_course(service, wanted, fail, read, expected)


def each_course(
    service: Service,
    wanted: Wanted,
    fail: Fail,
    read: Callable[[dict[str, Any], Participants, Steps], T],
    expected: Collection[str] = (),
) -> Iterator[T]:
    """What `read` makes of each wanted course. `fail` is told of one that cannot be read.

    `expected` has the ids or short names of the courses that came before or were asked for.
    """
    courses = [one for one in taught_courses(service) if wanted(one["id"], one["shortname"])]
    for course in meter.each(courses):
        lms_id, name = str(course["id"]), records.title(course["fullname"])
        is_due = course["is_taught"] or lms_id in expected or course["shortname"] in expected
        try:
            if not (people := _as_teacher(service, course, is_due=is_due)):
                continue
            found = read(course, people, Steps(name))
        except SiteError:
            raise
        except BrokenAnswerError as error:
            fail(lms_id, name, InputError(error.call))
        except (InputError, *ODD_DATA) as error:
            fail(lms_id, name, error)
        else:
            yield found


def _as_teacher(service: Service, course: dict[str, Any], *, is_due: bool) -> Participants | None:
    """The course's people. None if nothing says that the account teaches it."""
    try:
        people = Participants(service, course)
    except RefusalError as refusal:
        if is_due:
            raise
        name = records.title(course["fullname"])
        log.warning("%s %s", _("“{course}” was passed over.", course=name), refusal)
        return None
    if is_due and not people.users:
        raise InputError(_("Moodle shows this account nobody, as it is in none of the groups"))
    if is_due and not people.is_taught:
        raise InputError(_("Moodle lists no teacher's role for this account in the course"))
    return people if people.is_taught else None


class Course:
    def __init__(
        self, service: Service, course: dict[str, Any], people: Participants, steps: Steps
    ) -> None:
        self._service, self._course, self._id = service, course, course["id"]
        self._people, self._steps = people, steps
        self._notes = [Note(NO_LOG_IN_SERVICES)]
        if people.own_groups:
            names = ", ".join(sorted(people.own_groups.values()))
            self._notes.append(Note(OWN_GROUPS, {"groups": names}))
        self._unknown: set[tuple[int, int]] = set()
        self._refused: list[int] = []
        self._sections = service.call("core_course_get_contents", courseid=self._id)
        self._modules = [module for section in self._sections for module in section["modules"]]
        size, quizzes = len(people.users), len(self._of_type("quiz"))
        tracks = any(module.get("completion") for module in self._modules)
        steps.plan({"marks": size / 3, "attempts": size * quizzes, "completion": 2 * size * tracks})

    def records(self) -> Records:
        gradebook = Gradebook(
            self._service, self._id, self._people, self._steps, self._other_pass_mark
        )
        tables = self._optional("gradereport_user_get_grade_items", gradebook.tables)
        parts = self._parts()
        for part in parts.values():
            tables |= part
        tables |= self._structure()
        unknown = {user for _module, user in self._unknown}
        authors = set(tables["posts"]["user"]) if "posts" in tables else set()
        contacts = {contact["id"] for contact in self._details.get("contacts", [])}
        tables |= self._people.tables(authors, contacts)
        return Records(
            id=self._id,
            name=self._course["fullname"],
            short_name=self._course["shortname"],
            created=self._details.get("timecreated"),
            as_of=int(time.time()),
            tables=tables | {"unknown": table("unknown", sorted(self._unknown))},
            tells=[action for action, part in parts.items() if part],
            blind=self._refused,
            covered=sorted((gradebook.covered or self._people.students) - unknown),
            lists_all=not self._people.own_groups,
            notes=self._notes,
        )

    def _parts(self) -> dict[str, Tables]:
        """The tables that tell of each action. Empty where Moodle refused them."""
        attempts = "mod_quiz_get_user_quiz_attempts"
        if attempts not in self._service.functions:
            attempts = "mod_quiz_get_user_attempts"  # its name before Moodle 5.0
        completions = "core_completion_get_activities_completion_status"
        return {
            "attempted": self._optional(attempts, self._attempts),
            "submitted": self._optional("mod_assign_get_submissions", self._submissions),
            "completed": self._optional(completions, self._completions),
        }

    def _other_pass_mark(self, cell: dict[str, Any]) -> str | None:
        """That of an item which is not an activity's own mark. No function gives it."""
        return None

    def _structure(self) -> Tables:
        return {"modules": table("modules", self._module_rows({}))}

    def _optional(self, function: str, read: Callable[[str], Tables]) -> Tables:
        try:
            return read(function)
        except RefusalError:
            self._notes.append(Note(NOT_IN_SERVICES, {"function": function}))
            return {}

    @cached_property
    def _details(self) -> dict[str, Any]:
        answer = self._service.if_given(
            "core_course_get_courses_by_field", field="id", value=self._id
        )
        return next(iter(answer.get("courses", [])), {})

    def _module_rows(self, due: dict[int, int]) -> Iterator[Sequence[Any]]:
        """`due` has the dates whose overrides are known. Any other would mislead."""
        subsections = {module["instance"]: module["id"] for module in self._of_type("subsection")}
        sequences, inside = [], {}
        for section in self._sections:
            ids = [module["id"] for module in section["modules"]]
            if section.get("component") == "mod_subsection" and section["itemid"] in subsections:
                inside[subsections[section["itemid"]]] = ids
            else:
                sequences.append(ids)
        positions = records.positions(sequences, inside)
        headings = {
            module["id"]: records.section_name(section.get("name"), section.get("section", 0))
            for section in self._sections
            for module in section["modules"]
        }
        for module in self._modules:
            own = records.date_among(module, records.OPENING_FIELDS)
            yield (
                *(module["id"], module["modname"], module["name"], positions.get(module["id"])),
                records.opening(own, module.get("availability")),
                "visible" if module.get("visible", 1) else "hidden",
                bool(module.get("completion")),
                False,  # each student's answer says whether a fail is complete
                headings[module["id"]],
                due.get(module["id"]),
            )

    def _of_type(self, module_type: str) -> list[dict[str, Any]]:
        return [module for module in self._modules if module["modname"] == module_type]

    def _each_student(
        self, function: str, asked: Iterable[tuple[Sequence[int], dict[str, object]]]
    ) -> list[tuple[Sequence[int], int, dict[str, Any]]]:
        """Call a function for each student, and each pair of modules and parameters."""

        def ask(call: tuple[Sequence[int], dict[str, object], int]) -> Any:
            modules, parameters, user = call
            try:
                answer = self._service.call(function, userid=user, **parameters)
                if not is_refusal(answer):
                    return modules, user, answer
            except RefusalError as refusal:
                if refusal.code not in _CLOSED_ACCOUNT:
                    raise
            self._unknown.update((module, user) for module in modules)
            return modules, user, {}

        students = sorted(self._people.students)
        return self._steps.each(ask, [(*pair, user) for pair in asked for user in students])

    def _attempts(self, function: str) -> Tables:
        self._steps.begin("attempts", _("attempts"))
        quizzes = []
        if self._of_type("quiz"):
            answer = self._service.call("mod_quiz_get_quizzes_by_courses", courseids=[self._id])
            quizzes = answer["quizzes"]
        listed = {quiz["coursemodule"] for quiz in quizzes}
        self._refused += (quiz["id"] for quiz in self._of_type("quiz") if quiz["id"] not in listed)
        fields = ("userid", "attempt", "state", "timestart", "timefinish", "sumgrades")
        asked = (([q["coursemodule"]], {"quizid": q["id"], "status": "all"}) for q in quizzes)
        attempts = [
            (attempt["id"], module, *(attempt.get(field) for field in fields))
            for (module,), _user, answer in self._each_student(function, asked)
            for attempt in answer.get("attempts", [])
            if not attempt["preview"]
        ]
        scales = ((q["coursemodule"], q.get("grade"), q.get("sumgrades")) for q in quizzes)
        return {"quizzes": table("quizzes", scales), "attempts": table("attempts", attempts)}

    def _submissions(self, function: str) -> Tables:
        rows = []
        for module in self._of_type("assign"):
            found = self._service.call(function, assignmentids=[module["instance"]])["assignments"]
            if not found:  # one that nobody handed in is still listed
                self._refused.append(module["id"])
            rows += [
                (module["id"], newest["userid"], newest["timemodified"], newest.get("groupid"))
                for assignment in found
                for newest in assignment["submissions"]
                # Only the newest attempt is listed, and it follows one that was handed in.
                if newest["status"] in ("submitted", "reopened") or newest.get("attemptnumber")
            ]
            has_teams = any(row[0] == module["id"] and not row[1] for row in rows)
            if has_teams and self._people.own_groups:  # the roster then leaves the teams out
                self._people.memberships |= {
                    (one["id"], one["groupid"]): records.title(one["groupname"])
                    for one in self._set_for(module)
                    if one.get("groupid")
                }
        return {"submissions": table("submissions", rows)}

    def _set_for(self, assignment: dict[str, Any]) -> list[dict[str, Any]]:
        """The students who can open an assignment, each with their team."""
        asked = {"assignid": assignment["instance"], "filter": "", "onlyids": 1}
        return [
            one
            for group in self._people.views
            for one in self._service.call("mod_assign_list_participants", groupid=group, **asked)
            if one["id"] in self._people.users
        ]

    def _completions(self, function: str) -> Tables:
        self._steps.begin("completion", _("completion"))
        tracked = [module["id"] for module in self._modules if module.get("completion")]
        answers = self._each_student(function, [(tracked, {"courseid": self._id})] * bool(tracked))
        rows = [
            (status["cmid"], user, status["state"], status["timecompleted"])
            for _modules, user, answer in answers
            for status in answer.get("statuses", [])
            if _is_complete(status)
        ]
        return {"completions": table("completions", rows)}


def _is_complete(status: dict[str, Any]) -> bool:
    """Whether a status counts as complete.

    Moodle says so since 4.4. Before, a fail is incomplete where a pass is among the rules.
    """
    rules = {detail["rulename"] for detail in status.get("details", [])}
    lacks_pass = status["state"] == records.FAILED and "completionpassgrade" in rules
    return bool(status.get("isoverallcomplete", not lacks_pass))
