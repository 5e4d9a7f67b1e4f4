"""A teacher's courses through Moodle's web services. No standard function returns the log."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import polars as pl

from coursemine.course.model import NO_LOG_IN_SERVICES
from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.platforms.moodle.site import records
from coursemine.sources.platforms.moodle.site.records import ODD_DATA, Fail, Records, table
from coursemine.sources.platforms.moodle.site.service import (
    BrokenAnswerError,
    RefusalError,
    Service,
)

log = logging.getLogger("coursemine")

_LEFT_OUT = later("The web services did not give {function}, so that part is not known.")

_REQUIRED = (
    "core_enrol_get_users_courses",
    "core_enrol_get_enrolled_users",
    "core_course_get_contents",
)
CALLS_AT_ONCE = 4
_ONLY_ACTIVE = [{"name": "onlyactive", "value": 1}, {"name": "userfields", "value": "id,roles"}]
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
    users = []
    for course in courses:
        with suppress(RefusalError):
            users += service.call("core_enrol_get_enrolled_users", courseid=course["id"])
    return table("users", map(_user_row, users)), [(c["id"], c["fullname"]) for c in courses]


def members(service: Service, course: int) -> pl.DataFrame:
    """Everyone who is enrolled in one course."""
    users = service.call("core_enrol_get_enrolled_users", courseid=course)
    return table("users", map(_user_row, users))


def read_courses(
    service: Service,
    wanted: Callable[[int, str], bool],
    fail: Fail,
) -> Iterator[Records]:
    """Each wanted course that the token's owner teaches. `fail` is told of one with odd answers."""
    for course in service.call("core_enrol_get_users_courses", userid=service.user):
        if not wanted(course["id"], course["shortname"]):
            continue
        name = records.title(course["fullname"])
        try:
            reading = Course(service, course)
            found = reading.records() if reading.is_taught else None
        except RefusalError as refusal:
            log.warning("%s %s", _("“{course}” was passed over.", course=name), refusal)
        except BrokenAnswerError as error:
            fail(str(course["id"]), name, InputError(error.call))
        except ODD_DATA as error:
            fail(str(course["id"]), name, error)
        else:
            yield from filter(None, [found])


def tell(course: str, part: str) -> None:
    log.info(_("{course}: fetching {part}…", course=records.title(course), part=part))


class Course:
    def __init__(self, service: Service, course: dict[str, Any]) -> None:
        self._service, self._course, self._id = service, course, course["id"]
        self._notes = [Note(NO_LOG_IN_SERVICES)]
        self._unknown: set[tuple[int, int]] = set()
        self._refused: list[int] = []
        self._in_gradebook: set[int] = set()
        self._users = service.call("core_enrol_get_enrolled_users", courseid=self._id)
        roles = {u["id"]: {role["shortname"] for role in u.get("roles", [])} for u in self._users}
        self._roles = roles
        self._students = {user for user in roles if "student" in roles[user]}
        self.is_taught = bool(roles.get(service.user, set()) - {"student"})
        if self.is_taught:
            # This needs an editing teacher. Others may be shown only their own groups.
            active = service.call(
                "core_enrol_get_enrolled_users", courseid=self._id, options=_ONLY_ACTIVE
            )
            self._active = {user["id"] for user in active}
            self._sections = service.call("core_course_get_contents", courseid=self._id)
            self._modules = [module for section in self._sections for module in section["modules"]]

    def records(self) -> Records:
        tables = self._optional("gradereport_user_get_grade_items", self._gradebook)
        attempts = "mod_quiz_get_user_quiz_attempts"
        if attempts not in self._service.functions:
            attempts = "mod_quiz_get_user_attempts"  # its name before Moodle 5.0
        parts = {
            "attempted": self._optional(attempts, self._attempts),
            "submitted": self._optional("mod_assign_get_submissions", self._submissions),
            "completed": self._optional(
                "core_completion_get_activities_completion_status", self._completions
            ),
        }
        for part in parts.values():
            tables |= part
        covered = (self._in_gradebook or self._students) - {user for _module, user in self._unknown}
        return Records(
            id=self._id,
            name=self._course["fullname"],
            short_name=self._course["shortname"],
            created=self._created(),
            as_of=int(time.time()),
            tables=tables | self._roster() | {"modules": table("modules", self._module_rows())},
            tells=[action for action, part in parts.items() if part],
            blind=self._refused,
            covered=sorted(covered),
            notes=self._notes,
        )

    def _optional(
        self, function: str, read: Callable[[str], dict[str, pl.DataFrame]]
    ) -> dict[str, pl.DataFrame]:
        try:
            return read(function)
        except RefusalError:
            self._notes.append(Note(_LEFT_OUT, {"function": function}))
            return {}

    def _if_given(self, function: str, **parameters: object) -> dict[str, Any]:
        try:
            return dict(self._service.call(function, **parameters))
        except RefusalError:
            return {}

    def _created(self) -> int | None:
        answer = self._if_given("core_course_get_courses_by_field", field="id", value=self._id)
        return next((course.get("timecreated") for course in answer.get("courses", [])), None)

    def _roster(self) -> dict[str, pl.DataFrame]:
        users = self._users
        holders = [user for user, roles in self._roles.items() if roles]
        return {
            "users": table("users", map(_user_row, users)),
            "roles": table("roles", ((user, user in self._students) for user in holders)),
            "enrolments": table(
                "enrolments", ((u["id"], u["id"] in self._active, None) for u in users)
            ),
            "groups": table(
                "groups",
                ((u["id"], g["name"], g["id"]) for u in users for g in u.get("groups", [])),
            ),
            "unknown": table("unknown", sorted(self._unknown)),
        }

    def _module_rows(self) -> Iterator[Sequence[Any]]:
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
            dates = module.get("dates", [])
            own = (d["timestamp"] for d in dates if d.get("dataid") in records.OPENING_FIELDS)
            yield (
                *(module["id"], module["modname"], module["name"], positions.get(module["id"])),
                records.opening(next(own, None), module.get("availability")),
                "visible" if module.get("visible", 1) else "hidden",
                bool(module.get("completion")),
                False,  # each student's answer says whether a fail is complete
                headings[module["id"]],
                self._due(module),
            )

    def _due(self, module: dict[str, Any]) -> int | None:
        """None: without its overrides, which no function gives, a due date would mislead."""
        return None

    def _tell(self, part: str) -> None:
        tell(self._course["fullname"], part)

    def _of_type(self, module_type: str) -> list[dict[str, Any]]:
        return [module for module in self._modules if module["modname"] == module_type]

    def _each_student(
        self, function: str, modules: Iterable[int], **parameters: object
    ) -> list[tuple[int, dict[str, Any]]]:
        def ask(user: int) -> tuple[int, dict[str, Any]]:
            try:
                answer = self._service.call(function, userid=user, **parameters)
                if not _is_refusal(answer):
                    return user, answer
            except RefusalError as refusal:
                if refusal.code not in _CLOSED_ACCOUNT:
                    raise
            self._unknown |= {(module, user) for module in modules}
            return user, {}

        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            return list(pool.map(ask, sorted(self._students)))

    def _attempts(self, function: str) -> dict[str, pl.DataFrame]:
        self._tell(_("attempts"))
        quizzes = []
        if self._of_type("quiz"):
            answer = self._service.call("mod_quiz_get_quizzes_by_courses", courseids=[self._id])
            quizzes = answer["quizzes"]
        listed = {quiz["coursemodule"] for quiz in quizzes}
        self._refused += (quiz["id"] for quiz in self._of_type("quiz") if quiz["id"] not in listed)
        fields = ("userid", "attempt", "state", "timestart", "timefinish", "sumgrades")
        attempts = [
            (attempt["id"], quiz["coursemodule"], *(attempt.get(field) for field in fields))
            for quiz in quizzes
            for _user, answer in self._each_student(
                function, [quiz["coursemodule"]], quizid=quiz["id"], status="all"
            )
            for attempt in answer.get("attempts", [])
            if not attempt["preview"]
        ]
        scales = ((q["coursemodule"], q.get("grade"), q.get("sumgrades")) for q in quizzes)
        return {"quizzes": table("quizzes", scales), "attempts": table("attempts", attempts)}

    def _submissions(self, function: str) -> dict[str, pl.DataFrame]:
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
        return {"submissions": table("submissions", rows)}

    def _completions(self, function: str) -> dict[str, pl.DataFrame]:
        self._tell(_("completion"))
        tracked = [module["id"] for module in self._modules if module.get("completion")]
        answers = self._each_student(function, tracked, courseid=self._id) if tracked else []
        rows = [
            (status["cmid"], user, status["state"], status["timecompleted"])
            for user, answer in answers
            for status in answer.get("statuses", [])
            if _is_complete(status)
        ]
        return {"completions": table("completions", rows)}

    def _gradebook(self, function: str) -> dict[str, pl.DataFrame]:
        self._tell(_("marks"))
        answer = self._service.call(function, courseid=self._id)
        if _is_refusal(answer):
            raise RefusalError(function, answer["warnings"][0]["warningcode"])
        reports = {report["userid"]: report["gradeitems"] for report in answer["usergrades"]}
        self._students |= reports.keys() & self._roles.keys()  # the role may have another name
        for user in sorted(self._students - reports.keys()):  # suspended students are not listed
            own = self._if_given(function, courseid=self._id, userid=user).get("usergrades", [])
            reports |= {r["userid"]: r["gradeitems"] for r in own if r["userid"] == user}
        self._in_gradebook = set(reports)
        cells = [(user, cell) for user, report in reports.items() for cell in report]
        items = {cell["id"]: cell for _user, cell in cells}
        marks = [(user, cell) for user, cell in cells if cell.get("graderaw") is not None]
        hidden = {cell["id"] for _user, cell in cells if cell.get("gradeishidden")}
        return {
            "items": table("items", ((*self._item_row(c), i in hidden) for i, c in items.items())),
            "grades": table("grades", (_grade_row(user, cell) for user, cell in marks)),
        }

    def _item_row(self, cell: dict[str, Any]) -> Sequence[Any]:
        kind, module = cell["itemtype"], cell.get("cmid")
        pass_mark = None
        if module and not cell.get("itemnumber"):
            details = self._if_given("core_course_get_course_module", cmid=module).get("cm", {})
            # It comes with the decimal mark of the teacher's language.
            pass_mark = float(str(details.get("gradepass") or 0).replace(",", "."))
        # The maximum of a total differs from student to student.
        maximum = None if kind in ("course", "category") else cell.get("grademax")
        name = records.item_name(kind, cell["itemname"])
        return cell["id"], name, kind, module, maximum, pass_mark, None


def _is_refusal(answer: dict[str, Any]) -> bool:
    """Whether the answer is a refusal.

    Some functions refuse with an ordinary answer that holds warnings and nothing else.
    """
    return bool(answer.get("warnings")) and not any(answer[k] for k in answer.keys() - {"warnings"})


def _is_complete(status: dict[str, Any]) -> bool:
    """Whether a status counts as complete.

    Moodle says so since 4.4. Before, a fail is incomplete where a pass is among the rules.
    """
    rules = {detail["rulename"] for detail in status.get("details", [])}
    lacks_pass = status["state"] == records.FAILED and "completionpassgrade" in rules
    return bool(status.get("isoverallcomplete", not lacks_pass))


def _user_row(user: dict[str, Any]) -> Sequence[Any]:
    name = f"{user['firstname']} {user['lastname']}" if "lastname" in user else None
    known = (user.get(key) for key in ("email", "username", "idnumber"))
    return user["id"], name or user.get("fullname"), *known, False


def _grade_row(user: int, cell: dict[str, Any]) -> Sequence[Any]:
    """A student's mark as a row of the grades.

    The pass mark of an item outside any activity is not given, but each mark has an icon.
    """
    shown = cell.get("gradeformatted", "")
    passed = re.search(r"text-success|i/valid", shown)
    failed = re.search(r"text-danger|i/invalid", shown)
    text = records.title(re.sub(r"<[^>]*>", "", shown))
    label = text if cell.get("scaleid") or re.match(r"[^\W\d]", text) else None
    return cell["id"], user, cell["graderaw"], label, bool(passed) if passed or failed else None
