"""The stored course that an upload seems to be from, though it may be in another source."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from coursemine.course.linking.contradictions import Side, is_copy
from coursemine.course.linking.membership import name_of
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.warehouse.ingest.placing import Candidates
from coursemine.warehouse.ingest.sites import OWN_UPLOADS, copies
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.store import Store

_CONTENDERS = 5


@dataclass(frozen=True)
class Likeness:
    """An upload's parts beside the stored courses. Only now are the names at hand that can tell."""

    store: Store
    parts: list[CourseData]
    pseudonyms: Remembering

    def among(self, known: list[StoredCourse]) -> StoredCourse | None:
        """The one of the uploader's courses that the files seem to be from."""
        for source, stored, parts in self._by_source(known):
            continued = (stored.courses[n] for part in parts for n in stored.continued_by(part))
            found = (
                self._named(stored, parts) or self._copied(stored, parts) or next(continued, None)
            )
            if found and (source == self.pseudonyms.source or found.id in _knowing(stored, parts)):
                return found
        return None

    def original(self) -> StoredCourse | None:
        """Somebody else's course of which the files are a copy, though nothing names it.

        The uploader must not learn of that course.
        """
        source = self.pseudonyms.source
        is_named = any(part.lms_id or Side.of(part).codes for part in self.parts)
        if is_named or not source.startswith(OWN_UPLOADS):
            return None
        searched = self._by_source([c for c in self.store.courses() if c.source != source])
        copied = (self._copied(stored, parts) for _source, stored, parts in searched)
        return next(filter(None, copied), None)

    def _by_source(
        self, courses: list[StoredCourse]
    ) -> Iterator[tuple[str, Candidates, list[CourseData]]]:
        """Each source's courses, with the parts as that source hashes them."""
        for source in dict.fromkeys([self.pseudonyms.source, *(c.source for c in courses)]):
            own = Pseudonyms(source, self.pseudonyms.key)
            stored = Candidates(self.store, [c for c in courses if c.source == source], own)
            yield source, stored, [_rehashed(part, self.pseudonyms, own) for part in self.parts]

    def _named(self, stored: Candidates, parts: list[CourseData]) -> StoredCourse | None:
        courses, title = list(stored.courses.values()), name_of(parts)
        lms_id = next((part.lms_id for part in parts if part.lms_id), None)
        run = stored.run_for(lms_id, parts)
        # Two sites may give one id to different courses.
        if run and (
            run.source == self.pseudonyms.source or copies([run], [(lms_id or "", title or "")])
        ):
            return run
        named = [c for c in courses if title in (c.name, c.own_name) and not (lms_id and c.lms_id)]
        return named[-1] if named else None

    def _copied(self, stored: Candidates, parts: list[CourseData]) -> StoredCourse | None:
        has_id = any(part.lms_id for part in parts)
        for course in (stored.courses[n] for n in _knowing(stored, parts)[:_CONTENDERS]):
            side = Side(self.store.outline(course, "marks"), course.name, course.codes)
            if not (has_id and course.lms_id) and any(is_copy(Side.of(p), side) for p in parts):
                return course
        return None


def _knowing(stored: Candidates, parts: list[CourseData]) -> list[int]:
    """The ids of the courses that know any of the people, those that know the most first."""
    return list(stored.shares(max(parts, key=lambda part: part.aliases.height)))


def _rehashed(part: CourseData, own: Remembering, other: Pseudonyms) -> CourseData:
    if own.source == other.source:
        return part
    keys = other.of_each([own.plain.get(key, key) for key in part.aliases["key"]])
    aliases = part.aliases.with_columns(key=pl.Series(keys, dtype=pl.String))
    return replace(part, source=other.source, aliases=aliases)
