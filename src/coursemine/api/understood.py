"""What was understood of an upload, for its teacher to confirm. It holds names: never store it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from coursemine.analyses.summary import account_exhibits, summary
from coursemine.api.settings import has_only_letters, highest_marks
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.names import Graded
from coursemine.cohort.outcomes import choose_outcome
from coursemine.cohort.selection import Selection
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Remembering
from coursemine.language import _
from coursemine.render import formats
from coursemine.render.document import Exhibit
from coursemine.warehouse.storage.catalogue import StoredCourse

_ADDRESSES = ("email", "number", "login")
_MARKS_SHOWN = 3


@dataclass(frozen=True)
class Person:
    key: str  # such as "email:ida@example.edu"
    role: str
    counted: bool
    identities: Mapping[str, str]  # by kind of alias

    @property
    def name(self) -> str:
        return self.identities.get("name") or next(iter(self.identities.values()))

    @property
    def address(self) -> str | None:
        """What tells namesakes apart outside the log."""
        return next((self.identities[kind] for kind in _ADDRESSES if kind in self.identities), None)


@dataclass(frozen=True)
class Namesakes:
    """Each record as `same_person` takes it, with the words by which the teacher can tell it."""

    name: str
    log_ids: dict[str, str]
    addresses: dict[str, str]


@dataclass(frozen=True)
class Understood:
    source: str
    name: str | None
    timezone: str | None
    students: int
    exhibits: Sequence[Exhibit]
    notes: Sequence[str]
    people: Sequence[Person]
    namesakes: Sequence[Namesakes]
    marks: Mapping[Graded, float | None]  # each with its highest mark
    has_only_letters: bool
    exam: str | None  # the one that is guessed
    offered: Sequence[str]  # the courses that the files hold
    target: StoredCourse | None  # the course that they would join, by choice or by likeness
    changes: str  # what they would change there, or what a new course would have
    against_target: Sequence[str]
    against_each_other: Sequence[str]


def understood(
    data: CourseData, parts: Sequence[CourseData], pseudonyms: Remembering, **plan: Any
) -> Understood:
    """`data` is the course as analyses would see it. `plan` has the fields from `offered` on."""
    files = {repr(account): account for part in parts for account in part.files}
    data = replace(data, files=tuple(files.values()), exam=None)
    cohort = Cohort(data, Selection())
    outcome, marks = choose_outcome(cohort, None), highest_marks(cohort)
    people = _people(cohort, pseudonyms.plain)
    return Understood(
        source=pseudonyms.source,
        name=data.name,
        timezone=data.timezone,
        students=cohort.n,
        exhibits=account_exhibits(cohort, summary(cohort)),
        notes=[str(note) for note in data.notes],
        people=[one for one in people if one.role not in ("stand_in", "unmatched")],
        namesakes=_namesakes(data, pseudonyms.plain),
        marks=marks,
        has_only_letters=has_only_letters(cohort),
        exam=outcome.graded.label if outcome and outcome.graded else None,
        **plan,
    )


def _people(cohort: Cohort, plain: Mapping[str, str]) -> list[Person]:
    """Those whom the upload names, and whom an alias of their own can find again."""
    # In the order of hashing, so that a name comes as written, before its other spellings.
    hashed = pl.DataFrame({"key": list(plain)}, schema={"key": pl.String})
    aliases = cohort.data.aliases.with_columns(own=pl.len().over("kind", "key") == 1)
    aliases = aliases.join(hashed, on="key", maintain_order="right_left")
    aliases = aliases.sort("kind", maintain_order=True)
    identities: dict[int, dict[str, str]] = defaultdict(dict)
    keys: dict[int, str] = {}
    for person, kind, key, own in aliases.iter_rows():
        identities[person].setdefault(kind, plain[key])
        if own:
            keys.setdefault(person, f"{kind}:{plain[key]}")
    roles = dict(cohort.data.people.select("person", "role").rows())
    people = (
        Person(key, roles[person], bool(cohort.members[person]), identities[person])
        for person, key in keys.items()
    )
    return sorted(people, key=lambda one: (one.counted, one.name.casefold()))


def _namesakes(data: CourseData, plain: Mapping[str, str]) -> list[Namesakes]:
    """People of one name in the upload, of whom some have only an id and some only an address."""
    names = data.aliases.filter(kind="name").filter(pl.col("key").is_duplicated())
    keys: dict[int, dict[str, str]] = defaultdict(dict)
    for person, kind, key in data.aliases.join(names, on="person", how="semi").iter_rows():
        keys[person].setdefault(kind, key)
    order = {key: place for place, key in enumerate(plain)} if names.height else {}
    sharing = dict(
        names.filter(pl.col("key").is_in(list(order))).group_by("key").agg("person").rows()
    )
    found: dict[frozenset[int], Namesakes] = {}
    for name in sorted(sharing, key=order.__getitem__):
        one = Namesakes(plain[name], {}, {})
        for person in sorted(sharing[name]):
            own = keys[person]
            address = next((own[kind] for kind in _ADDRESSES if kind in own), None)
            if "id" in own and not address:
                one.log_ids.update([_in_log(data, person, own["id"], plain)])
            elif address and "id" not in own:
                one.addresses.update([_in_lists(data, person, address, plain)])
        if one.log_ids and one.addresses:
            found.setdefault(frozenset(sharing[name]), one)
    return list(found.values())


def _in_log(data: CourseData, person: int, key: str, plain: Mapping[str, str]) -> tuple[str, str]:
    """The id, if the upload has it. A stored id is a hash, so its owner is told by their visits."""
    if key in plain:
        return plain[key], _("Id {id} in the log is", id=plain[key])
    times = data.events.filter(person=person)["time"]
    last = times.dt.strftime("%Y-%m-%d %H:%M").max() or "?"
    return f"#{key}", _("The one last seen at {time} is", time=last)


def _in_lists(data: CourseData, person: int, key: str, plain: Mapping[str, str]) -> tuple[str, str]:
    if key in plain:
        return plain[key], plain[key]
    marks = data.marks.filter(person=person).drop_nulls("value").join(data.items, on="item")
    rows = marks.sort("item").tail(_MARKS_SHOWN).select("name", "value").rows()
    told = ", ".join(f"{name} {formats.number(value)}" for name, value in rows)
    return f"#{key}", _("the one with these marks: {marks}", marks=told or "–")
