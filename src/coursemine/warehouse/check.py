"""Verifying the catalogue, the key and every stored table."""

from collections.abc import Iterator
from dataclasses import dataclass

from coursemine.course import schema
from coursemine.course.model import CourseData
from coursemine.course.schema import TABLE_OF
from coursemine.errors import WarehouseError
from coursemine.language import _
from coursemine.warehouse.home import is_private, read_key
from coursemine.warehouse.store import Store


@dataclass(frozen=True)
class Checkup:
    courses: int
    problems: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.problems


def check(store: Store) -> Checkup:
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
        except WarehouseError as error:
            faults = [str(error)]
        problems += [f"#{course.id} {course.name}: {fault}" for fault in faults]
    return Checkup(len(courses), tuple(problems))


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
