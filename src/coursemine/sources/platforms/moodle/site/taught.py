"""A course through its teacher's own login: the web services, and the downloads that they lack."""

import io
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from coursemine.course.model import CourseData
from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.formats.file import File
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.site import records, web
from coursemine.sources.platforms.moodle.site.login import Login, PageError
from coursemine.sources.platforms.moodle.site.records import Records, table
from coursemine.sources.platforms.moodle.site.service import RefusalError
from coursemine.sources.reading import read_paths

log = logging.getLogger("coursemine")

_NO_DUE_DATE = later(
    "The due date of “{name}” is left out, because some students have another and Moodle does not "
    "tell which."
)
_QUIZ_REPORTS: dict[str, dict[str, int]] = {
    "overview": {"slotmarks": 1, "onlyregraded": 0},
    "responses": {"qtext": 1, "resp": 1, "right": 1},
}


def read_courses(
    login: Login, wanted: Callable[[int, str], bool], fail: records.Fail, options: ReadOptions
) -> Iterator[tuple[Records, list[CourseData]]]:
    """Each wanted course that the login teaches, with its downloads."""
    for course in courses(login):
        if not wanted(course["id"], course["shortname"]):
            continue
        try:
            found = TaughtCourse(login, course).records()
            parts = downloads(login, found, options)
        except (InputError, *records.ODD_DATA) as error:
            fail(str(course["id"]), records.title(course["fullname"]), error)
        else:
            yield found, parts


def courses(login: Login) -> list[dict[str, Any]]:
    """The courses whose reports the teacher may see, as the web services describe them."""
    service = login.service
    own = service.call("core_enrol_get_users_courses", userid=service.user)
    if not own:
        return []
    rights = service.call(
        "core_course_get_user_administration_options", courseids=[course["id"] for course in own]
    )
    taught = {
        course["id"]
        for course in rights["courses"]
        if any(right["name"] == "reports" and right["available"] for right in course["options"])
    }
    return [course for course in own if course["id"] in taught]


class TaughtCourse(web.Course):
    """Adds forum posts and due dates. Only Moodle's pages tell whether a date has overrides."""

    def __init__(self, login: Login, course: dict[str, Any]) -> None:
        self._login = login
        self._overrides: list[Sequence[Any]] = []
        try:
            super().__init__(login.service, course)
        except RefusalError:
            problem = _(
                "Moodle does not give this login the whole list of participants, as with a "
                "non-editing teacher. Add the course's downloads instead"
            )
            raise InputError(problem) from None
        if not self.is_taught:
            raise InputError(_("Moodle lists no teacher's role for this login in the course"))

    def records(self) -> Records:
        found = super().records()
        posts = self._optional("mod_forum_get_discussion_posts", self._posts)
        audiences = (
            (module["id"], group)
            for module in self._modules
            for group in records.audience(module.get("availability"))
        )
        more = {"overrides": self._overrides, "audiences": audiences}
        tables = {**found.tables, **posts, **{name: table(name, more[name]) for name in more}}
        return replace(found, tables=tables, tells=[*found.tells, *["posted"] * bool(posts)])

    def _due(self, module: dict[str, Any]) -> int | None:
        dates = (d for d in module.get("dates", []) if d.get("dataid") in records.DUE_FIELDS)
        due: int | None = next((date["timestamp"] for date in dates), None)
        if not due or module["modname"] not in ("assign", "quiz"):
            return due
        has_overrides = self._has_overrides(module)
        if module["modname"] == "assign" and self._read_own_dates(module, due, has_overrides):
            return due
        if module["modname"] == "quiz" and not has_overrides:
            return due
        self._notes.append(Note(_NO_DUE_DATE, {"name": records.title(module["name"])}))
        return None

    def _has_overrides(self, module: dict[str, Any]) -> bool:
        path = f"/mod/{module['modname']}/overrides.php"
        pages = (self._login.page(path, cmid=module["id"], mode=of) for of in ("user", "group"))
        try:
            return any("overrideedit.php?id=" in page for page in pages)
        except PageError:
            return True

    def _read_own_dates(self, module: dict[str, Any], due: int, has_overrides: bool) -> bool:
        """Note the due dates of an assignment's single students. Whether all are known."""
        flags = self._if_given("mod_assign_get_user_flags", assignmentids=[module["instance"]])
        self._overrides += [
            (module["id"], own["userid"], None, own["extensionduedate"], records.EXTENSION)
            for assignment in flags.get("assignments", [])
            for own in assignment["userflags"]
            if own["extensionduedate"]
        ]

        def own_date(user: int) -> int | None:
            asked = {"assignid": module["instance"], "userid": user}
            return self._if_given("mod_assign_get_participant", **asked).get("duedate")

        students = sorted(self._students & self._active) if has_overrides else []
        with ThreadPoolExecutor(web.CALLS_AT_ONCE) as pool:
            dates = dict(zip(students, pool.map(own_date, students), strict=True))
        # Moodle refuses those who cannot open the assignment. Nothing is due from them.
        self._overrides += [
            (module["id"], user, None, own or 0, 0) for user, own in dates.items() if own != due
        ]
        return bool(flags) and (not dates or any(own is not None for own in dates.values()))

    def _posts(self, function: str) -> dict[str, pl.DataFrame]:
        self._tell(_("forums"))
        rows = []
        for forum in self._of_type("forum"):
            found = self._service.call("mod_forum_get_forum_discussions", forumid=forum["instance"])
            for thread in (discussion["discussion"] for discussion in found["discussions"]):
                posts = self._service.call(function, discussionid=thread)["posts"]
                rows += [
                    (forum["id"], user, post["timecreated"], thread, post["id"], post["parentid"])
                    for post in posts
                    if (user := post["author"]["id"])  # a deleted post has none
                ]
        return {"posts": table("posts", rows)}


def downloads(login: Login, course: Records, options: ReadOptions) -> list[CourseData]:
    """The course's log, and the answers of its quizzes. They are read in memory."""
    web.tell(course.name, _("the log"))
    content = login.download(
        "/report/log/index.php", id=course.id, chooselog=1, logreader="logstore_standard", group=0
    )
    parts = _read({"log.csv": content}, options)
    finished = course["attempts"].filter(state="finished")
    for quiz in course["modules"].join(finished, on="module", how="semi").iter_rows(named=True):
        name = records.title(quiz["name"])
        web.tell(course.name, _("the answers of {quiz}", quiz=name))
        try:
            parts += _answers(login, quiz["module"], replace(options, activity=name))
        except InputError as error:
            log.warning(_("The answers of {quiz} are left out: {error}", quiz=name, error=error))
    return parts


def _answers(login: Login, module: int, options: ReadOptions) -> Iterator[CourseData]:
    # What is not given here, Moodle takes from the teacher's last visit to the report.
    every = {"id": module, "attempts": "enrolled_with", "onlygraded": 0, "group": 0}
    files = {
        f"quiz {module} {mode}.csv": login.download(
            "/mod/quiz/report.php", mode=mode, **every, **shown
        )
        for mode, shown in _QUIZ_REPORTS.items()
    }
    for part in _read(files, options):
        # Two quizzes may share a name.
        yield replace(part, activities=part.activities.with_columns(lms_id=pl.lit(str(module))))


def _read(contents: dict[str, bytes], options: ReadOptions) -> list[CourseData]:
    files = [File(name, partial(io.BytesIO, data), len(data)) for name, data in contents.items()]
    # Each fetch adds a row to the log, so accounts of the files would pile up with every sync.
    return [replace(part, files=()) for part in read_paths([], options, files)]
