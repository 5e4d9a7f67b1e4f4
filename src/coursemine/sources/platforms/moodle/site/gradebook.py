"""A course's marks through Moodle's web services."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl

from coursemine.language import _
from coursemine.sources.platforms.moodle.site import records
from coursemine.sources.platforms.moodle.site.participants import Participants
from coursemine.sources.platforms.moodle.site.records import table
from coursemine.sources.platforms.moodle.site.service import RefusalError, Service, is_refusal
from coursemine.sources.platforms.moodle.site.steps import Steps

TOTALS = ("course", "category")
# Pairs of a student and one of their cells.
Cells = list[tuple[int, dict[str, Any]]]


class Gradebook:
    def __init__(
        self,
        service: Service,
        course: int,
        people: Participants,
        steps: Steps,
        other_pass_mark: Callable[[dict[str, Any]], str | None],
    ) -> None:
        self._service, self._id, self._people, self._steps = service, course, people, steps
        self._other_pass_mark = other_pass_mark
        # The students whose marks came.
        self.covered: set[int] = set()

    def tables(self, function: str) -> dict[str, pl.DataFrame]:
        self._steps.begin("marks", _("marks"))
        reports = self._reports(function)
        self.covered = set(reports)
        cells = [(user, cell) for user, report in reports.items() for cell in report]
        items = {cell["id"]: cell for _user, cell in cells}
        marks = [(user, cell) for user, cell in cells if cell.get("graderaw") is not None]
        hidden = {cell["id"] for _user, cell in cells if cell.get("gradeishidden")}
        withheld = set() if self._people.is_editor else _withheld(cells, marks)
        rows = (
            (*self._item_row(cell, next(iter(reports))), item in hidden)
            for item, cell in items.items()
            if item not in withheld
        )
        return {
            "items": table("items", rows),
            "grades": table("grades", (_grade_row(user, cell) for user, cell in marks)),
        }

    def _reports(self, function: str) -> dict[int, list[dict[str, Any]]]:
        """Each student's cells of the gradebook."""
        people, found = self._people, []
        for group in people.views:
            answer = self._service.call(function, courseid=self._id, groupid=group)
            if is_refusal(answer):
                raise RefusalError(function, answer["warnings"][0]["warningcode"])
            found += [report for report in answer["usergrades"] if report["userid"] in people.users]
        listed = {report["userid"] for report in found}
        people.students |= listed  # the role may have another name

        def own_report(user: int) -> list[dict[str, Any]]:
            answer = self._service.if_given(function, courseid=self._id, userid=user)
            return [report for report in answer.get("usergrades", []) if report["userid"] == user]

        # Suspended students are not listed.
        found += chain(*self._steps.each(own_report, sorted(people.students - listed)))
        return {report["userid"]: report["gradeitems"] for report in found}

    def _item_row(self, cell: dict[str, Any], student: int) -> Sequence[Any]:
        kind, module = cell["itemtype"], cell.get("cmid")
        is_main = module and not cell.get("itemnumber")
        given = self._pass_mark(cell, student) if is_main else self._other_pass_mark(cell)
        # It comes with the decimal mark of the teacher's language.
        pass_mark = float(str(given or 0).replace(",", "."))
        # The maximum of a total differs from student to student.
        maximum = None if kind in TOTALS else cell.get("grademax")
        category = self._categories.get(cell["iteminstance"]) if kind == "category" else None
        name = records.item_name(kind, cell["itemname"], category)
        return cell["id"], name, kind, module, maximum, pass_mark, None

    @cached_property
    def _categories(self) -> dict[int, str]:
        """The name of each category, which only the headings of a student's report have."""
        function = "gradereport_user_get_grades_table"
        answer = self._service.if_given(function, courseid=self._id, userid=min(self.covered))
        rows = (row for report in answer.get("tables", []) for row in report["tabledata"] if row)
        return {
            int(found[1]): _text(cell["content"])
            for cell in (row.get("itemname", {}) for row in rows)
            if (found := re.match(r"cat_(\d+)_", cell.get("id", "")))
        }

    def _pass_mark(self, cell: dict[str, Any], student: int) -> object:
        ask = self._service.if_given
        given = (
            ask("core_course_get_course_module", cmid=cell["cmid"]).get("cm", {}).get("gradepass")
        )
        if given is None and cell.get("itemmodule") == "quiz":  # as for a non-editing teacher
            best = ask("mod_quiz_get_user_best_grade", quizid=cell["iteminstance"], userid=student)
            given = best.get("gradetopass")
        return given


def _text(markup: str) -> str:
    return re.sub(r"<[^>]*>", "", markup)


def _withheld(cells: Cells, marks: Cells) -> set[int]:
    """The items of which Moodle hides marks from this account. Those would look like absences."""
    if any(cell.get("gradeishidden") for _user, cell in marks):
        return set()
    listed, students = Counter(cell["id"] for _user, cell in cells), len(dict(cells))
    with_total = {user for user, cell in marks if cell["itemtype"] == "course"}
    lacks_totals = bool(dict(marks).keys() - with_total)
    return {
        cell["id"]
        for _user, cell in cells
        if cell.get("gradeishidden")
        or listed[cell["id"]] < students
        or (lacks_totals and cell["itemtype"] in TOTALS)
    }


def _grade_row(user: int, cell: dict[str, Any]) -> Sequence[Any]:
    """A student's mark as a row of the grades.

    A pass mark may not be known, but each mark that is not hidden has an icon.
    """
    shown = cell.get("gradeformatted", "")
    passed = re.search(r"text-success|i/valid", shown)
    failed = re.search(r"text-danger|i/invalid", shown)
    text = records.title(_text(shown))
    label = text if cell.get("scaleid") or re.match(r"[^\W\d]", text) else None
    return cell["id"], user, cell["graderaw"], label, bool(passed) if passed or failed else None
