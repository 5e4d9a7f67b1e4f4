"""The SQLite file that says which courses exist and which files hold them."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from coursemine.course.changes import Changes
from coursemine.course.settings import Settings
from coursemine.errors import WarehouseError
from coursemine.language import _

VERSION = 2

# What each format adds to the one before.
_STEPS = (
    (
        # AUTOINCREMENT: the id of a forgotten course never comes to mean another.
        "CREATE TABLE courses (id INTEGER PRIMARY KEY AUTOINCREMENT, entry TEXT NOT NULL)",
        "CREATE TABLE records "
        "(topic TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (topic, name))",
    ),
    (
        "CREATE TABLE history (id INTEGER PRIMARY KEY, course_id INTEGER NOT NULL, "
        "kind TEXT NOT NULL, entry TEXT NOT NULL, before TEXT)",
        "CREATE INDEX of_course ON history (course_id)",
        "CREATE INDEX undoable ON history (course_id) WHERE before IS NOT NULL",
    ),
)
# How many changes of each kind can be taken back. Each keeps a state of the course on the disk.
UNDOABLE = {"import": 5, "sync": 1}
_SYNCS_LISTED = 200


@dataclass(frozen=True, kw_only=True)
class StoredCourse:
    """What is known of a course without opening its tables."""

    id: int
    name: str
    source: str
    lms_id: str | None = None
    short_name: str | None = None
    # The short names that its files and its platform have given it.
    codes: Sequence[str] = ()
    # For a teacher's own upload: the course of another source that has the same class and marks.
    copy_of: int | None = None
    settings: Settings = field(default_factory=Settings, repr=False)
    # Changes exactly when the course's data does.
    revision: str = ""
    students: int = 0
    events: int = 0
    created: datetime | None = None
    first_event: datetime | None = None
    last_event: datetime | None = None
    updated: datetime | None = None
    # The stored times are those of a sync, and its log has been read up to that sync.
    synced: bool = False
    # The digest of each table that has rows, and the other fields of `CourseData`.
    tables: Mapping[str, str] = field(default_factory=dict, repr=False)
    facts: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # The same two before the settings were applied, where that changed anything.
    given: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # What was given has remarks, which format 1 stored and analyses do not see.
    hides_remarks: bool = False
    # Digests of the files that it holds, which need not be joined again.
    held: Sequence[str] = field(default=(), repr=False)

    @property
    def own_name(self) -> str:
        """What its files call it, whatever the user does."""
        return str(self.given.get("facts", self.facts).get("name") or self.name)

    @property
    def as_given(self) -> "StoredCourse":
        """The entry whose tables are what the files and syncs gave."""
        return replace(self, **self.given, given={})


def latest_last(courses: Iterable[StoredCourse]) -> list[StoredCourse]:
    """Of the runs that a platform knows by one id, the last is the one that it has now."""
    return sorted(courses, key=lambda c: (c.synced, c.last_event or datetime.min, c.id))


@dataclass(frozen=True, kw_only=True)
class Step:
    """An import or a sync that changed a course."""

    id: int = 0
    kind: str
    time: datetime
    # The titles of an import's files, or the name of a sync's connection.
    origin: Sequence[str]
    changes: Changes
    # While it can be taken back: the course as it was, and the settings that the step left.
    before: StoredCourse | None = None
    settings: Settings = field(default_factory=Settings)


class Catalogue:
    def __init__(self, connection: sqlite3.Connection, version: int = VERSION) -> None:
        self._db = connection
        # The format that the file had when it was opened.
        self.version = version

    def courses(self, source: str | None = None) -> list[StoredCourse]:
        rows = self._db.execute("SELECT entry FROM courses ORDER BY id")
        courses = (_course(from_json(entry)) for (entry,) in rows)
        return [course for course in courses if source in (None, course.source)]

    def known_as(self, source: str, lms_id: str) -> list[StoredCourse]:
        """The courses with this id of a platform. Only their entries are parsed."""
        written = to_json({"lms_id": lms_id})[1:-1]
        rows = self._db.execute("SELECT entry FROM courses WHERE instr(entry, ?)", (written,))
        courses = (_course(from_json(entry)) for (entry,) in rows)
        return [course for course in courses if (course.source, course.lms_id) == (source, lms_id)]

    def course(self, course_id: int) -> StoredCourse | None:
        row = self._db.execute("SELECT entry FROM courses WHERE id = ?", (course_id,)).fetchone()
        return _course(from_json(row[0])) if row else None

    def timezone(self, source: str) -> str | None:
        """The zone of a site, if a sync has told it."""
        return next((c.as_given.facts["timezone"] for c in self.courses(source) if c.synced), None)

    def add(self, name: str | None, source: str) -> StoredCourse:
        course_id = self._db.execute("INSERT INTO courses (entry) VALUES ('')").lastrowid
        assert course_id is not None
        course = StoredCourse(id=course_id, name=name or f"Course {course_id}", source=source)
        self.save(course)
        return course

    def save(self, course: StoredCourse) -> None:
        self._db.execute("REPLACE INTO courses VALUES (?, ?)", (course.id, to_json(course)))

    def remove(self, course_id: int) -> None:
        self._db.execute("DELETE FROM courses WHERE id = ?", (course_id,))
        self._db.execute("DELETE FROM history WHERE course_id = ?", (course_id,))

    def history(self, course_id: int) -> list[Step]:
        """A course's steps, the newest first."""
        return self._steps("course_id = ?", course_id)

    def undoable(self, course_id: int | None = None) -> list[Step]:
        """The steps that can be taken back, of one course or of all, the newest first."""
        if course_id is None:
            return self._steps("before IS NOT NULL")
        return self._steps("course_id = ? AND before IS NOT NULL", course_id)

    def states(self) -> list[StoredCourse]:
        """Every entry that names files: the courses, as seen and as given, and as they were."""
        courses = self.courses()
        given = [course.as_given for course in courses if course.given]
        return [*courses, *given, *(step.before for step in self.undoable() if step.before)]

    def add_step(self, course_id: int, step: Step) -> None:
        row = (course_id, step.kind, *_texts(step))
        self._db.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?)", row)
        older = "id IN (SELECT id FROM history WHERE course_id = ? AND kind = ? ORDER BY id DESC "
        older += "LIMIT -1 OFFSET ?)"
        kept = (course_id, step.kind, UNDOABLE[step.kind])
        self._db.execute(
            f"UPDATE history SET before = NULL WHERE before NOT NULL AND {older}", kept
        )
        self._db.execute(f"DELETE FROM history WHERE {older}", (course_id, "sync", _SYNCS_LISTED))

    def save_step(self, step: Step) -> None:
        query = "UPDATE history SET entry = ?, before = ? WHERE id = ?"
        self._db.execute(query, (*_texts(step), step.id))

    def remove_steps(self, course_id: int, first: Step) -> None:
        """Remove a step and those after it."""
        query = "DELETE FROM history WHERE course_id = ? AND id >= ?"
        self._db.execute(query, (course_id, first.id))

    def _steps(self, condition: str, *values: object) -> list[Step]:
        if _version(self._db) < 2:  # a reader who may not write sees format 1 as it is
            return []
        query = f"SELECT id, entry, before FROM history WHERE {condition} ORDER BY id DESC"
        return [_step(*row) for row in self._db.execute(query, values)]

    def all(self, topic: str) -> dict[str, Any]:
        rows = self._db.execute("SELECT name, value FROM records WHERE topic = ?", (topic,))
        return {name: from_json(value) for name, value in rows}

    def get(self, topic: str, name: str, default: Any = None) -> Any:
        query = "SELECT value FROM records WHERE topic = ? AND name = ?"
        row = self._db.execute(query, (topic, name)).fetchone()
        return from_json(row[0]) if row else default

    def set(self, topic: str, name: str, value: object) -> None:
        """Keep a small record. `None` deletes it."""
        if value is None:
            self._db.execute("DELETE FROM records WHERE topic = ? AND name = ?", (topic, name))
        elif value != self.get(topic, name):
            self._db.execute("REPLACE INTO records VALUES (?, ?, ?)", (topic, name, to_json(value)))

    def faults(self) -> list[str]:
        return [text for (text,) in self._db.execute("PRAGMA integrity_check") if text != "ok"]


@contextmanager
def reading(path: Path) -> Iterator[Catalogue]:
    """A read transaction. Keep it short: a writer's commit waits for it."""
    if path.exists():
        with closing(_connect(path)) as db:
            db.execute("BEGIN")
            if version := _version(db):
                yield Catalogue(db, version)
                return
    with closing(_connect(":memory:")) as db:
        _extend(db, 0)
        yield Catalogue(db)


@contextmanager
def writing(path: Path) -> Iterator[Catalogue]:
    """One transaction, committed when the block ends without an error."""
    with closing(_connect(path)) as db:
        db.execute("PRAGMA secure_delete = ON")  # what is forgotten is overwritten
        db.execute("PRAGMA cache_spill = OFF")  # a spill would lock readers out until the commit
        db.execute("PRAGMA synchronous = EXTRA")
        db.execute("BEGIN IMMEDIATE")
        if (version := _version(db)) < VERSION:
            _extend(db, version)
        yield Catalogue(db, version or VERSION)
        db.execute("COMMIT")


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=60, isolation_level=None)


def _extend(db: sqlite3.Connection, version: int) -> None:
    for statement in (*chain(*_STEPS[version:]), f"PRAGMA user_version = {VERSION}"):
        db.execute(statement)


def _version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        problem = _(
            "This warehouse has format {found}, and this release reads up to {known}. "
            "Upgrade coursemine.",
            found=version,
            known=VERSION,
        )
        raise WarehouseError(problem)
    return version


def _course(entry: dict[str, Any]) -> StoredCourse:
    # Format 1 had no settings, and only said whether the user chose the name.
    chosen = {"name": entry["name"]} if entry.pop("named_by_user", False) else {}
    entry |= {name: tuple(entry.get(name, ())) for name in ("codes", "held")}
    entry["settings"] = Settings(**entry.get("settings", chosen))
    return StoredCourse(**entry)


def _texts(step: Step) -> tuple[str, str | None]:
    """A step's two columns. Settings point to people, so they go when the old state does."""
    entry = {name: getattr(step, name) for name in ("kind", "time", "origin", "changes")}
    return to_json(entry), to_json([step.before, step.settings]) if step.before else None


def _step(step_id: int, entry: str, before: str | None) -> Step:
    told = from_json(entry)
    step = Step(id=step_id, **told | {"changes": Changes(**told["changes"])})
    if not before:
        return step
    course, settings = from_json(before)
    return replace(step, before=_course(course), settings=Settings(**settings))


def to_json(value: object) -> str:
    def plain(other: Any) -> object:
        return {"$time": other.isoformat()} if isinstance(other, datetime) else vars(other)

    return json.dumps(value, default=plain)


def from_json(text: str) -> Any:
    def revived(value: dict[str, Any]) -> object:
        return datetime.fromisoformat(value["$time"]) if value.keys() == {"$time"} else value

    return json.loads(text, object_hook=revived)
