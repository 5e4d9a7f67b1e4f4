"""Keeping erased people out of later data.

For that a record of their aliases remains, hashed once more: it must not show the pseudonym, which
earlier exports hold. A bare number, or a running code such as `s3`, names a person only within one
course, so its key ends in that course's id here, as in `KEY@12`.
"""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from coursemine.course import schema
from coursemine.course.bare_numbers import bare_keys, running_codes
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.warehouse.erasure.traces import ready_to_lose
from coursemine.warehouse.storage.catalogue import Catalogue

TOPIC = "forgotten people"
# Pairs of an alias's kind and its key.
Aliases = set[tuple[str, str]]

_VAGUE = ("name", "label")


class Forgotten:
    """The people who must not be stored in one source.

    Those erased in other sources are among them if the pseudonyms remember what they stand for.
    """

    def __init__(self, catalogue: Catalogue, pseudonyms: Pseudonyms) -> None:
        records = catalogue.all(TOPIC)
        self._pseudonyms, self._lock = pseudonyms, threading.Lock()
        self._people = [set(map(tuple, record)) for record in records.pop(pseudonyms.source, [])]
        self._elsewhere = None
        if records and isinstance(pseudonyms, Remembering):
            self._elsewhere = _Elsewhere(records, pseudonyms)

    def add(self, person: Aliases) -> None:
        self._people.append({(kind, veil(key)) for kind, key in person})

    def save(self, catalogue: Catalogue) -> None:
        catalogue.set(TOPIC, self._pseudonyms.source, [sorted(p) for p in self._people] or None)

    def screened_together(
        self, parts: Sequence[CourseData], course_id: int, stored: CourseData | None = None
    ) -> list[CourseData]:
        """`screened` for parts of which one may reveal the alias by which another knows them."""
        while True:
            known = sum(map(len, self._people))
            screened = [self.screened(part, course_id, stored) for part in parts]
            if sum(map(len, self._people)) == known:
                return screened

    def screened(
        self, data: CourseData, course_id: int, stored: CourseData | None = None
    ) -> CourseData:
        """A course's data without every record that may be a forgotten person's.

        The people of `stored` are known to be others.
        """
        with self._lock:
            for person in self._elsewhere.among(data) if self._elsewhere else ():
                self.add(person)
        if not self._people:
            return data
        with self._lock:
            rows = self._aliases(stored, course_id).select("kind", "key").rows() if stored else []
            aliases, others = self._aliases(data, course_id), set(rows)
            suspects = holders(aliases, set().union(*map(keys_of, self._people)))[course_id]
            found = [row for person in self._people for row in records(person, suspects, others)]
        return without(ready_to_lose(data, found), "person", found)

    def _aliases(self, data: CourseData, course_id: int) -> pl.DataFrame:
        keys, erased = data.aliases["key"], set().union(*map(keys_of, self._people))
        # A code counts as it did when it was erased. Release 0.1 tied none to its course.
        codes = {key for key in running_codes(keys, self._pseudonyms) if veil(key) not in erased}
        codes.update(key for key in keys if f"{veil(key)}@{course_id}" in erased)
        aliases = local(data.aliases.with_columns(course_id=course_id), [self._pseudonyms], codes)
        return aliases.with_columns(key=pl.Series(map(veil, aliases["key"]), dtype=pl.String))


class _Elsewhere:
    """The people erased in other sources, known by their email, or by their name with an id.

    Each source hashes in its own way, so a newcomer's plain aliases are hashed in each.
    """

    def __init__(self, records: dict[str, list[list[list[str]]]], own: Remembering) -> None:
        self._sources, self._plain = [Pseudonyms(source, own.key) for source in records], own.plain
        self._erased: dict[str, set[tuple[int, str]]] = defaultdict(set)
        for number, person in enumerate(one for people in records.values() for one in people):
            for kind, key in person:
                self._erased[key].add((number, kind))
        self._matches: dict[str, set[tuple[int, str]]] = {}
        self._found: set[frozenset[tuple[str, str]]] = set()

    def among(self, data: CourseData) -> list[Aliases]:
        """The aliases of those in the data who were not found before."""
        new = [key for key in set(data.aliases["key"]) - self._matches.keys() if key in self._plain]
        self._matches |= {key: set() for key in new}
        for source in self._sources:
            for key, theirs in zip(new, source.of_each([self._plain[k] for k in new]), strict=True):
                self._matches[key].update(self._erased.get(veil(theirs), ()))
        matching = {key for key in data.aliases["key"] if self._matches.get(key)}
        suspects = holders(data.aliases.with_columns(course_id=0), matching)[0].values()
        found = {frozenset(own) for own in suspects if self._is_erased(own)} - self._found
        self._found |= found
        return [set(own) for own in sorted(found, key=sorted)]

    def _is_erased(self, person: Aliases) -> bool:
        kinds: dict[int, set[str]] = defaultdict(set)
        for kind, key in person:
            for number, theirs in self._matches.get(key, ()):
                if "@" in self._plain[key]:
                    return True
                kinds[number].update({kind} & {theirs})
        return any("name" in shared and shared - set(_VAGUE) for shared in kinds.values())


def records(person: Aliases, suspects: dict[int, Aliases], others: Aliases) -> dict[int, Aliases]:
    """The records that may be the person's. From those that surely are, it learns more aliases.

    `others` are aliases known to belong to someone else, such as a namesake.
    """
    fits = {row: own for row, own in suspects.items() if may_be(own, person, others)}
    sure = [own for own in fits.values() if sure_of(own & person)]
    if not sure and len(fits) == 1:
        sure = [own for own in fits.values() if not own & others]
    person.update(*sure)
    return fits


def local(
    aliases: pl.DataFrame, sources: Iterable[Pseudonyms], codes: Iterable[str] = ()
) -> pl.DataFrame:
    """The aliases with each bare number, and each of these `codes`, tied to its course.

    A user id holds on the whole site. It gets a tied copy, since a table may have it as a label.
    """
    bare = pl.concat([pl.Series(list(codes), dtype=pl.String), *map(bare_keys, sources)])
    is_bare = pl.col("key").is_in(bare.implode())
    tied = aliases.filter(is_bare).with_columns(key=pl.format("{}@{}", "key", "course_id"))
    return pl.concat([aliases.filter(~is_bare | (pl.col("kind") == "id")), tied])


def veil(key: str) -> str:
    key, at, course_id = key.partition("@")
    return hashlib.sha256(key.encode()).hexdigest()[:24] + at + course_id


def keys_of(aliases: Aliases) -> set[str]:
    return {key for _kind, key in aliases}


def holders(aliases: pl.DataFrame, keys: set[str]) -> dict[int, dict[int, Aliases]]:
    """By course and person, all aliases of everyone who has one of these keys."""
    having = aliases.filter(pl.col("key").is_in(list(keys)))
    rows = aliases.join(having, on=["course_id", "person"], how="semi", maintain_order="left")
    found: dict[int, dict[int, Aliases]] = defaultdict(dict)
    for course_id, person, kind, key in rows.select("course_id", "person", "kind", "key").rows():
        found[course_id].setdefault(person, set()).add((kind, key))
    return found


def sure_of(aliases: Aliases) -> Aliases:
    return {alias for alias in aliases if alias[0] not in _VAGUE}


def may_be(one: Aliases, person: Aliases, others: Aliases | None = None) -> bool:
    """Whether they share an alias, and nothing more lasting tells them apart."""
    comparable = {kind for kind, _key in sure_of(one)} & {kind for kind, _key in person}
    if "id" in comparable:
        return any(kind == "id" for kind, _key in one & person)
    if sure_of(one & person):
        return True
    if comparable or sure_of(one) & (others or set()):
        return False
    return any(
        key == other_key and (kind == other_kind or "label" in (kind, other_kind))
        for kind, key in one
        for other_kind, other_key in person
    )


def without(data: CourseData, key: str, gone: Sequence[int]) -> CourseData:
    """The course without these people, activities or items, and numbered anew."""
    if not gone:
        return data
    stays = ~pl.col(key).is_in(gone).fill_null(False)
    kept = getattr(data, schema.TABLE_OF[key]).filter(stays)[key]
    numbers = pl.int_range(len(kept), dtype=schema.KEY, eager=True)
    renumbered = pl.col(key).replace_strict(kept, numbers, default=None, return_dtype=schema.KEY)
    tables = {
        name: getattr(data, name).filter(stays).with_columns(renumbered)
        for name, columns in schema.TABLES.items()
        if key in columns
    }
    return replace(data, **tables)
