"""The work of one writer: new files, and the catalogue's entries that name them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from coursemine.atomic import flush
from coursemine.course import schema
from coursemine.course.changes import Changes
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.course.remarks import without_remarks
from coursemine.warehouse.storage import catalogue, parquet
from coursemine.warehouse.storage.catalogue import Catalogue, Step, StoredCourse
from coursemine.warehouse.storage.facts import facts_of
from coursemine.warehouse.storage.home import make_key, read_key, seal

if TYPE_CHECKING:
    from coursemine.warehouse.storage.store import Store

_COMPARED_FACTS = ("name", "lms_id", "timezone", "offsets", "day_numbers", "has_roster")
# These say how the data came in, and help to join later files.
_PROVENANCE = ("as_of", "row", "since", "other_names", "guessed", "activity_kind")


@dataclass(frozen=True)
class State:
    """A stored course with the data that its files and syncs gave."""

    course: StoredCourse
    data: CourseData


class Change:
    """Readers see none of it until it is complete."""

    def __init__(self, store: "Store", draft: Catalogue) -> None:
        self.store, self.catalogue = store, draft
        self._written: list[Path] = []

    @cached_property
    def key(self) -> bytes:
        path, expected = self.store.home.key, self.catalogue.get("setting", "seal")
        if expected is None and not path.exists():
            make_key(path)
        key = read_key(path, expected)
        self.catalogue.set("setting", "seal", seal(key))
        return key

    def put(
        self, course: StoredCourse, data: CourseData, before: State | None = None
    ) -> StoredCourse:
        course = self.write(course, data, before)
        self.catalogue.save(course)
        return course

    def write(
        self, course: StoredCourse, data: CourseData, before: State | None = None
    ) -> StoredCourse:
        """Write a course's files and return the entry to save. Any thread may call this.

        `data` is what was given, and `before` what is stored now. If data and settings say the
        same as before, the revision stays.
        """
        data = replace(data, name=data.name or course.name)
        kept = _same_tables(before, data) if before else {}
        is_same = before and before.course.settings == course.settings
        unchanged = before and is_same and _same_data(before.data, data, kept)
        if before and unchanged and all(account in before.data.files for account in data.files):
            return course
        pseudonyms = Pseudonyms(course.source, self.key)
        seen = course.settings.applied(data, pseudonyms)
        given = self._stored(course, data, kept)
        shown = self._stored(course, seen, _same_tables(State(given, data), seen))
        # A new file that says nothing new is still kept account of, under the same revision.
        course = replace(
            shown,
            given={
                part: getattr(given, part)
                for part in ("tables", "facts")
                if getattr(given, part) != getattr(shown, part)
            },
            hides_remarks=without_remarks(data, pseudonyms) is not data,
        )
        return course if unchanged else _described(course, seen)

    def record(
        self, kind: str, origin: Sequence[str], old: StoredCourse, new: StoredCourse, what: Changes
    ) -> None:
        """Add an import or a sync to a course's history."""
        step = Step(
            kind=kind,
            time=datetime.now(UTC).replace(microsecond=0),
            origin=origin,
            changes=what,
            before=old.as_given,
            settings=new.settings,
        )
        self.catalogue.add_step(new.id, step)

    def rewrite_past(
        self, course_id: int, kept: Callable[[StoredCourse, CourseData], CourseData | None]
    ) -> bool:
        """Keep less of each state that undo can restore. Returns whether any of them changed.

        A state of which nothing is kept, or that is damaged, can no longer be restored.
        """
        changed = False
        for step in self.catalogue.undoable(course_id):
            if not (step.before and step.before.revision):
                continue
            old = self.store.sound_state(step.before)
            data = old and kept(old.course, old.data)
            if old and data is old.data:
                continue
            changed = True
            if not (old and data):
                self.catalogue.save_step(replace(step, before=None))
                continue
            gone = set(old.data.aliases["key"]) - set(data.aliases["key"])
            course = replace(old.course, settings=old.course.settings.without(gone))
            before = self._stored(course, data, _same_tables(old, data))
            self.catalogue.save_step(
                replace(step, before=before, settings=step.settings.without(gone))
            )
        return changed

    def flush(self) -> None:
        folders = {folder for path in self._written for folder in path.parents[:2]}
        with ThreadPoolExecutor(16) as pool:  # a disk serves many waiting requests at once
            list(pool.map(flush, [*self._written, *folders]))

    def _stored(self, course: StoredCourse, data: CourseData, kept: dict[str, str]) -> StoredCourse:
        """The entry of this data. `kept` has the digests of the tables that have a file already."""
        frames = {name: getattr(data, name) for name in schema.TABLES}
        tables = {
            name: kept.get(name) or self._keep(course, name, table)
            for name, table in frames.items()
            if table.height
        }
        return replace(course, tables=tables, facts=facts_of(data), given={})

    def _keep(self, course: StoredCourse, name: str, table: pl.DataFrame) -> str:
        content = parquet.encode(table)
        digest = parquet.digest_of(content)
        path = parquet.path_of(self.store.home.courses, course.id, name, digest)
        parquet.write(path, content)
        self._written.append(path)
        return digest


def _described(course: StoredCourse, data: CourseData) -> StoredCourse:
    times = data.events["time"].clear() if data.day_numbers else data.events["time"]
    first, last = pl.select(first=pl.lit(times).min(), last=pl.lit(times).max()).row(0)
    content = catalogue.to_json([course.id, course.revision, course.tables, course.facts])
    return replace(
        course,
        name=data.name or course.name,
        lms_id=data.lms_id,
        revision=parquet.digest_of(content.encode()),
        students=data.people.select(schema.IS_ACTIVE_STUDENT.sum()).item(),
        events=data.events.height,
        first_event=first,
        last_event=last,
        updated=datetime.now(UTC).replace(microsecond=0),
    )


def _same_tables(stored: State, data: CourseData) -> dict[str, str]:
    """The digests of the stored tables whose rows the data has too."""

    def same(one: pl.DataFrame, other: pl.DataFrame) -> bool:
        if one is other or one.height != other.height:
            return one is other
        # Tables with a time are stored in an order of their own.
        timed = "time" in one.columns
        return one.equals(other) or (timed and one.hash_rows().sum() == other.hash_rows().sum())

    tables = stored.course.as_given.tables.items()
    return {n: digest for n, digest in tables if same(getattr(stored.data, n), getattr(data, n))}


def _same_data(one: CourseData, other: CourseData, kept: dict[str, str]) -> bool:
    """Whether two versions of a course hold the same data, in any order and numbering."""
    if any(getattr(one, fact) != getattr(other, fact) for fact in _COMPARED_FACTS):
        return False
    tables = [name for name in schema.TABLES if name != "claims"]
    if any(getattr(one, name).height != getattr(other, name).height for name in tables):
        return False
    if kept.keys() >= {name for name in schema.TABLE_OF.values() if getattr(one, name).height}:
        tables = [name for name in tables if name not in kept]
    return _digests(one, tables) == _digests(other, tables)


def _digests(data: CourseData, tables: list[str]) -> list[int]:
    identities = {
        "person": data.people["pseudonym"].hash(),
        "activity": data.activities.select("lms_id", "name", "kind", "position").hash_rows(),
        "item": data.items.select("lms_id", "name", "kind").hash_rows(),
    }
    return [_digest(getattr(data, name), identities) for name in tables]


def _digest(table: pl.DataFrame, identities: dict[str, pl.Series]) -> int:
    named = (own.gather(table[key]).alias(key) for key, own in identities.items() if key in table)
    table = table.drop(_PROVENANCE, strict=False).with_columns(named)
    if "tells" in table:
        table = table.with_columns(
            pl.col("tells").cast(pl.List(pl.String)).list.sort().list.join("")
        )
    return int(table.hash_rows().sum())
