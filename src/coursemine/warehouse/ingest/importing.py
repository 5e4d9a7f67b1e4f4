"""Adding what files hold: plan, check, then store.

A file may be filtered or old, so an import never removes anything.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from coursemine.course import schema
from coursemine.course.build import conform
from coursemine.course.changes import Changes
from coursemine.course.combine import combine
from coursemine.course.linking.contradictions import Side, contradictions
from coursemine.course.linking.membership import as_one_course, name_of
from coursemine.course.linking.stack import Stack, is_combined, utc
from coursemine.course.model import CourseData, Snapshot
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.course.remarks import FEWEST_STORED, without_remarks
from coursemine.course.settings import Settings
from coursemine.errors import ContradictionError
from coursemine.language import _
from coursemine.warehouse.erasure.erasing import KEPT_OUT
from coursemine.warehouse.erasure.forgotten import Forgotten
from coursemine.warehouse.erasure.retention import Retention
from coursemine.warehouse.ingest import placing
from coursemine.warehouse.ingest.file_names import FileNames, titles_of
from coursemine.warehouse.ingest.placing import Candidates, Placement
from coursemine.warehouse.ingest.sites import KnownPeople
from coursemine.warehouse.storage.catalogue import StoredCourse, to_json
from coursemine.warehouse.storage.change import Change, State
from coursemine.warehouse.storage.parquet import digest_of

log = logging.getLogger("coursemine")
_FILES_REMEMBERED = 100


@dataclass(frozen=True)
class Imported:
    course: StoredCourse
    changed: bool
    notes: tuple[str, ...] = ()
    changes: Changes = field(default_factory=Changes)


@dataclass(frozen=True)
class Wishes:
    """What the user says beside the files."""

    course_name: str | None = None
    replace: bool = False
    # Store the files whatever speaks against it.
    yes: bool = False
    # Gives the course's new settings, from the old ones and all that it is given.
    settings: Callable[[Settings, CourseData], Settings] = lambda settings, _data: settings


def objections(
    parts: Sequence[CourseData],
    stored: State | None,
    pseudonyms: Pseudonyms,
    shown: Callable[[str], str] = str,
) -> list[str]:
    """What speaks against storing the parts together, in that course or as a new one."""
    own = (
        Side(stored.data, _("“{name}”", name=stored.course.name), stored.course.codes)
        if stored
        else None
    )
    return contradictions([Side.of(part, shown) for part in parts], own, pseudonyms)


def joined(parts: Sequence[CourseData], stored: State | None, zone: str | None) -> CourseData:
    """What a course is given with these parts. `zone` is that of its settings."""
    kept = [_as_earlier(stored, parts)] if stored else []
    if stored and not stored.course.synced:
        parts = _as_later(parts, stored.data)
    everything = as_one_course([*kept, *parts])
    if any(part.timezone for part in everything):
        everything = [replace(part, timezone=part.timezone or zone) for part in everything]
    (data,) = combine(everything)
    return data


def _as_later(parts: Sequence[CourseData], stored: CourseData) -> Sequence[CourseData]:
    """A file without a date is as new as the stored course, so that its corrections count."""
    dates = [utc(part.as_of) for part in parts if part.as_of]
    if not stored.as_of or any(date >= utc(stored.as_of) for date in dates):
        return parts
    return [replace(part, as_of=part.as_of or stored.as_of) for part in parts]


def _as_earlier(stored: State, parts: Sequence[CourseData]) -> CourseData:
    """The stored course as a part. A single file must give way where no date decides."""
    data = stored.data
    if stored.course.synced:
        return Snapshot.of(data)
    if not parts or is_combined(data) or all(part.as_of for part in (data, *parts)):
        return data
    stack = Stack([data])
    tables: dict[str, Any] = {name: conform(name, stack[name]) for name in schema.TABLES}
    return replace(data, **tables)


class Import:
    """The parts that some files hold, ready to be added within one change."""

    def __init__(
        self,
        change: Change,
        pseudonyms: Pseudonyms,
        parts: Sequence[CourseData],
        wishes: Wishes,
        join: Callable[[Sequence[CourseData], State | None, str | None], CourseData] = joined,
    ) -> None:
        self._join = join
        self._change, self._pseudonyms, self._wishes = change, pseudonyms, wishes
        self._names = FileNames(parts, pseudonyms, wishes.course_name)
        self._parts = [self._names.hidden(part) for part in parts]
        self._forgotten = Forgotten(change.catalogue, pseudonyms)

    def add(self) -> list[Imported]:
        """Add the parts to the named course, or else to those that their content points to."""
        with self._names.shown_in_errors():
            courses = self._change.catalogue.courses(self._pseudonyms.source)
            stored = Candidates(self._change.store, courses, self._pseudonyms, self._names.shown)
            if self._wishes.course_name:
                placements = [placing.by_name(self._parts, stored, self._wishes.course_name)]
            else:
                placements = placing.by_content(self._parts, stored)
            replaced = [one.course.id for one in placements if self._wishes.replace and one.course]
            staying = stored.aliases.filter(~pl.col("course_id").is_in(replaced))
            KnownPeople(staying).require_same_site(self._parts)
            return [imported for one in placements if (imported := self._store(one))]

    def add_to(self, course: StoredCourse | None, name: str | None = None) -> Imported | None:
        """Add the parts to this course, or to a new one. No other course is read.

        Gives nothing if the course is older than the retention period.
        """
        title = name_of(self._parts)
        parts = [replace(part, name=title) for part in self._parts]
        with self._names.shown_in_errors():
            return self._store(Placement(course, parts, name))

    def _store(self, placement: Placement) -> Imported | None:
        catalogue = self._change.catalogue
        own_name = name_of(placement.parts)
        old = placement.course or catalogue.add(
            own_name or placement.new_name, self._pseudonyms.source
        )
        before = self._before(old)
        kept = None if self._wishes.replace else before
        digests = {part: _digest(part) for part in placement.parts}
        parts = [part for part in placement.parts if not (kept and digests[part] in old.held)]
        self._check(parts, kept)
        course = self._entry(old, placement, list(filter(None, digests.values())))
        data = self._given(course, parts, kept)
        course = replace(course, settings=self._wishes.settings(course.settings, data))
        retention = Retention.of(catalogue)
        if (retained := retention.applied(course, data)) is None:
            log.warning(_("“{course}” is older than the retention period.", course=course.name))
            catalogue.remove(course.id)
            return None
        catalogue.set(KEPT_OUT, f"{data.source}:{data.lms_id}", None)
        stored = self._change.put(course, retained, before)
        changes = Changes()
        if (stored.revision, stored.facts) != (old.revision, old.facts):
            changes = Changes.between(before.data if before else None, retained)
            self._change.record("import", titles_of(placement.parts), old, stored, changes)
        if retained is not data or self._wishes.replace:  # which also drops damaged states
            self._change.rewrite_past(course.id, partial(retention.applied, now=retained))
        notes = self._names.notes_of(self._change.store.data(stored, only=()))
        return Imported(stored, stored.revision != old.revision, notes, changes)

    def _check(self, parts: list[CourseData], stored: State | None) -> None:
        if self._wishes.yes or not (
            found := objections(parts, stored, self._pseudonyms, self._names.shown)
        ):
            return
        if objections(parts, None, self._pseudonyms, self._names.shown):
            problem = _(
                "Nothing was stored, because these files seem to be of different courses. "
                "{reasons}\n"
                "Import each course by itself, or store them as one anyway with {setting.yes}.",
                reasons=" ".join(found),
            )
        else:
            problem = _(
                "Nothing was stored, because this looks like another course, or another run. "
                "{reasons}\n"
                "Make it a new course with {setting.course:NEW NAME}, or store it anyway with "
                "{setting.yes}.",
                reasons=" ".join(found),
            )
        raise ContradictionError(problem)

    def _given(
        self, course: StoredCourse, parts: list[CourseData], stored: State | None
    ) -> CourseData:
        kept = stored.data if stored else None
        screened = self._forgotten.screened_together(parts, course.id, kept)
        self._forgotten.save(self._change.catalogue)
        if screened != parts:
            log.info(_("The rows of forgotten students were left out."))
        name = kept.name if kept else course.name
        named = [
            part if part.lms_id else replace(part, name=part.name or name) for part in screened
        ]
        data = self._join(named, stored, course.settings.timezone)
        return without_remarks(data, self._pseudonyms, FEWEST_STORED, kept)

    def _entry(
        self, course: StoredCourse, placement: Placement, digests: list[str]
    ) -> StoredCourse:
        if self._wishes.replace:
            course = replace(course, synced=False, codes=(), held=())
        settings = course.settings
        if placement.new_name:
            own_name = name_of(placement.parts)
            course = replace(course, short_name=course.short_name or own_name)
            settings = replace(settings, name=placement.new_name)
        for part in placement.parts:
            if isinstance(part, Snapshot):
                course = replace(course, short_name=part.short_name, created=part.created)
        codes = (code for p in placement.parts for code in Side.of(p, self._names.shown).codes)
        return replace(
            course,
            settings=settings,
            codes=tuple(sorted({*course.codes, *codes})),
            held=_remembered(course.held, digests),
        )

    def _before(self, course: StoredCourse) -> State | None:
        store = self._change.store
        if not course.revision:
            return None
        # This is how a damaged course is mended.
        return store.sound_state(course) if self._wishes.replace else store.state(course)


def _digest(part: CourseData) -> str | None:
    """What tells a dated file that comes again. One without a date counts as new each time."""
    if not part.as_of:
        return None
    tables = [getattr(part, name).hash_rows().sum() for name in schema.TABLES]
    content = to_json([tables, part.files, part.timezone, part.name])
    return f"{part.as_of.isoformat()} {digest_of(content.encode())}"


def _remembered(known: Sequence[str], new: list[str]) -> tuple[str, ...]:
    """An edited copy overrules a file of its date, so that file must be able to come again."""
    dates = {digest.split()[0] for digest in new if digest not in known}
    kept = [digest for digest in known if digest.split()[0] not in dates]
    return tuple(dict.fromkeys([*kept, *new]))[-_FILES_REMEMBERED:]
