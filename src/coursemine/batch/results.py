"""The courses' results in a folder, and bringing them up to date. Hold the folder to change it."""

import hashlib
import logging
import math
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from coursemine import meter
from coursemine.api.warehouse import Warehouse
from coursemine.batch.folder import Folder, Record, Report, report_path
from coursemine.batch.overview import TABLE_NAMES
from coursemine.batch.task import Task
from coursemine.batch.workers import Spread
from coursemine.cohort.selection import Selection
from coursemine.language import _, language
from coursemine.render.formats import number, plain
from coursemine.version import VERSION
from coursemine.warehouse.storage.catalogue import StoredCourse

Courses = Sequence[StoredCourse]
Records = dict[int, Record]
log = logging.getLogger("coursemine")
_EVERY_SECONDS = 5
# The fixed cost of a course, however small, as the number of events that take as long.
_FIXED_EVENTS = 100_000


@dataclass(frozen=True)
class Results:
    """The results in a folder. `stored` always stands for all of the warehouse's courses."""

    warehouse: Warehouse
    folder: Folder
    selection: Selection = field(default_factory=Selection)
    mark: str | None = None

    def latest(self, stored: Courses) -> Records:
        """The records that were made with these settings, though their course may have changed."""
        settings = dict.fromkeys((course.id for course in stored), self._settings)
        records = self.folder.records().items()
        return {key: record for key, record in records if record.settings == settings.get(key)}

    def keep_only(self, records: Records) -> None:
        self.folder.keep_only(records, TABLE_NAMES)

    def update(self, stored: Courses, chosen: Courses, spread: Spread, *, reports: bool) -> Records:
        """The records of the chosen courses, after analysing those that need it."""
        records, others = self.latest(stored), _state(stored)
        self.keep_only(records)
        current = unchanged(records, stored)
        due = [course for course in chosen if not self._is_done(current.get(course.id), reports)]
        # The largest go first, so that no worker is left alone with one at the end.
        by_id = {course.id: course for course in sorted(due, key=lambda course: -course.events)}
        progress = Progress(due, skipped=len(chosen) - len(due))
        tasks = [self._task(course, reports) for course in by_id.values()]
        with meter.step(_("Analysing the courses…")), closing(spread(tasks)) as ended:
            for task, analysed, page in ended:
                course = by_id[task.course_id]
                records[course.id] = Record(
                    _state([course]),
                    self._settings,
                    analysed,
                    self._report(course, page) if page else None,
                    others if analysed.names_others else None,
                )
                self.folder.save(course.id, records[course.id])
                progress.count(course, analysed.problem)
        # A course may have been forgotten meanwhile.
        remaining = {course.id for course in self.warehouse.stored()}
        records = {key: record for key, record in records.items() if key in remaining}
        self.keep_only(records)
        return {course.id: records[course.id] for course in chosen if course.id in records}

    def _is_done(self, record: Record | None, reports: bool) -> bool:
        """Whether a course needs no new analysis.

        A course that failed is tried again: its cause may have passed.
        """
        if record is None or record.analysed.problem:
            return False
        report = record.report
        if report and not self.folder.has(report):
            return False
        return not reports or bool(report and report.language == language())

    @property
    def _settings(self) -> str:
        return _fingerprint([VERSION, self.selection, self.mark])

    def _task(self, course: StoredCourse, reports: bool) -> Task:
        home = str(self.warehouse.home)
        return Task(home, course.id, self.selection, self.mark, language(), reports)

    def _report(self, course: StoredCourse, page: bytes) -> Report:
        report = Report(report_path(course.id, course.name), language(), len(page))
        self.folder.write(report.path, page)
        return report


def unchanged(records: Records, stored: Courses) -> Records:
    """The records whose courses are still as they were then."""
    states, others = {course.id: _state([course]) for course in stored}, _state(stored)
    return {
        key: record
        for key, record in records.items()
        if record.course == states.get(key) and record.others in (None, others)
    }


def _state(courses: Courses) -> str:
    return _fingerprint((course.id, course.revision, course.name) for course in courses)


def _fingerprint(things: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(things)).encode()).hexdigest()[:24]


class Progress:
    def __init__(self, courses: Sequence[StoredCourse], skipped: int) -> None:
        self._courses, self._work = len(courses), sum(map(_work, courses))
        self._done = self._work_done = 0
        self._begun = self._told = time.monotonic()
        told = _(
            "Courses to analyse: {count}. Unchanged since the last run: {skipped}.",
            count=number(len(courses)),
            skipped=number(skipped),
        )
        log.info(told)

    def count(self, course: StoredCourse, problem: str | None) -> None:
        if problem:
            log.warning(plain(_("{course} failed: {problem}", course=course.name, problem=problem)))
        self._done += 1
        self._work_done += _work(course)
        meter.reached(self._work_done / self._work)
        now = time.monotonic()
        counts = {"done": number(self._done), "count": number(self._courses)}
        if self._done == self._courses:
            log.info(_("{done} of {count} courses done.", **counts))
        elif now - self._told >= _EVERY_SECONDS:
            self._told = now
            left = math.ceil((now - self._begun) * (self._work / self._work_done - 1) / 60)
            log.info(
                _("{done} of {count} courses done, about {left} min left.", left=left, **counts)
            )


def _work(course: StoredCourse) -> int:
    return _FIXED_EVENTS + course.events
