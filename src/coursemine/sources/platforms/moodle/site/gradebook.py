"""A course's marks through Moodle's web services."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import polars as pl

from coursemine.language import _
from coursemine.sources.platforms.moodle.site import records
from coursemine.sources.platforms.moodle.site.participants import Participants
from coursemine.sources.platforms.moodle.site.records import table
from coursemine.sources.platforms.moodle.site.service import RefusalError, Service, is_refusal
from coursemine.sources.platforms.moodle.site.steps import Steps

_TOTALS = ("course", "category")
# Pairs of a student and one of their cells.
Cells = list[tuple[int, dict[str, Any]]]


class Gradebook:
    def __init__(self, service: Service, course: int, people: Participants, steps: Steps) -> None:
        self._service, self._id, self._people, self._steps = service, course, people, steps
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
        pass_mark = (
            self._pass_mark(cell, student) if module and not cell.get("itemnumber") else None
        )
        # The maximum of a total differs from student to student.
        maximum = None if kind in _TOTALS else cell.get("grademax")
        name = records.item_name(kind, cell["itemname"])
        return cell["id"], name, kind, module, maximum, pass_mark, None

    def _pass_mark(self, cell: dict[str, Any], student: int) -> float:
        ask = self._service.if_given
        given = (
            ask("core_course_get_course_module", cmid=cell["cmid"]).get("cm", {}).get("gradepass")
        )
        if given is None and cell.get("itemmodule") == "quiz":  # as for a non-editing teacher
            best = ask("mod_quiz_get_user_best_grade", quizid=cell["iteminstance"], userid=student)
            given = best.get("gradetopass")
        # It comes with the decimal mark of the teacher's language.
        return float(str(given or 0).replace(",", "."))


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
        or (lacks_totals and cell["itemtype"] in _TOTALS)
    }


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
