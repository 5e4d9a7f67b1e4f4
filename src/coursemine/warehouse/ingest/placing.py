"""Which stored course each part of an import belongs to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import polars as pl

from coursemine.course.bare_numbers import is_numbered
from coursemine.course.linking.contradictions import Side, contradictions
from coursemine.course.linking.membership import by_course, is_log, is_named
from coursemine.course.model import CourseData
from coursemine.course.names import comparable
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import InputError, SettingError
from coursemine.language import _
from coursemine.warehouse.storage import names
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.store import Store

# Marks that name no course go to one that has at least this share of their students.
_NEARLY_ALL = 0.9

# A course that knows fewer of a part's people than this share of the most is no contender.
_CONTENDER = 0.5

_FIRST_EVENTS = 100_000


@dataclass(frozen=True)
class Placement:
    course: StoredCourse | None
    parts: list[CourseData]
    # What the user wants it called, if it is not called that yet.
    new_name: str | None = None


class Candidates:
    """The stored courses of one source. Only those that may be the right one are opened."""

    def __init__(
        self,
        store: Store,
        courses: Sequence[StoredCourse],
        pseudonyms: Pseudonyms,
        shown: Callable[[str], str] = str,
    ) -> None:
        """`shown` gives the real name of a part's file."""
        self._store, self._pseudonyms, self._shown = store, pseudonyms, shown
        self.courses = {course.id: course for course in courses}
        self.aliases = store.sound_aliases(courses)
        self._outline = cache(lambda course_id: store.outline(self.courses[course_id].as_given))

    def shares(self, part: CourseData) -> dict[int, float]:
        """`_share` for each course that knows any of the part's people, the highest first."""
        if is_numbered(part, self._pseudonyms):
            return {}
        known = self.aliases.select("course_id", "key").join(part.aliases, on="key")
        counts = known.group_by("course_id").agg(pl.n_unique("person"))
        ranked = counts.sort("person", "course_id", descending=True)
        return {course_id: count / part.people.height for course_id, count in ranked.rows()}

    def related(self, parts: list[CourseData]) -> dict[CourseData, StoredCourse]:
        """The stored courses that the parts may belong to, by their outlines."""
        named = [part for part in parts if is_named(part)]
        ids = {part.lms_id for part in named if part.lms_id}
        titles = {comparable(part.name) for part in named}
        alike = [
            course
            for course in self.courses.values()
            if course.lms_id in ids or titles & set(map(comparable, (course.name, course.own_name)))
        ]
        runs = {c.lms_id: self.run_for(c.lms_id, named) for c in alike if c.lms_id}
        found = [c.id for c in alike if not c.lms_id or c is runs[c.lms_id]]
        near = [*named, *map(self._outline, found)]
        for part in (part for part in parts if not is_named(part)):
            found += self.continued_by(part)
            found += self._fitting(part, max((_share(part, other) for other in near), default=0))
        # Runs under one id would be taken for one course.
        best = {self.courses[n].lms_id or n: n for n in reversed(found)}.values()
        return {self._outline(course_id): self.courses[course_id] for course_id in best}

    def continued_by(self, part: CourseData) -> Iterator[int]:
        """The courses that hold an earlier or a later download of this log, whatever its ids."""
        first = part.events["time"].min()
        for course in self.courses.values():
            if first and course.first_event == first:
                own, stored = _acts(part), _acts(self._store.outline(course, "events"))
                shared = own.join(stored, on=own.columns, nulls_equal=True).height
                if shared > _NEARLY_ALL * min(own.height, stored.height):
                    yield course.id

    def run_for(self, lms_id: str | None, parts: list[CourseData]) -> StoredCourse | None:
        """Of the runs that a platform knows by one id, the one that the parts fit best."""
        runs = [course for course in self.courses.values() if lms_id and course.lms_id == lms_id]
        own = [part for part in parts if part.lms_id in (None, lms_id)]

        def fit(run: StoredCourse) -> tuple[int, float, int]:
            share = max(_share(part, self._outline(run.id)) for part in own)
            return -len(self.against(run, own)), share, run.id

        return max(runs, key=fit) if len(runs) > 1 else next(iter(runs), None)

    def against(self, course: StoredCourse, parts: list[CourseData]) -> list[str]:
        """What speaks against adding any of the parts to the course."""
        state = self._store.sound_state(course)
        stored = Side(state.data, course.name, course.codes) if state else None
        sides = (Side.of(part, self._shown) for part in parts)
        return [text for side in sides for text in contradictions([side], stored)]

    def _fitting(self, part: CourseData, to_beat: float) -> Iterator[int]:
        for course_id, share in self.shares(part).items():
            if share <= to_beat:
                return
            if _may_hold(self._outline(course_id), part):
                to_beat = max(to_beat, _CONTENDER * share)
                yield course_id


def by_content(parts: list[CourseData], stored: Candidates) -> list[Placement]:
    related = stored.related(parts)
    placements = []
    for group in by_course([*related, *parts]):
        outline = next((member for member in group if member in related), None)
        new = [member for member in group if member not in related]
        if new and not any(map(is_named, new)):
            _require_proof(new, outline)
        if new:
            placements.append(Placement(related[outline] if outline else None, new))
    return placements


def by_name(parts: list[CourseData], stored: Candidates, name: str) -> Placement:
    """The course of that name, else the same run of the one with the files' id, else a new one."""
    parts = _of_one_course(parts, name)
    lms_id = next((part.lms_id for part in parts if part.lms_id), None)
    courses = list(stored.courses.values())
    called = names.called(courses, name)
    same_id = next((course for course in called if lms_id and course.lms_id == lms_id), None)
    same_id = same_id or stored.run_for(lms_id, parts)
    if same_id and same_id not in called and stored.against(same_id, parts):
        same_id = None  # another run of it
    # Words of a name are not enough: the course must also have some of these people.
    worded = [c for c in names.holding(courses, name) if not lms_id or c.lms_id in (None, lms_id)]
    akin = {course_id for part in parts for course_id in stored.shares(part)} if worded else set()
    fitting = [course for course in worded if course.id in akin]
    if same_id and same_id in called + fitting:
        return Placement(same_id, parts)
    if not called and (same_id or not fitting):
        return Placement(same_id, parts, name)
    course = names.find(called or fitting, name)
    if same_id or (lms_id and course.lms_id):
        problem = _(
            "The platform knows these files as another course than “{course}”.\n"
            "Leave out {setting.course}, or give a name that is not in use.",
            course=course.name,
        )
        raise SettingError(problem)
    return Placement(course, parts)


def _of_one_course(parts: list[CourseData], name: str) -> list[CourseData]:
    """Of files that hold several courses, such as a site's log, take the one that is asked for."""
    named = by_course([part for part in parts if is_named(part)])
    if len(named) < 2:
        return parts
    titled = [next((part for part in group if part.name), group[0]) for group in named]
    chosen = titled[names.among(titled, name)]
    return next(group for group in by_course(parts) if chosen in group)


def _acts(data: CourseData) -> pl.DataFrame:
    """Who did what and when at the start of a log."""
    first = data.events.drop_nulls("time").sort("time").head(_FIRST_EVENTS)
    named = first.join(data.activities, on="activity", how="left").join(data.aliases, on="person")
    return named.select("key", "time", "name").unique()


def _may_hold(outline: CourseData, part: CourseData) -> bool:
    ids, own_ids = (set(data.activities["lms_id"]) - {None} for data in (part, outline))
    # Another course's log has many of the same students, but other activities.
    titles, own_titles = (set(map(comparable, data.activities["name"])) for data in (part, outline))
    other_activities = is_log(part) and is_log(outline) and titles.isdisjoint(own_titles)
    return bool(ids & own_ids) or not other_activities


def _require_proof(parts: list[CourseData], outline: CourseData | None) -> None:
    if outline is None and any(map(is_log, parts)):
        return
    if outline and any(part.has_roster or _share(part, outline) >= _NEARLY_ALL for part in parts):
        return
    if outline and any(is_log(part) and is_log(outline) for part in parts):
        return
    problem = _(
        "This names no course, and no stored course has its students.\n"
        "Say which course it is with {setting.course}."
    )
    raise InputError(problem, file=min((a.file for p in parts for a in p.files), default=None))


def _share(part: CourseData, outline: CourseData) -> float:
    """How many of the part's people the course knows."""
    known = part.aliases.join(outline.aliases, on="key", how="semi")
    return known["person"].n_unique() / max(part.people.height, 1)
