"""Erasing a person, remarks, a course, a source or a connection, also from earlier states."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import polars as pl

from coursemine.course import schema
from coursemine.course.bare_numbers import LOCAL, running_codes
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.course.remarks import without_remarks
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.warehouse.erasure.forgotten import (
    Aliases,
    Forgotten,
    holders,
    keys_of,
    local,
    may_be,
    records,
    sure_of,
    without,
)
from coursemine.warehouse.erasure.traces import without_rare_values
from coursemine.warehouse.storage import connections, names
from coursemine.warehouse.storage.catalogue import Catalogue, StoredCourse
from coursemine.warehouse.storage.change import Change

KEPT_OUT = "forgotten courses"


def forget_student(
    change: Change, identity: str, source: str | None, course: names.CourseName | None = None
) -> list[StoredCourse]:
    """Erase one person from every course of their source. Return the courses that had them.

    `source` and `course` say where to look for the person. An email is looked for everywhere.
    """
    everything = change.catalogue.courses()
    searched = names.of_source(everything, source)
    searched = searched if course is None else [names.find(searched, course)]
    people: dict[str, Aliases] = defaultdict(set)
    for half in map(str.strip, identity.split("=")):
        for own, aliases in _identify(change, half, everything if "@" in half else searched):
            people[own] |= aliases
    return [one for own, person in people.items() for one in _erase(change, own, person)]


def _erase(change: Change, source: str, person: Aliases) -> list[StoredCourse]:
    pseudonyms, courses = Pseudonyms(source, change.key), change.catalogue.courses(source)
    aliases = change.store.stacked(courses, "aliases")
    codes = running_codes(aliases["key"], pseudonyms)
    codes.update(key.partition("@")[0] for key in keys_of(person) if "@" in key)
    found = _all_records(person, local(aliases, [pseudonyms], codes))
    if any(sum(not sure_of(own & person) for own in rows.values()) > 1 for rows in found.values()):
        problem = _(
            "This student has a namesake, and the files do not say which records are whose. Nobody "
            "was forgotten. Give the id in the log and the email address, as in 60=ida@example.edu."
        )
        raise SettingError(problem)
    forgotten = Forgotten(change.catalogue, pseudonyms)
    forgotten.add(person)
    past = [local(rows, [pseudonyms], codes) for rows in _past_aliases(change, courses)]
    once = {course_id for rows in past for course_id in holders(rows, keys_of(person))}
    touched = [
        _erase_from(change, one, forgotten, list(found.get(one.id, ())))
        for one in courses
        if found.get(one.id) or one.id in once
    ]
    forgotten.save(change.catalogue)
    return list(filter(None, touched))


def _erase_from(
    change: Change, course: StoredCourse, forgotten: Forgotten, rows: list[int]
) -> StoredCourse | None:
    """Erase a person from all states of a course. `rows` are theirs in what analyses see."""
    outline = change.store.outline(course)
    others = without(outline, "person", rows)
    gone = set(outline.aliases["key"]) - set(others.aliases["key"])

    def erased(data: CourseData) -> CourseData:
        return without_rare_values(data, forgotten.screened(data, course.id, others))

    if rows:
        before = change.store.state(course)
        data = erased(before.data)
        course = change.put(replace(course, settings=course.settings.without(gone)), data, before)
    was_in = change.rewrite_past(course.id, lambda _old, data: erased(data))
    for step in change.catalogue.undoable(course.id):
        old = step.before and replace(step.before, settings=step.before.settings.without(gone))
        change.catalogue.save_step(replace(step, before=old, settings=step.settings.without(gone)))
    return course if rows or was_in else None


def _past_aliases(change: Change, courses: Sequence[StoredCourse]) -> list[pl.DataFrame]:
    """The aliases in earlier states, in frames that each have at most one state of a course."""
    now = {course.id: course.tables.get("aliases") for course in courses}
    states: dict[int, dict[str | None, StoredCourse]] = defaultdict(dict)
    for old in (step.before for step in change.catalogue.undoable()):
        if old and old.id in now and old.tables.get("aliases") != now[old.id]:
            states[old.id][old.tables.get("aliases")] = old
    rounds = zip_longest(*(own.values() for own in states.values()))
    return [change.store.sound_aliases(filter(None, some)) for some in rounds]


def _all_records(person: Aliases, aliases: pl.DataFrame) -> dict[int, dict[int, Aliases]]:
    """`records` in each course. One course may reveal the alias by which another knows them."""
    while True:
        known = len(person)
        having = holders(aliases, keys_of(person)).items()
        found = {course_id: records(person, suspects, set()) for course_id, suspects in having}
        if len(person) == known:
            return found


def _identify(
    change: Change, identity: str, courses: Sequence[StoredCourse]
) -> list[tuple[str, Aliases]]:
    """The source and the aliases of the person whom the user means. An email may be in several."""
    people, having = _fitting(change, identity, courses, change.store.stacked(courses, "aliases"))
    if not people or "@" in identity:
        for aliases in _past_aliases(change, courses):
            earlier, _having = _fitting(change, identity, courses, aliases)
            people += [one for one in earlier if one[0] not in dict(people)]
    if not people:
        problem = _(
            "No stored course knows this student. Try their user id, email, ID number, login or "
            "full name: a log has ids and names, and a gradebook has names and emails."
        )
        raise SettingError(problem)
    if len(people) > (len(dict(people)) if "@" in identity else 1):
        problem = _(
            "This fits {count} people, so nobody was forgotten. They are in {courses}. Say which "
            "course you mean, give an email, or say what it is, as in id:42 or number:42.\n"
            "Add {setting.course} for one course, or {setting.source} for one site.",
            count=len(people),
            courses=names.listed(having or courses),
        )
        raise SettingError(problem)
    return people


def _fitting(
    change: Change, identity: str, courses: Sequence[StoredCourse], aliases: pl.DataFrame
) -> tuple[list[tuple[str, Aliases]], list[StoredCourse]]:
    """Everyone whom an identity fits, each with their source, and the courses that have them."""
    kind, colon, value = identity.partition(":")
    kinds: Sequence[str] = (kind, "label")
    if not (colon and kind in schema.ALIAS_KINDS):
        kinds, value = schema.ALIAS_KINDS, identity
    sites = {source: Pseudonyms(source, change.key) for source in {c.source for c in courses}}
    pseudonym = value.removesuffix(LOCAL).rpartition("-")[2]  # SQL puts the course's id in front
    keys = [pseudonym, *(site.of(value) for site in sites.values())]
    meant = aliases.filter(pl.col("kind").is_in(kinds), pl.col("key").is_in(keys))
    rows = aliases.join(meant, on=["course_id", "person"], how="semi", maintain_order="left")
    ids = set(rows["course_id"])
    having = {course.id: course for course in courses if course.id in ids}
    own_sites = {sites[course.source] for course in having.values()}
    codes = (code for site in own_sites for code in running_codes(aliases["key"], site, value))
    rows = local(rows, own_sites, codes)
    people: list[tuple[str, Aliases]] = []
    for course_id, found in holders(rows, set(rows["key"])).items():
        source = having[course_id].source
        for own in found.values():
            same = (person for of, person in people if of == source and may_be(own, person))
            if (person := next(same, None)) is not None:
                person |= own
            else:
                people.append((source, set(own)))
    return people, list(having.values())


def remarks(change: Change) -> list[StoredCourse]:
    """Erase the remarks that format 1 stored. Returns the courses that had any."""
    touched = []
    for course in change.catalogue.courses():
        cleaned = partial(without_remarks, pseudonyms=Pseudonyms(course.source, change.key))
        if course.hides_remarks:
            before = change.store.state(course)
            touched.append(change.put(course, cleaned(before.data), before))
        if any(s.before and s.before.hides_remarks for s in change.catalogue.undoable(course.id)):
            change.rewrite_past(course.id, lambda _old, data: cleaned(data))  # noqa: B023
    return touched


def course(change: Change, name: names.CourseName, in_source: str | None) -> list[StoredCourse]:
    """Erase a course. No sync brings it back, but importing one of its files does."""
    found = names.find(names.of_source(change.catalogue.courses(), in_source), name)
    change.catalogue.remove(found.id)
    others = change.catalogue.courses(found.source)
    # Another run under the same id is still wanted.
    if found.lms_id and (found.synced or all(one.lms_id != found.lms_id for one in others)):
        code = next(iter(found.codes), True)
        change.catalogue.set(KEPT_OUT, f"{found.source}:{found.lms_id}", code)
    return [found]


@dataclass(frozen=True)
class KeptOut:
    """An erased course that syncs pass over."""

    source: str
    lms_id: str
    # Its short name on the platform, if that was known.
    code: str | None


def kept_out(catalogue: Catalogue) -> list[KeptOut]:
    found = ((*key.split(":", 1), code) for key, code in catalogue.all(KEPT_OUT).items())
    return [KeptOut(source, own, None if code is True else code) for source, own, code in found]


def let_in(catalogue: Catalogue, source: str, lms_id: str | None) -> None:
    """Have the next sync read a course from its start."""
    catalogue.set(KEPT_OUT, f"{source}:{lms_id}", None)
    for name, progress in catalogue.all("sync progress").items():
        if catalogue.get("sync status", name, {}).get("source", source) == source:
            progress["courses"].pop(lms_id, None)
            catalogue.set("sync progress", name, progress)


def source(change: Change, name: str) -> list[StoredCourse]:
    """Erase a source's courses and connections. Forgotten students stay forgotten."""
    linked = [c.name for c in connections.load(change.store.home).values() if c.source == name]
    if not linked:
        names.of_source(change.catalogue.courses(), name)  # refuses a name that is not known
    courses = change.catalogue.courses(name)
    for stored in courses:
        change.catalogue.remove(stored.id)
    disconnect(change, linked)
    return courses


def disconnect(change: Change, connection_names: Sequence[str]) -> None:
    for name in connection_names:
        change.catalogue.set("sync status", name, None)
        change.catalogue.set("sync progress", name, None)
    known = connections.load(change.store.home)
    if gone := known.keys() & connection_names:
        for name in gone:
            known[name].forget_password()
        kept = {name: one for name, one in known.items() if name not in connection_names}
        connections.save(change.store.home, kept)
