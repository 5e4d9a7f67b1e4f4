"""Finding the source of a site's data, so that each site has exactly one source."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import polars as pl

from coursemine.course.bare_numbers import is_bare
from coursemine.course.linking.membership import check_one_site
from coursemine.course.linking.stack import utc
from coursemine.course.model import CourseData
from coursemine.course.names import comparable
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.store import Store

log = logging.getLogger("coursemine")

DEFAULT_SOURCE = "default"
# On a shared server each teacher's uploads have a source that is meant to stay apart.
OWN_UPLOADS = "uploads-"

# Any two Moodle sites may agree on their guest and their administrator.
_MORE_THAN_CHANCE = 3
_TERM = timedelta(days=120)
_PERSON = ["course_id", "person"]


class KnownPeople:
    """The user ids of a source with their names, from the `aliases` of its courses."""

    def __init__(self, aliases: pl.DataFrame) -> None:
        ids, names = (aliases.filter(kind=kind) for kind in ("id", "name"))
        self._pairs = ids.join(names, on=_PERSON).select(id="key", name="key_right")

    def require_same_site(self, parts: Sequence[CourseData]) -> None:
        ids = pl.concat(part.aliases.filter(kind="id")["key"] for part in parts)
        pairs = self._pairs.filter(pl.col("id").is_in(ids.implode())).unique().with_row_index()
        aliases = pairs.unpivot(index="index", variable_name="kind", value_name="key")
        known = replace(parts[0], aliases=aliases.rename({"index": "person"}), files=())
        check_one_site([known, *parts])


@dataclass(frozen=True)
class Site:
    """The people and courses of a site. It holds plain names, so it is never stored."""

    # As `Store.stacked` gives them, but each `key` is still plain text.
    aliases: pl.DataFrame
    # The platform's id of each course, with its name.
    courses: Collection[tuple[str, str]]


def source_of(store: Store, site: Site, key: bytes, usual: str) -> str:
    """The source that already holds courses or people of this site, or else the `usual` one."""
    everything = store.courses()

    def has_site(source: str) -> bool:
        courses = [course for course in everything if course.source == source]
        if copies(courses, site.courses):
            return True
        own = Pseudonyms(source, key)
        sides = store.sound_aliases(courses), _hashed(site.aliases, own)
        return _has_people(*(aliases.filter(~is_bare(own)) for aliases in sides))

    found = list(filter(has_site, sorted(shared_sources(everything))))
    if not found or usual in found:
        return usual
    if len(found) > 1:
        problem = _(
            "Several sources have these students: {sources}.\n"
            "Say with {setting.source} which site it is.",
            sources=", ".join(found),
        )
        raise SettingError(problem)
    joining = _(
        "This goes to the source “{source}”, which has its students already.\n"
        "For another site, give {setting.source}.",
        source=found[0],
    )
    log.info(joining)
    return found[0]


def shared_sources(courses: Sequence[StoredCourse]) -> set[str]:
    return {course.source for course in courses if not course.source.startswith(OWN_UPLOADS)}


def copies(
    stored: Sequence[StoredCourse], courses: Collection[tuple[str, str]]
) -> list[StoredCourse]:
    """The stored courses that have both the id and the name of one of these."""
    titles = {lms_id: comparable(name) for lms_id, name in courses}
    return [
        course
        for course in stored
        if (title := titles.get(course.lms_id or ""))
        and title in map(comparable, (course.name, course.short_name, course.own_name))
    ]


def counted_once(courses: Sequence[StoredCourse]) -> list[StoredCourse]:
    """The courses without teachers' own uploads of one that is among them already."""
    seen: dict[object, list[StoredCourse]] = defaultdict(list)
    ids = {course.id for course in courses}
    twice = {course.id for course in courses if course.copy_of in ids}
    for course in sorted(courses, key=lambda c: (c.source.startswith(OWN_UPLOADS), -c.events)):
        signs: list[object] = list(map(comparable, course.codes))
        signs += [(course.lms_id, comparable(course.own_name))] if course.lms_id else []
        others = (other for sign in signs for other in seen[sign])
        if course.source.startswith(OWN_UPLOADS) and any(_one_run(course, o) for o in others):
            twice.add(course.id)
        for sign in signs:
            seen[sign].append(course)
    return [course for course in courses if course.id not in twice]


def _one_run(one: StoredCourse, other: StoredCourse) -> bool:
    """Whether their periods overlap. A gradebook's is the day of its download."""
    spans = []
    for course in (one, other):
        made = course.facts.get("as_of")
        last = course.last_event or (made and utc(made))
        spans.append((course.first_event or (last and last - _TERM), last))
    (first, last), (start, end) = spans
    return bool(first and last and start and end and first <= end and start <= last)


def _hashed(aliases: pl.DataFrame, pseudonyms: Pseudonyms) -> pl.DataFrame:
    keys = pseudonyms.of_each(aliases["key"].to_list())
    return aliases.with_columns(key=pl.Series(keys, dtype=pl.String))


def _has_people(stored: pl.DataFrame, new: pl.DataFrame) -> bool:
    """Whether a few people match by email or by name and id, or half of a side by name."""
    same_id = pl.col("id") == pl.col("id_new")
    same = _with_ids(stored).join(_with_ids(new), on="key", suffix="_new")
    # Another platform of the same university has the same people under other ids.
    same = same.filter(same_id.fill_null(True))
    emails, names = (
        same.filter((pl.col("kind") == kind) | (pl.col("kind_new") == kind))
        for kind in ("email", "name")
    )
    sure = max(emails["key"].n_unique(), names.filter(same_id)["key"].n_unique())
    named = pl.col("kind").is_in(["name", "label"])
    fewest = min(side.filter(named)["key"].n_unique() for side in (stored, new))
    by_name = names["key"].n_unique()
    return sure >= _MORE_THAN_CHANCE or by_name >= max(_MORE_THAN_CHANCE, fewest / 2)


def _with_ids(aliases: pl.DataFrame) -> pl.DataFrame:
    ids = aliases.filter(kind="id").select(*_PERSON, id="key")
    return aliases.join(ids, on=_PERSON, how="left").select("kind", "key", "id").unique()
