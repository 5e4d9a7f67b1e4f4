"""Storing the snapshots of a sync."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import cache

from coursemine.course.changes import Changes, same_people
from coursemine.course.linking.contradictions import Side, is_copy
from coursemine.course.model import CourseData, Snapshot
from coursemine.course.names import comparable
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.course.remarks import without_remarks
from coursemine.errors import CoursemineError, WarehouseError
from coursemine.language import _
from coursemine.warehouse.erasure.erasing import KEPT_OUT
from coursemine.warehouse.erasure.forgotten import Forgotten
from coursemine.warehouse.erasure.retention import Retention
from coursemine.warehouse.ingest.importing import joined
from coursemine.warehouse.ingest.sites import KnownPeople, copies, shared_sources
from coursemine.warehouse.ingest.updating import updated, without_extensions_and_posts
from coursemine.warehouse.storage.catalogue import StoredCourse, latest_last
from coursemine.warehouse.storage.change import Change

log = logging.getLogger("coursemine")

_WORKERS, _WAITING = 2, 50

# With more students gone than this, the course has been reset for another term.
_MOST_LEAVING, _FEW = 0.5, 5


@dataclass(frozen=True)
class Arrival:
    """A course that has changed, with a function that makes its snapshot."""

    lms_id: str
    name: str
    snapshot: Callable[[], Snapshot]
    # Fetched with it, such as its log. Where the two disagree, the snapshot is right.
    downloads: Sequence[CourseData] = ()


@dataclass(frozen=True)
class _Outcome:
    course: StoredCourse
    expired: bool = False
    # The entry that it replaces, and what differs, if anything does.
    step: tuple[StoredCourse, Changes] | None = None
    # The course as it was, if a new class has taken its place.
    earlier_run: CourseData | None = None
    failure: str | None = None


class Sync:
    def __init__(
        self, change: Change, name: str, pseudonyms: Pseudonyms, *, reads_log: bool, is_first: bool
    ) -> None:
        """`name` is the connection's."""
        self._change, self._name, self._reads_log = change, name, reads_log
        self.pseudonyms, self._source = pseudonyms, (source := pseudonyms.source)
        self._forgotten = Forgotten(change.catalogue, pseudonyms)
        self.retention = Retention.of(change.catalogue)
        everything = change.catalogue.courses()
        stored = [course for course in everything if course.source == source]
        self._revisions = {course.id: course.revision for course in stored}
        self._without_id = [course for course in stored if not course.lms_id]
        self._side = cache(self._side_of)
        self.courses = {course.lms_id: course for course in latest_last(stored) if course.lms_id}
        self._known = KnownPeople(change.store.sound_aliases(stored)) if is_first else None
        # By the platform's id, what the user is told of each course that could not be read.
        self.failures: dict[str, str] = {}
        self._elsewhere = [course for course in everything if course.source != source]

    def is_forgotten(self, lms_id: str) -> bool:
        return bool(self._change.catalogue.get(KEPT_OUT, f"{self._source}:{lms_id}"))

    @property
    def changed(self) -> int:
        return sum(c.revision != self._revisions.get(c.id) for c in self.courses.values())

    def store(self, arrivals: Iterable[Arrival]) -> None:
        """Store the courses. Workers write the files; only this thread touches the catalogue."""
        waiting: deque[tuple[str, Future[_Outcome]]] = deque()
        pool = ThreadPoolExecutor(_WORKERS)
        try:
            for arrival in arrivals:
                # A course comes again in each round of a long log, and builds on the last.
                while len(waiting) > _WAITING or arrival.lms_id in dict(waiting):
                    self._record(*waiting.popleft())
                arrival = replace(arrival, snapshot=cache(arrival.snapshot))
                # The context has the reader's language, and the step whose bar is shown.
                work = pool.submit(copy_context().run, self._try, self._entry(arrival), arrival)
                waiting.append((arrival.lms_id, work))
            while waiting:
                self._record(*waiting.popleft())
        finally:
            pool.shutdown(cancel_futures=True)
        self._forgotten.save(self._change.catalogue)

    def _entry(self, arrival: Arrival) -> StoredCourse:
        course = self.courses.get(arrival.lms_id)
        if course and not self._is_earlier_run(course, arrival):
            return course
        if course := self._downloaded(arrival):
            return course
        for source in shared_sources(copies(self._elsewhere, [(arrival.lms_id, arrival.name)])):
            twice = _(
                "“{course}” is now stored twice: the source “{source}” has it too. If that is the "
                "same site, forget that copy and import its files again.",
                course=arrival.name,
                source=source,
            )
            log.warning(twice)
        return self._change.catalogue.add(arrival.name, self._source)

    def _is_earlier_run(self, course: StoredCourse, arrival: Arrival) -> bool:
        """Whether downloads under the same id were stored before the site had another class."""
        if not self._known or course.synced or course.revision != self._revisions.get(course.id):
            return False
        with suppress(Exception):  # `_try` meets the fault again, and reports it
            old, new = self._change.store.outline(course), arrival.snapshot()
            fewer = min(old.people.height, new.people.height)
            return fewer > _FEW and len(same_people(old, new)) < (1 - _MOST_LEAVING) * fewer
        return False

    def _downloaded(self, arrival: Arrival) -> StoredCourse | None:
        """The stored course that was made of this one's downloads, which gave no id."""
        found = [c for c in self._without_id if comparable(c.name) == comparable(arrival.name)]
        with suppress(Exception):  # `_try` meets the fault again, and reports it
            if self._without_id and not found:
                side = Side.of(arrival.snapshot())
                keys = set(side.data.aliases["key"])
                found = [
                    course
                    for course in self._without_id
                    if not keys.isdisjoint(self._side(course.id).data.aliases["key"])
                    and is_copy(self._side(course.id), side)
                ]
        if found:
            self._without_id.remove(found[-1])
        return found[-1] if found else None

    def _side_of(self, course_id: int) -> Side:
        course = next(course for course in self._without_id if course.id == course_id)
        return Side(self._change.store.outline(course, "marks"), course.name, course.codes)

    def fail(self, lms_id: str, name: str, error: Exception) -> None:
        self.failures[lms_id] = _failure(name, error)

    def _try(self, course: StoredCourse, arrival: Arrival) -> _Outcome:
        """Write one course. A fault in its data is returned, so that the others go on."""
        if arrival.lms_id in self.failures:  # an earlier round of its log is missing
            return _Outcome(course, failure=self.failures[arrival.lms_id])
        try:
            snapshot = arrival.snapshot()
        except Exception as error:
            return _Outcome(course, failure=_failure(arrival.name, error))
        if self._known:
            self._known.require_same_site([snapshot])
        try:
            return self._write(course, snapshot, arrival.downloads)
        except (WarehouseError, OSError, MemoryError):
            raise
        except Exception as error:
            return _Outcome(course, failure=_failure(arrival.name, error))

    def _write(
        self, course: StoredCourse, snapshot: Snapshot, downloads: Sequence[CourseData]
    ) -> _Outcome:
        old, stored = course, self._change.store.state(course) if course.revision else None
        before = stored.data if stored else None
        data: CourseData = snapshot
        if downloads:
            known = joined(downloads, stored, course.settings.timezone)
            data = updated(without_extensions_and_posts(known, snapshot), snapshot)
        elif before:
            zone = before.timezone or course.settings.timezone
            kept = replace(before, timezone=zone)
            data = updated(Snapshot.of(kept) if course.synced else kept, snapshot)
        course = replace(
            course,
            short_name=snapshot.short_name,
            codes=tuple(sorted({*course.codes, *Side.of(snapshot).codes})),
            created=snapshot.created or course.created,
            synced=course.synced or self._reads_log,
        )
        data = without_remarks(
            self._forgotten.screened(data, course.id), self.pseudonyms, kept=before
        )
        retained = self.retention.applied(course, data)
        if retained is None:
            return _Outcome(course, expired=True)
        earlier_run = before if before and _has_new_class(before, snapshot) else None
        course = self._change.write(course, retained, stored)
        is_new = course.revision != old.revision
        step = (old, Changes.between(before, retained)) if is_new else None
        return _Outcome(course, step=step, earlier_run=earlier_run)

    def _record(self, lms_id: str, work: Future[_Outcome]) -> None:
        outcome = work.result()
        if outcome.failure:
            self.failures[lms_id] = outcome.failure
            if not outcome.course.revision:
                self._change.catalogue.remove(outcome.course.id)
            return
        if outcome.expired:
            self._change.catalogue.remove(outcome.course.id)
            self.courses.pop(lms_id, None)
            return
        if outcome.earlier_run:
            self._archive(outcome.course, outcome.earlier_run)
        self._change.catalogue.save(outcome.course)
        self.courses[lms_id] = outcome.course
        if outcome.step:
            self._add_step(outcome.course, *outcome.step)

    def _add_step(self, course: StoredCourse, old: StoredCourse, changes: Changes) -> None:
        """Record a change. The rounds of a long log make one step."""
        catalogue = self._change.catalogue
        if old.revision == self._revisions.get(course.id, ""):
            self._change.record("sync", [self._name], old, course, changes)
        else:
            step = catalogue.undoable(course.id)[0]
            catalogue.save_step(replace(step, changes=step.changes.then(changes)))

    def _archive(self, course: StoredCourse, data: CourseData) -> None:
        """Store a copy of a course as it was before a reset for another term."""
        name = f"{course.name} (until {data.as_of or course.updated:%Y-%m-%d})"
        copy = replace(
            self._change.catalogue.add(name, self._source),
            created=course.created,
            settings=replace(course.settings, name=None),
        )
        self._change.put(copy, replace(data, name=name, lms_id=None))
        log.info(
            _(
                "Most students have left “{course}”. Its last state is kept as “{name}”.",
                course=course.name,
                name=name,
            )
        )


def _failure(name: str, error: Exception) -> str:
    """The message for a failed course. Another library's text may quote data, and is left out."""
    cause = str(error) if isinstance(error, CoursemineError) else type(error).__name__
    return _(
        "“{course}” could not be read, and keeps its last state ({cause}).",
        course=name,
        cause=cause,
    )


def _has_new_class(stored: CourseData, snapshot: Snapshot) -> bool:
    def students(data: CourseData) -> set[str]:
        ids = data.aliases.filter(kind="id")
        return set(ids.join(data.people.filter(role="student"), on="person")["key"])

    before, now = students(stored), students(snapshot)
    return len(before - now) > max(_FEW, _MOST_LEAVING * len(before))
