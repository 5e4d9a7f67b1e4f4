"""The store of current and past courses. Each method hands its work on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from datetime import date, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from coursemine.analyses.analysis import Population
from coursemine.api.naming import of_stored
from coursemine.api.result import Result
from coursemine.cohort.names import activities_of, graded_items_of
from coursemine.cohort.selection import parse_moment
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import SettingError
from coursemine.forking import refuses_forks
from coursemine.language import _, ngettext
from coursemine.warehouse import sql
from coursemine.warehouse.erasure import erasing, retention
from coursemine.warehouse.erasure.erasing import forget_student
from coursemine.warehouse.ingest.undoing import Undone, undo
from coursemine.warehouse.runs import earlier_run
from coursemine.warehouse.sql.tables import Tables
from coursemine.warehouse.storage import connections, names
from coursemine.warehouse.storage.catalogue import Step, StoredCourse
from coursemine.warehouse.storage.check import Checkup, check
from coursemine.warehouse.storage.connections import Connection, SyncStatus
from coursemine.warehouse.storage.home import Home
from coursemine.warehouse.storage.names import CourseName
from coursemine.warehouse.storage.store import Store

if TYPE_CHECKING:
    from coursemine.api.course import Course
    from coursemine.api.login import Ask
    from coursemine.warehouse.ingest.importing import Imported


File = str | PathLike[str]
CourseNames = CourseName | Iterable[CourseName]
T = TypeVar("T")


@refuses_forks
class Warehouse:
    """The store of courses in one folder.

    It holds nothing open, so threads and processes may each have one on the same folder. What only
    reads needs no key.
    """

    def __init__(self, home: File | None = None) -> None:
        """By default the folder is COURSEMINE_HOME, or else the user's data folder."""
        self._store = Store(Home.at(home))
        self._store.finish_upgrade()
        self._store.finish_sweep()

    @property
    def home(self) -> Path:
        return self._store.home.folder

    def __repr__(self) -> str:
        return f"Warehouse({str(self.home)!r})"

    def stored(self) -> list[StoredCourse]:
        """Each course's `id`, `name`, `source`, `lms_id`, `revision` and more. No table is read."""
        return self._store.courses()

    def find(self, course: CourseName) -> StoredCourse:
        if isinstance(course, int):
            return self._store.course(course)
        return names.find(self.stored(), course)

    def earlier_run(self, course: CourseName, among: Iterable[StoredCourse]) -> StoredCourse | None:
        """The one of these that seems to be the run before the course, if any does."""
        return earlier_run(self._store, self.find(course), among)

    def course(self, course: CourseName) -> "Course":
        """A course by its id, name or short name, or by words that only its name holds."""
        from coursemine.api.course import Course

        found = self.find(course)
        origin = ["--course", names.written(course)]
        data, naming = self._store.load(found.id), partial(of_stored, self._store, found)
        return Course(data, partial(self._neighbour, found), origin=origin, naming=naming)

    def courses(self, since: str | date | None = None, until: str | date | None = None) -> Result:
        """The stored courses, or those that were created on these days, both included."""
        return self._on_tables((), lambda tables: course_list(tables, since, until))

    def sql(
        self,
        query: str,
        *,
        courses: CourseNames = (),
        max_rows: int = sql.MAX_ROWS,
        max_seconds: float = sql.MAX_SECONDS,
    ) -> Result:
        """One SELECT over the documented tables, of all courses or of the given ones."""
        return self._on_tables(courses, lambda t: _sql_result(t, query, max_rows, max_seconds))

    def export(
        self, folder: File, format: str = "parquet", *, courses: CourseNames = ()
    ) -> list[Path]:
        """Write the tables of `sql` as Parquet or CSV files."""
        self._store.require_made()
        return self._on_tables(courses, lambda tables: sql.export(tables, Path(folder), format))

    def import_files(
        self,
        paths: File | Iterable[File],
        *,
        source: str | None = None,
        course: CourseName | None = None,
        replace: bool = False,
        yes: bool = False,
        same_person: Mapping[str, str] | None = None,
        **reading: Any,
    ) -> "list[Imported]":
        """Add what the files hold, all or nothing. Only `replace` removes what a course had.

        Files that seem to be of another course raise `ContradictionError`, unless `yes` is given.
        `source` names the site. By default it is that of `course` if that is stored, else the one
        that has the files' students already, else "default".
        `reading` takes the fields of `sources.ReadOptions`, such as `timezone` and `encoding`.
        """
        from coursemine.api.importing import import_files

        return import_files(
            self._store,
            [paths] if isinstance(paths, str | PathLike) else list(paths),
            source and _checked_name(source),
            f"#{self.find(course).id}" if isinstance(course, int) else course,
            replace=replace,
            yes=yes,
            same_person=same_person,
            reading=reading,
        )

    def history(self, course: CourseName | None = None) -> Result:
        """The imports and syncs that changed a course, or any, the newest first."""
        from coursemine.api.history import listed

        courses = self.stored() if course is None else [self.find(course)]
        with self._store.catalogue() as view:
            return listed([(one, step) for one in courses for step in view.history(one.id)])

    def steps(self, course: CourseName) -> list[Step]:
        found = self.find(course)
        with self._store.catalogue() as view:
            return view.history(found.id)

    def undo(self, course: CourseName, *, step: int | None = None) -> Undone:
        """Take back a course's last import or sync. With `step`, only if that is the one."""
        self._store.require_made()
        with self._store.change() as change:
            return undo(change, self.find(course), step)

    def set(
        self,
        course: CourseName,
        *,
        staff: Iterable[str] = (),
        students: Iterable[str] = (),
        yes: bool = False,
        **settings: Any,
    ) -> StoredCourse:
        """Change a course's `name`, `mark`, `pass_marks`, `timezone`, `roles` or `same_person`.

        An empty value clears a setting. `staff` and `students` are ids or emails. `yes` keeps a
        pass mark that nobody reaches.
        """
        from coursemine.api.course import check_names
        from coursemine.api.settings import Said

        check_names(settings, [own.name for own in fields(Said)])
        roles = dict.fromkeys(map(str, names.several(staff)), "staff")
        roles |= dict.fromkeys(map(str, names.several(students)), "student")
        said = Said(roles={**settings.pop("roles", {}), **roles}, **settings)
        self._store.require_made()
        with self._store.change() as change:
            before = self._store.state(self.find(course))
            own = Pseudonyms(before.course.source, change.key)
            chosen = said.applied(before.course.settings, before.data, own)
            stored = change.put(replace(before.course, settings=chosen), before.data, before)
            said.check(self._store.data(stored), yes=yes)
            return stored

    def pseudonyms(self, source: str = "default") -> Pseudonyms:
        """A source's pseudonyms.

        `.of(identity)` gives the key that a source's `aliases` have for an id, email or name.
        """
        return self._store.pseudonyms(_checked_name(source))

    def connect(
        self,
        name: str,
        url: str,
        *,
        source: str | None = None,
        prefix: str = "mdl_",
        timezone: str | None = None,
        courses: CourseNames = (),
        secret_env: str | None = None,
        secret_file: File | None = None,
        allow_http: bool = False,
        verify: bool = True,
        login: str | None = None,
        password: "str | Ask | None" = None,
        key_ring: bool = False,
    ) -> Connection:
        """Register a Moodle database, a web service, or the `login` of a teacher.

        Its source is by default the one that has the site's students already, or else `name`.
        A login's `password` is only tried. With `key_ring`, the system's key ring keeps it.
        """
        from coursemine.api.login import for_key_ring, site_address, with_passwords
        from coursemine.api.syncing import register, split_secret, try_out
        from coursemine.sources import ReadOptions

        address, secret = split_secret(site_address(url) if login else url, allow_http=allow_http)
        connection = Connection(
            name=_checked_name(name),
            url=address,
            source=_checked_name(source or name),
            seeks_source=not source,
            prefix=prefix,
            timezone=ReadOptions(timezone=timezone).timezone,
            courses=tuple(map(str, names.several(courses))),
            secret_env=secret_env,
            secret_file=str(Path(secret_file).absolute()) if secret_file else None,
            saved_secret=secret,
            login=login or None,
        )
        chosen = for_key_ring(connection) if key_ring else connection
        if verify or key_ring:
            (connection,) = with_passwords([connection], password)
        if verify:
            try_out(connection)
        if chosen.entry and (secret := connection.secret()):
            chosen.entry.write(secret)
        return register(self._store, chosen)

    def use_key_ring(self, connection: str, use: bool = True) -> None:
        """Have the key ring keep a login's password from its next sync on, or forget it."""
        from coursemine.api.login import for_key_ring

        with self._store.change():
            (stored,) = connections.chosen(self._store.home, [connection])
            if stored.entry and not use:
                stored.entry.remove()
            changed = for_key_ring(stored) if use else replace(stored, key_ring=None)
            connections.put(self._store.home, changed)

    def sync(self, *connection_names: str, password: "str | Ask | None" = None) -> list[SyncStatus]:
        """Bring these connections, or all, up to date. One that fails has an `error`.

        `password` is that of a teacher's login, or a function that asks for it.
        """
        from coursemine.api import syncing
        from coursemine.api.login import with_passwords

        chosen = connections.chosen(self._store.home, connection_names)
        if not chosen:
            raise connections.none_yet()
        return [
            syncing.sync(self._store, connection) for connection in with_passwords(chosen, password)
        ]

    def sync_status(self, *connection_names: str) -> list[SyncStatus]:
        """How the last sync of these connections, or of all, went."""
        from coursemine.api import syncing

        chosen = connections.chosen(self._store.home, connection_names)
        with self._store.catalogue() as view:
            return [syncing.status(view, connection) for connection in chosen]

    def forget(
        self,
        *,
        student: str | int | None = None,
        course: CourseName | None = None,
        source: str | None = None,
        connection: str | None = None,
        remarks: bool = False,
    ) -> list[StoredCourse]:
        """Erase one of these from the disk, for good. Returns the courses that it touched.

        A student is given by id, email, ID number, login, name or pseudonym, and is erased from
        all courses of their source, and by email from all sources. With a student, `course` and
        `source` only say where to look, as `source` does with a course. `remarks` are those that
        `check` tells of.
        """
        given = [student is not None or course is not None, connection is not None, remarks]
        if sum(given) > 1 or not (any(given) or source):
            raise SettingError(
                _(
                    "Give one of {setting.student}, {setting.course}, {setting.source} and "
                    "{setting.connection}."
                )
            )
        self._store.require_made()
        with self._store.change() as change:
            if student is not None:
                touched = forget_student(change, str(student), source, course)
            elif course is not None:
                touched = erasing.course(change, course, source)
            elif remarks:
                touched = erasing.remarks(change)
            elif connection is not None:
                connections.chosen(self._store.home, [connection])  # refuses an unknown name
                erasing.disconnect(change, [connection])
                touched = []
            else:
                touched = erasing.source(change, source or "")
        self._store.require_swept()
        return touched

    def kept_out(self) -> list[erasing.KeptOut]:
        """The erased courses that syncs pass over."""
        with self._store.catalogue() as view:
            return erasing.kept_out(view)

    def let_in(self, source: str, lms_id: str) -> None:
        """Let the next sync bring an erased course back, as a new one."""
        with self._store.change() as change:
            erasing.let_in(change.catalogue, source, lms_id)

    @property
    def retention_days(self) -> int | None:
        with self._store.catalogue() as view:
            return retention.Retention.of(view).days

    def expiring(self, period: str | int | None) -> list[StoredCourse]:
        """The courses that `set_retention` would delete."""
        return retention.expiring(self._store, retention.Retention(retention.days_of(period)))

    def set_retention(self, period: str | int | None) -> list[StoredCourse]:
        """Keep data for a period such as "3y", or for ever. Returns the courses deleted now."""
        rule = retention.Retention(retention.days_of(period))
        with self._store.change() as change:
            change.catalogue.set("setting", "retention days", rule.days)
            return retention.enforce(change, rule)

    def check(self) -> Checkup:
        """Verify the catalogue, the key and every stored table. See `.ok` and `.problems`."""
        return check(self._store)

    def _on_tables(self, courses: CourseNames, work: Callable[[Tables], T]) -> T:
        wanted = names.several(courses)

        def run(everything: list[StoredCourse]) -> T:
            tables = Tables.of(self._store, everything, _pass_marks)
            ids = {names.find(everything, course).id for course in wanted}
            return work(tables.only(ids) if ids else tables)

        return self._store.reading(self.stored, run)

    def _neighbour(self, own: StoredCourse, name: str) -> CourseData:
        """Another course that an item names, such as `enrolled:Java`."""
        neighbours = names.of_source(self.stored(), own.source)
        if not names.fitting(neighbours, name):
            other = self.find(name)
            problem = _(
                "“{other}” is from the source “{source}”, and “{own}” is not. Two sources "
                "never share a student.\n"
                "If they are one site, import both with the same {setting.source}.",
                other=other.name,
                source=other.source,
                own=own.name,
            )
            raise SettingError(problem)
        return self._store.load(names.find(neighbours, name).id)


def _pass_marks(outline: CourseData) -> dict[int, float | None]:
    graded = graded_items_of(outline, activities_of(outline, defaultdict(set)), ())
    return {item.row: item.pass_mark for item in graded.entries}


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        problem = _("Name a source or connection with up to 64 letters, digits, dots and dashes.")
        raise SettingError(problem)
    return name


def course_list(tables: Tables, since: str | date | None, until: str | date | None) -> Result:
    rows, notes = tables.listed(), []
    first, last = _day(since) or date.min, _day(until) or date.max
    if first > last:
        raise SettingError(_("The period ends before it starts. Swap its two dates."))
    if since or until:
        if undated := rows["created"].null_count():
            told = _(
                "Courses left out because no file says when they were created: {count}.",
                count=undated,
            )
            notes.append(told)
        rows = rows.filter(pl.col("created").dt.date().is_between(first, last))
    described = ngettext("{count} course", "{count} courses", rows.height)
    settings = {"since": since, "until": until}
    return Result(rows, Population(rows.height, described), settings, notes=notes)


def _sql_result(tables: Tables, query: str, max_rows: int, max_seconds: float) -> Result:
    found = sql.run(query, tables, max_rows, max_seconds)
    cut = _(
        "Only the first {count} rows are given.\nRaise {setting.max_rows} for more.", count=max_rows
    )
    described = ngettext("{count} row", "{count} rows", found.rows.height)
    return Result(
        found.rows,
        Population(found.rows.height, described),
        {"query": query, "max_rows": max_rows, "max_seconds": max_seconds},
        complete=found.complete,
        notes=[] if found.complete else [cut],
    )


def _day(moment: str | date | None) -> date | None:
    day = None if moment is None else parse_moment(moment)
    if isinstance(day, int):  # which only a course that counts days could take
        raise SettingError(_("“{text}” is not a date. Write it as 2025-11-30.", text=moment))
    return day.date() if isinstance(day, datetime) else day
