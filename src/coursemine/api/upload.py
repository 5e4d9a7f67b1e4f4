"""An upload: looking at its files, and storing them once the teacher has confirmed."""

import logging
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from coursemine import sources
from coursemine.api.importing import source_for
from coursemine.api.settings import Said
from coursemine.api.understood import Understood, understood
from coursemine.course.changes import Changes
from coursemine.course.combine import fingerprint
from coursemine.course.linking.contradictions import Side
from coursemine.course.linking.membership import by_course, name_of
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Remembering
from coursemine.course.settings import Settings
from coursemine.errors import InputError, SettingError
from coursemine.language import _
from coursemine.warehouse.erasure import retention
from coursemine.warehouse.erasure.forgotten import Forgotten
from coursemine.warehouse.ingest.file_names import FileNames
from coursemine.warehouse.ingest.importing import Import, Wishes, joined, objections
from coursemine.warehouse.ingest.likeness import Likeness
from coursemine.warehouse.ingest.sites import KnownPeople
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.change import State
from coursemine.warehouse.storage.home import Home
from coursemine.warehouse.storage.store import Store

log = logging.getLogger("coursemine")
Groups = list[list[CourseData]]


@dataclass(frozen=True, kw_only=True)
class Upload:
    home: Path
    files: Sequence[Path]
    source: str
    finds_source: bool = False  # `look` takes the one that has the files' site, as an import does
    into: int | None = None  # a stored course of `source`; without it a new one is made
    own: Sequence[int] = ()  # the stored courses that the uploader may know of
    apart: bool = False  # `look` shows the files as a new course, though it names one to join
    pick: int = 0  # which of the files' courses
    name: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    said: Said = field(default_factory=Said)
    yes: bool = False  # store the files whatever speaks against it
    # A private file in which `look` leaves what it read, so `store` need not read again.
    scratch: Path | None = None

    def look(self) -> Understood:
        """What `store` would make of the files, with the names that they hold. Stores nothing."""
        pseudonyms, groups = self._read()
        parts = self._chosen(groups)
        alike = Likeness(self._store, parts, pseudonyms).among
        target = self._store.course(self.into) if self.into else alike(self._known())
        found = target.source if target else self.source
        if self.finds_source and not target:
            found = source_for(self._store, list(chain(*groups)), pseudonyms)
        if found != self.source:
            return replace(self, source=found, finds_source=False).look()
        if self.scratch:
            _keep(self.scratch, self._what_to_read, (pseudonyms.plain, groups))
        stored = self._store.state(target) if target else None
        within = objections(parts, None, pseudonyms)
        everything = objections(parts, stored, pseudonyms) if stored else within
        against = [text for text in everything if text not in within]
        joining = None if self.apart or against else stored
        data = self._combined(parts, joining, pseudonyms)
        settings = joining.course.settings if joining else Settings()
        settings = Said(same_person=self.said.same_person).applied(settings, data, pseudonyms)
        codes = (code for part in parts for code in Side.of(part).codes)
        name = name_of(parts) or min(codes, default=None)
        is_taken = not joining and name in {course.name for course in self._known()}
        if is_taken and (period := Side(data, "").period):
            name = f"{name} ({period[0]:%Y-%m})"
        return understood(
            replace(settings.applied(data, pseudonyms), name=name),
            parts,
            pseudonyms,
            offered=[name_of(group) or "?" for group in groups],
            target=target,
            changes=str(Changes.between(joining.data if joining else None, data)),
            against_target=against,
            against_each_other=within,
        )

    def store(self, last_call: Callable[[], None] = lambda: None) -> StoredCourse:
        """Store the upload. `last_call` is called when all is written, just before it counts."""
        pseudonyms, groups = self._left() or self._read()
        parts = self._chosen(groups)
        wishes = Wishes(
            self.name, yes=self.yes, settings=partial(self.said.applied, pseudonyms=pseudonyms)
        )
        log.info(_("Storing the course without its names…"))
        original = None if self.into else Likeness(self._store, parts, pseudonyms).original()
        with self._store.change() as change:
            target = self._store.course(self.into) if self.into else None
            adding = Import(change, pseudonyms, _placed(parts, target), wishes, self._joined)
            imported = adding.add_to(target, None if target else self.name)
            if imported and original:
                change.catalogue.save(replace(imported.course, copy_of=original.id))
            retention.enforce_daily(change)
            last_call()
        if not imported:
            raise InputError(_("This course is older than the period for which data is kept."))
        return imported.course

    @property
    def file_name(self) -> str:
        """A name to suggest for the course of a single table."""
        return self.files[0].stem if len(self.files) == 1 else ""

    @property
    def _store(self) -> Store:
        return Store(Home.at(self.home))

    def _known(self) -> list[StoredCourse]:
        known = {*self.own, self.into}
        return [course for course in self._store.courses() if course.id in known]

    def _read(self) -> tuple[Remembering, Groups]:
        log.info(_("Reading the files…"))
        pseudonyms = Remembering(self.source, self._store.pseudonyms(self.source).key)
        parts = sources.read(self.files, sources.ReadOptions(pseudonyms=pseudonyms, **self.reading))
        log.info(_("Working out who is who…"))
        if len({part.lms_id or part.name for part in parts} - {None}) < 2:
            return pseudonyms, [parts]
        return pseudonyms, sorted(map(list, by_course(parts)), key=lambda own: name_of(own) or "")

    @property
    def _what_to_read(self) -> object:
        return self.source, self.files, self.reading

    def _left(self) -> tuple[Remembering, Groups] | None:
        """What is in the scratch file, unless the teacher has since changed what or how to read."""
        if not (self.scratch and (left := _kept(self.scratch, self._what_to_read))):
            return None
        plain, groups = left
        return Remembering(self.source, self._store.pseudonyms(self.source).key, plain), groups

    def _chosen(self, groups: Groups) -> list[CourseData]:
        parts = groups[min(self.pick, len(groups) - 1)]
        neighbours = [course for course in self._known() if course.source == self.source]
        KnownPeople(self._store.sound_aliases(neighbours)).require_same_site(parts)
        if not self.into:
            return parts
        target = self._store.course(self.into)
        if target.source != self.source:
            raise SettingError(_("The course belongs to another source."))
        if target.lms_id and any(part.lms_id not in (None, target.lms_id) for part in parts):
            problem = _(
                "These files are from another course than “{course}”. Add them as a new course.",
                course=target.name,
            )
            raise InputError(problem)
        return parts

    def _combined(
        self, parts: list[CourseData], stored: State | None, pseudonyms: Remembering
    ) -> CourseData:
        course = stored.course if stored else None
        with self._store.catalogue() as view:
            forgotten = Forgotten(view, pseudonyms)
        names = FileNames(parts, pseudonyms, name_of(parts))
        named = [replace(names.hidden(part), name=name_of(parts) or "?") for part in parts]
        screened = forgotten.screened_together(
            _placed(named, course), course.id if course else 0, stored.data if stored else None
        )
        zone = course.settings.timezone if course else None
        with names.shown_in_errors():
            return names.revealed(self._joined(screened, stored, zone))

    def _joined(
        self, parts: Sequence[CourseData], stored: State | None, zone: str | None
    ) -> CourseData:
        """`joined`, which `store` need not repeat if all is as it was for `look`."""
        if not self.scratch:
            return joined(parts, stored, zone)
        given = self.files, self.reading, list(map(fingerprint, parts)), stored and stored.course
        path = self.scratch.with_name(".joined")
        data: CourseData | None = _kept(path, given)
        if not data:
            _keep(path, given, data := joined(parts, stored, zone))
        return data


def _keep(path: Path, given: object, made: object) -> None:
    with path.open("wb") as file:
        pickle.dump(given, file)
        pickle.dump(made, file, pickle.HIGHEST_PROTOCOL)


def _kept(path: Path, given: object) -> Any:
    """What `_keep` left there, if it was made of the same."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        if pickle.load(file) == given:
            return pickle.load(file)
    return None


def _placed(parts: list[CourseData], course: StoredCourse | None) -> list[CourseData]:
    """The parts as a stored course's. A sync finds a course by its id, so no file may set one."""
    if not course:
        return parts
    return [replace(part, lms_id=course.lms_id, name=course.own_name) for part in parts]
