"""A course through its teacher's own login, which adds to what a token gives."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from coursemine.course.model import NO_DUE_DATE, CourseData
from coursemine.language import Note, _
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.site import records, web
from coursemine.sources.platforms.moodle.site.downloads import Downloads
from coursemine.sources.platforms.moodle.site.gradebook import TOTALS
from coursemine.sources.platforms.moodle.site.login import Login, PageError
from coursemine.sources.platforms.moodle.site.participants import Participants
from coursemine.sources.platforms.moodle.site.records import Fail, Records, Wanted, table
from coursemine.sources.platforms.moodle.site.service import RefusalError
from coursemine.sources.platforms.moodle.site.steps import Steps

# In the table of overrides: a link for those who may edit them, or a cell for those who may not.
_AN_OVERRIDE = re.compile(r"overrideedit\.php\?id=|\bcolsetting\b")
# Moodle's list of those who can open an assignment heeds every restriction but these.
_BY_RESULTS = re.compile(r'"type":\s*"(grade|completion)"')
_PASS_MARK = re.compile(r'name="(?:grade_item_)?gradepass"[^>]*?\svalue="([\d.,]+)"')
# A user or else a group, its due date, and its rank. See the table "overrides".
_Override = tuple[int | None, int | None, int, int]


def read_courses(
    login: Login, wanted: Wanted, fail: Fail, options: ReadOptions
) -> Iterator[tuple[Records, list[CourseData]]]:
    """Each wanted course that the login teaches, with its downloads."""

    def read(
        course: dict[str, Any], people: Participants, steps: Steps
    ) -> tuple[Records, list[CourseData]]:
        found = _Course(login, course, people, steps).records()
        parts, notes = Downloads(login, found, people, steps, options).read()
        return replace(found, notes=[*found.notes, *notes], log_follows=True), parts

    return web.each_course(login.service, wanted, fail, read)


class _Course(web.Course):
    """Adds forum posts, every pass mark, and the due dates with each student's own."""

    def __init__(
        self, login: Login, course: dict[str, Any], people: Participants, steps: Steps
    ) -> None:
        super().__init__(login.service, course, people, steps)
        self._login = login
        dates = {m["id"]: records.date_among(m, records.DUE_FIELDS) for m in self._modules}
        self._due = {module: date for module, date in dates.items() if date}
        size = len(people.users)
        steps.plan({"forums": 20 * len(self._of_type("forum")), "log": size})
        steps.plan({("due", m["id"]): size / 2 for m in self._of_type("assign")})
        steps.plan({("answers", m["id"]): 40 for m in self._of_type("quiz")})

    def _parts(self) -> dict[str, web.Tables]:
        parts = super()._parts()
        return parts | {"posted": self._optional("mod_forum_get_discussion_posts", self._posts)}

    def _other_pass_mark(self, cell: dict[str, Any]) -> str | None:
        """Only the form that edits an item has it. A total is edited with its category."""
        if not self._people.is_editor:
            return None
        is_total = cell["itemtype"] in TOTALS
        form, own = ("category", cell["iteminstance"]) if is_total else ("item", cell["id"])
        with suppress(PageError):
            page = self._login.page(f"/grade/edit/tree/{form}.php", courseid=self._id, id=own)
            if found := _PASS_MARK.search(page):
                return found[1]
        return None

    def _structure(self) -> web.Tables:
        self._take_own_section_names()
        overrides = []
        for kind, read in (("assign", self._assignment_dates), ("quiz", self._quiz_dates)):
            for module in self._of_type(kind):  # one without a date may still be due for some
                if (own := read(module)) is None:
                    self._due.pop(module["id"], None)
                    self._notes.append(Note(NO_DUE_DATE, {"name": records.title(module["name"])}))
                overrides += [(module["id"], *one) for one in own or ()]
        audiences = ((m["id"], group) for m in self._modules for group in self._audience(m))
        return {
            "modules": table("modules", self._module_rows(self._due)),
            "overrides": table("overrides", overrides),
            "audiences": table("audiences", audiences),
        }

    def _audience(self, module: dict[str, Any]) -> Sequence[int | None]:
        rules = module.get("availability") or ""
        is_dated_assignment = module["modname"] == "assign" and module["id"] in self._due
        if is_dated_assignment and not _BY_RESULTS.search(rules):
            return []  # its own dates tell
        groups, own = records.audience(rules), self._people.own_groups
        # Who else is in the other groups is not shown.
        return [None] if own and not own.keys() >= set(groups) else groups

    def _take_own_section_names(self) -> None:
        """The web services call every section without a name "New section"."""
        with suppress(RefusalError):  # before Moodle 4.0
            state = json.loads(self._login.ask("core_courseformat_get_state", courseid=self._id))
            own = {int(section["id"]): section.get("rawtitle") for section in state["section"]}
            for section in self._sections:
                section["name"] = own.get(section["id"], section.get("name"))

    @cached_property
    def _calendar(self) -> dict[tuple[str, int], int] | None:
        """The usual due dates, by type and instance. Asked for no group, it has no overrides."""
        options = {"userevents": 0, "siteevents": 0, "ignorehidden": 0, "timeend": 2**32}
        answer = self._service.if_given(
            "core_calendar_get_calendar_events", events={"courseids": [self._id]}, options=options
        )
        if not answer:
            return None
        dated = (event for event in answer["events"] if event["eventtype"] in ("due", "close"))
        return {(event.get("modulename"), event["instance"]): event["timestart"] for event in dated}

    def _take_usual_date(self, module: dict[str, Any]) -> bool:
        """Replace the date on the course page, which is the teacher's own if they have one."""
        if self._calendar is None:
            return False
        self._due.pop(module["id"], None)
        if usual := self._calendar.get((module["modname"], module["instance"])):
            self._due[module["id"]] = usual
        return True

    def _may_have_overrides(self, module: dict[str, Any]) -> bool:
        path = f"/mod/{module['modname']}/overrides.php"
        pages = (self._login.page(path, cmid=module["id"], mode=of) for of in ("user", "group"))
        try:
            return any(_AN_OVERRIDE.search(page) for page in pages)
        except PageError:
            return True

    def _quiz_dates(self, quiz: dict[str, Any]) -> Sequence[_Override] | None:
        """The overrides of a quiz's closing time, or None if someone's date is not known."""
        try:
            listed = self._login.ask("mod_quiz_get_overrides", quizid=quiz["instance"])["overrides"]
        except RefusalError:  # before Moodle 4.4
            return None if self._may_have_overrides(quiz) else []
        own = [(o["userid"], o["groupid"], o["timeclose"]) for o in listed]
        own = [(user, group, due) for user, group, due in own if due is not None]
        people, groups = self._people, {group for _user, group, _due in own if group}
        holders = {user for user, _group, _due in own}
        holders |= {user for user, group in people.memberships if group in groups}
        is_own_date = self._service.user in holders and not self._take_usual_date(quiz)
        lacks_usual = is_own_date and not people.students <= holders
        lacks_members = people.own_groups and not groups <= people.own_groups.keys()
        if lacks_usual or lacks_members:
            return None
        return [(user, g, due, records.override_rank(user, due, None)) for user, g, due in own]

    def _assignment_dates(self, module: dict[str, Any]) -> Sequence[_Override] | None:
        """The extensions and overrides of an assignment, or None if someone's is not known."""
        name, ask = records.title(module["name"]), self._service.if_given
        self._steps.begin(("due", module["id"]), _("the due dates of {name}", name=name))
        if not (flags := ask("mod_assign_get_user_flags", assignmentids=[module["instance"]])):
            return None
        extensions = [
            (own["userid"], None, own["extensionduedate"], records.EXTENSION)
            for assignment in flags["assignments"]
            for own in assignment["userflags"]
            if own["extensionduedate"]
        ]
        if has_overrides := self._may_have_overrides(module):
            self._take_usual_date(module)
        usual = self._due.get(module["id"], 0)
        if not (has_overrides or records.audience(module.get("availability"))):
            return extensions
        try:
            takers = {one["id"] for one in self._set_for(module)}
        except RefusalError:
            return None

        def date(user: int) -> int | None:
            if user not in takers:  # nothing is due from those who cannot open it
                return 0
            return self._own_date(module, user) if has_overrides else usual

        students = sorted(self._people.students & self._people.active)
        dates = zip(students, self._steps.each(date, students), strict=True)
        own = [(user, due) for user, due in dates if due is not None]
        if len(own) < len(students):
            return None
        extensions = [one for one in extensions if one[0] in takers]
        return [*extensions, *((user, None, due, 0) for user, due in own if due != usual)]

    def _own_date(self, assignment: dict[str, Any], user: int) -> int | None:
        """Moodle tells it only of those whom the teacher's grading table now shows."""
        function = "mod_assign_get_participant"
        asked = {"assignid": assignment["instance"], "userid": user}
        answer = self._service.if_given(function, **asked)
        # A token always gets the table of the teacher's first group.
        for group in self._people.views:
            with suppress(RefusalError):
                answer = answer or self._login.ask(function, group=group, **asked)
        return answer.get("duedate")

    def _posts(self, function: str) -> web.Tables:
        self._steps.begin("forums", _("forums"))
        call = self._service.call
        threads = [
            (forum["id"], listed["discussion"])
            for forum in self._of_type("forum")
            for listed in call("mod_forum_get_forum_discussions", forumid=forum["instance"])[
                "discussions"
            ]
        ]
        answers = self._steps.each(lambda one: call(function, discussionid=one[1]), threads)
        rows = [
            (forum, user, post["timecreated"], thread, post["id"], post["parentid"])
            for (forum, thread), answer in zip(threads, answers, strict=True)
            for post in answer["posts"]
            if (user := post["author"]["id"])  # a deleted post has none
        ]
        return {"posts": table("posts", rows)}
