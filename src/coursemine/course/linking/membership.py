"""Which parts are one course, and which are from another site."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from coursemine.course.linking.profiles import fits
from coursemine.course.model import CourseData
from coursemine.course.names import comparable
from coursemine.course.schema import IS_ACTIVE_STUDENT
from coursemine.errors import InputError
from coursemine.language import _

# People do change their names, but not this many of a class.
_FEW_IDS, _MOST_IDS_RENAMED = 2, 0.25


class Known:
    """What the parts of one course know, as far as it helps to recognise another part."""

    def __init__(self, *parts: CourseData) -> None:
        self.parts: list[CourseData] = []
        self.keys: dict[str, set[str]] = defaultdict(set)
        self.ids: set[str] = set()
        self.names: set[str] = set()
        self.activity_ids: set[str] = set()
        self.titles: set[str] = set()
        self.source = parts[0].source
        for part in parts:
            self.add(part)

    def add(self, part: CourseData) -> None:
        self.parts.append(part)
        for kind, key in part.aliases.select("kind", "key").iter_rows():
            self.keys[kind].add(key)
        self.ids |= {part.lms_id} if part.lms_id else set()
        self.names |= {comparable(part.name)} if part.name else set()
        self.activity_ids.update(filter(None, part.activities["lms_id"]))
        self.titles |= _titles(part)

    def knows(self, part: CourseData) -> set[int]:
        """The part's people who are found in this course."""
        aliases = part.aliases.select("person", "kind", "key").rows()
        labels = {key for _person, kind, key in aliases if kind == "label"}
        shared, best = max(
            ((fits(labels, ks, k), k) for k, ks in self.keys.items()), default=(0, "")
        )
        known = dict(self.keys, label=self.keys[best] if shared else set())
        theirs = self.keys.get("label", set())
        loose = theirs if fits(theirs, {key for *_rest, key in aliases}) else set()
        return {p for p, kind, key in aliases if key in known.get(kind, ()) or key in loose}

    def fit(self, part: CourseData) -> tuple[int, ...]:
        """How well a part without a course's name fits, as a rank."""
        folders = {PurePath(file).parent for other in self.parts for file in other.own_files}
        return (
            len(self.knows(part)),
            len(self.activity_ids.intersection(part.activities["lms_id"])),
            len(self.titles & _titles(part)),
            -self.missing_from(part)[0] if part.has_roster else 0,
            any(PurePath(file).parent in folders for file in part.own_files),
        )

    def missing_from(self, part: CourseData) -> tuple[int, int]:
        """How many of the course's students the part lacks, and how many there are."""
        fullest = max(self.parts, key=lambda other: (other.has_roster, len(students_of(other))))
        students = students_of(fullest)
        return len(students - Known(part).knows(fullest)), len(students)


def by_course(parts: Sequence[CourseData]) -> list[list[CourseData]]:
    """Sort parts into courses. One that names no course needs no proof if there is just one."""
    courses: list[Known] = []
    for part in sorted(filter(is_named, parts), key=lambda part: not part.lms_id):
        _place(part, _by_name(part, courses), courses)
    nameless = [part for part in parts if not is_named(part)]
    nameless.sort(key=lambda part: (part.events.height, part.people.height), reverse=True)
    while nameless:
        # A table of emails is recognised only after a gradebook has tied emails to the log's names.
        waiting = []
        for part in nameless:
            if found := _by_content(part, courses):
                found.add(part)
            else:
                waiting.append(part)
        if len(waiting) == len(nameless):
            part = waiting.pop(0)
            own = [course for course in courses if course.source == part.source]
            _place(part, _only(own, part), courses)
        nameless = waiting
    return [course.parts for course in courses]


def _place(part: CourseData, course: Known | None, courses: list[Known]) -> None:
    if course:
        course.add(part)
    else:
        courses.append(Known(part))


def is_named(part: CourseData) -> bool:
    return bool(part.lms_id or part.name)


def _by_name(part: CourseData, courses: list[Known]) -> Known | None:
    own = [course for course in courses if course.source == part.source]
    if same := [course for course in own if part.lms_id in course.ids]:
        return same[0]
    name = comparable(part.name)
    named = [course for course in own if name in course.names]
    if found := _only([course for course in named if not (part.lms_id and course.ids)], part):
        return found
    # One has only an id and the other only a name, so neither speaks for or against.
    mute = [c for c in own if not (part.lms_id and c.ids) and not (part.name and c.names)]
    return _by_content(part, [c for c in mute if 2 * len(c.knows(part)) > part.people.height])


def _by_content(part: CourseData, courses: list[Known]) -> Known | None:
    ranks = {course: course.fit(part) for course in courses if course.source == part.source}
    best = max(ranks.values(), default=(0, 0))
    return _only([c for c, rank in ranks.items() if rank == best and any(best[:2])], part)


def _only(courses: list[Known], part: CourseData) -> Known | None:
    if len(courses) > 1:
        problem = _(
            "It is not clear which of {count} courses this belongs to.\n"
            "Import it by itself with {setting.course}, or give the files of one course only.",
            count=len(courses),
        )
        raise InputError(problem, file=_file(part))
    return courses[0] if courses else None


def students_of(part: CourseData) -> set[int]:
    return set(part.people.filter(IS_ACTIVE_STUDENT)["person"])


def is_log(data: CourseData) -> bool:
    return bool(data.activities["tells"].list.contains("viewed").any())


def as_one_course(parts: Sequence[CourseData]) -> list[CourseData]:
    """The parts with one id or name, so that `combine` joins them."""
    lms_id = next((part.lms_id for part in parts if part.lms_id), None)
    if lms_id:
        return [replace(part, lms_id=lms_id) for part in parts]
    return [replace(part, name=name_of(parts)) for part in parts]


def name_of(parts: Sequence[CourseData]) -> str | None:
    return next((part.name for part in parts if part.name), None)


def _titles(part: CourseData) -> set[str]:
    return {comparable(name) for table in (part.activities, part.items) for name in table["name"]}


def _file(part: CourseData) -> str | None:
    return part.files[0].file if part.files else None


def check_one_site(parts: Sequence[CourseData]) -> None:
    """Refuse a part whose ids come with other names than the parts before it have for them."""
    known: dict[tuple[str, str], set[str]] = defaultdict(set)
    for part in parts:
        ids, names = (part.aliases.filter(kind=kind) for kind in ("id", "name"))
        pairs = ids.join(names, on="person").group_by("key").agg("key_right")
        own = {(part.source, key): set(held) for key, held in pairs.iter_rows()}
        shared = [key for key in own if key in known]
        renamed = sum(own[key].isdisjoint(known[key]) for key in shared)
        if renamed > max(_FEW_IDS, _MOST_IDS_RENAMED * len(shared)):
            problem = _(
                "This seems to be from another site: {renamed} of the {shared} user ids that "
                "are already known come with other names.\n"
                "Import it with a {setting.source} of its own.",
                renamed=renamed,
                shared=len(shared),
            )
            raise InputError(problem, file=part.files[0].file if part.files else None)
        for key, held in own.items():
            known[key] |= held
