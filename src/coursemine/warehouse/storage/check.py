"""Verifying the catalogue, the key and every stored table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from coursemine.course import schema
from coursemine.course.model import CourseData
from coursemine.course.schema import TABLE_OF
from coursemine.errors import WarehouseError
from coursemine.language import _
from coursemine.warehouse.storage import names, parquet
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.home import is_private, read_key
from coursemine.warehouse.storage.store import Store


@dataclass(frozen=True)
class Checkup:
    courses: int
    problems: tuple[str, ...]
    # What is sound, but worth doing something about.
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems


def check(store: Store) -> Checkup:
    """Verify the catalogue, the key and every stored table."""
    if not store.home.warehouse.exists():
        return Checkup(0, ())
    try:
        store.require_catalogue()
        with store.catalogue() as view:
            courses, problems, seal = view.courses(), view.faults(), view.get("setting", "seal")
    except WarehouseError as error:
        return Checkup(0, (str(error),))
    problems += _private_files(store, seal)
    for course in courses:
        try:
            faults = list(_broken_references(store.load(course.id)))
            store.reading(partial(_other_states, store, course.id), partial(_verify, store))
        except WarehouseError as error:
            faults = [str(error)]
        problems += [f"#{course.id} {course.name}: {fault}" for fault in faults]
    # Beside other faults, a stray may be the only copy of something.
    return Checkup(len(courses), tuple(problems or _stray_files(store)), _remarks(courses))


def _other_states(store: Store, course_id: int) -> list[StoredCourse]:
    with store.catalogue() as view:
        course, steps = view.course(course_id), view.undoable(course_id)
    given = [course.as_given] if course and course.given else []
    return [*given, *(step.before for step in steps if step.before)]


def _verify(store: Store, states: list[StoredCourse]) -> None:
    for state in states:
        for table in state.tables:
            parquet.verified(store.home.courses, state, table)


def _remarks(courses: list[StoredCourse]) -> tuple[str, ...]:
    if not (holding := [course for course in courses if course.hides_remarks]):
        return ()
    note = _(
        "Remarks about single students, or names, are stored as categories in: {courses}. They "
        "are not shown. To erase them, run `forget` with {setting.remarks}.",
        courses=names.listed(holding),
    )
    return (note,)


def _stray_files(store: Store) -> Iterator[str]:
    store.finish_sweep()
    for path in sorted(store.strays()):
        yield _("{path} is no longer used, and may hold erased data. Delete it.", path=path)


def _private_files(store: Store, seal: str | None) -> Iterator[str]:
    try:
        if seal:
            read_key(store.home.key, seal)
    except (WarehouseError, OSError) as error:
        yield str(error)
    for path in (store.home.key, store.home.connections):
        if path.exists() and not is_private(path):
            yield _("Others can read {path}. Run `chmod 600` on it.", path=path)


def _broken_references(data: CourseData) -> Iterator[str]:
    for name, columns in schema.TABLES.items():
        for key in sorted(columns.keys() & TABLE_OF.keys()):
            used, rows = getattr(data, name)[key], getattr(data, TABLE_OF[key]).height
            numbered = name != TABLE_OF[key] or used.to_list() == list(range(rows))
            if not numbered or (used >= rows).any():
                yield _("The table {table} has a wrong {column}.", table=name, column=key)
