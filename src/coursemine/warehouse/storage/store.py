"""Reading the stored courses, and changing them all at once or not at all."""

import logging
import sqlite3
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from coursemine.course import schema
from coursemine.course.build import conform
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import SettingError, WarehouseError
from coursemine.language import _
from coursemine.warehouse.storage import catalogue, parquet
from coursemine.warehouse.storage.catalogue import Catalogue, StoredCourse
from coursemine.warehouse.storage.change import Change, State
from coursemine.warehouse.storage.facts import restored_facts
from coursemine.warehouse.storage.home import Home, read_key
from coursemine.warehouse.storage.upgrade import upgrade

log = logging.getLogger("coursemine")
T = TypeVar("T")
U = TypeVar("U")

_OUTLINE = ("people", "aliases", "activities", "items")


class Store:
    def __init__(self, home: Home) -> None:
        self.home = home

    @contextmanager
    def catalogue(self) -> Iterator[Catalogue]:
        with self._explained(), catalogue.reading(self.home.catalogue) as view:
            yield view

    def courses(self) -> list[StoredCourse]:
        with self.catalogue() as view:
            return view.courses()

    def course(self, course_id: int) -> StoredCourse:
        with self.catalogue() as view:
            course = view.course(course_id)
        if course is None:
            raise SettingError(_("The warehouse has no course with the id {id}.", id=course_id))
        return course

    def table(self, course: StoredCourse, name: str) -> pl.DataFrame:
        return parquet.read(self.home.courses, course, name)

    def data(self, course: StoredCourse, only: Container[str] = schema.TABLES) -> CourseData:
        tables: dict[str, Any] = {
            name: self.table(course, name) if name in only else conform(name, None)
            for name in schema.TABLES
        }
        return CourseData(**restored_facts(course.facts) | tables)

    def state(self, course: StoredCourse) -> State:
        """What a change to the course starts from."""
        return State(course, self.data(course.as_given))

    def sound_state(self, course: StoredCourse) -> State | None:
        try:
            return self.state(course)
        except (FileNotFoundError, WarehouseError):
            return None

    def stacked(self, courses: Iterable[StoredCourse], name: str) -> pl.DataFrame:
        """One table of several courses, with their `course_id`."""
        return parquet.read_together(self.home.courses, courses, name)

    def sound_aliases(self, courses: Iterable[StoredCourse]) -> pl.DataFrame:
        """The stacked aliases, without those of damaged courses, which must stay replaceable."""
        sound = []
        for course in (course for course in courses if "aliases" in course.tables):
            with suppress(FileNotFoundError, WarehouseError):
                parquet.verified(self.home.courses, course, "aliases")
                sound.append(course)
        return self.stacked(sound, "aliases")

    def outline(self, course: StoredCourse, *more: str) -> CourseData:
        """The tables by which a course's files are recognised. They are empty if it is damaged."""
        try:
            return self.data(course, (*_OUTLINE, *more))
        except (FileNotFoundError, WarehouseError):
            return self.data(course, only=())

    def load(self, course_id: int) -> CourseData:
        return self.reading(lambda: self.course(course_id), self.data)

    def reading(self, choose: Callable[[], T], read: Callable[[T], U]) -> U:
        """Read the files of the chosen courses; start over if a writer has just replaced them."""
        chosen = choose()
        while True:
            try:
                return read(chosen)
            except FileNotFoundError as error:
                chosen, before = choose(), chosen
                if chosen == before:
                    raise parquet.damaged(error.filename) from None

    def pseudonyms(self, source: str) -> Pseudonyms:
        """The hashes of one site. The key is made on first use."""
        with self.catalogue() as view:
            expected = view.get("setting", "seal")
        if expected is None:
            with self.change() as change:
                return Pseudonyms(source, change.key)
        with self._explained():
            return Pseudonyms(source, read_key(self.home.key, expected))

    @contextmanager
    def change(self) -> Iterator[Change]:
        """Wait for other writers, then keep everything done in the block, or nothing."""
        with self._explained(), self.turn():
            self.home.unswept.touch()
            try:
                with catalogue.writing(self.home.catalogue) as draft:
                    change = Change(self, draft)
                    if draft.version < catalogue.VERSION:
                        upgrade(change)
                    yield change
                    change.flush()
            finally:
                with suppress(WarehouseError):  # the first error says more
                    self._sweep()

    def finish_upgrade(self) -> None:
        """Bring an older format up to date. Where that cannot be done now, it is read as it is."""
        with suppress(WarehouseError):
            with self.catalogue() as view:
                is_old = view.version < catalogue.VERSION
            if is_old:
                with self.change():
                    pass

    def finish_sweep(self) -> None:
        """Delete the files that a killed writer left. They may hold an erased student's rows."""
        if self.home.unswept.exists():
            self._between_writers(self._sweep)

    def strays(self) -> list[Path]:
        """The files that no course uses. While a writer is at work, they are its business."""
        return self._between_writers(lambda: parquet.strays(self.home.courses, self._states()))

    def _between_writers(self, work: Callable[[], list[Path]]) -> list[Path]:
        from filelock import FileLock

        # A reader neither waits nor fails, also where it may not write. A timeout is an OSError.
        with suppress(OSError, WarehouseError), FileLock(self.home.lock, timeout=0):
            self.require_catalogue()
            return work()
        return []

    def _states(self) -> list[StoredCourse]:
        with self.catalogue() as view:
            return view.states()

    def _sweep(self) -> list[Path]:
        if not (left := parquet.sweep(self.home.courses, self._states())):
            self.home.unswept.unlink(missing_ok=True)
        return left

    @contextmanager
    def turn(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        self.home.make()
        lock = FileLock(self.home.lock)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info(_("Waiting for another import or sync to finish."))
            lock.acquire()
        try:
            self.require_catalogue()
            yield
        finally:
            lock.release()

    def require_made(self) -> None:
        """Raise if the folder holds no warehouse, as when its name is mistyped."""
        if not self.home.catalogue.exists():
            problem = _(
                "There is no warehouse in {folder}.\n"
                "Check {setting.home}, or make one with `coursemine import`.",
                folder=self.home.folder,
            )
            raise SettingError(problem)

    def require_catalogue(self) -> None:
        """Raise if there are files but no catalogue. A new one would have them all deleted."""
        with self.catalogue() as view:
            is_new = view.get("setting", "seal") is None
        if is_new and any(self.home.courses.glob("*/*.parquet")):
            problem = _(
                "{path} is missing or empty, but there are files of courses beside it. Restore the "
                "warehouse from a backup, or move its folder away to start again.",
                path=self.home.catalogue,
            )
            raise WarehouseError(problem)

    def require_swept(self) -> None:
        with self.turn():
            if left := self._sweep():
                problem = _(
                    "{path} is no longer used, but could not be deleted. Close the program that "
                    "has it open, and delete it.",
                    path=left[0],
                )
                raise WarehouseError(problem)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            problem = _(
                "The warehouse in {folder} cannot be used: {cause}. Nothing was changed. Check the "
                "free space and the permissions there, then run `coursemine check`.",
                folder=self.home.folder,
                cause=error,
            )
            raise WarehouseError(problem) from error
