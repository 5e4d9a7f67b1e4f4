"""Who is behind a count: the students of a group, and the row of a roster that is each one's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.core_group import CoreGroup
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item
from coursemine.cohort.records import Mask
from coursemine.cohort.series import Series
from coursemine.course.model import CourseData
from coursemine.errors import SettingError
from coursemine.language import _, later
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table

# The keyed hash of each kind of alias that a roster's row has.
Keys = Mapping[str, str]
_OWN_KINDS = ("id", "email", "number", "login")
_MATCHES = {
    "sure": later("by id or email"),
    "name": later("by name"),
    "namesakes": later("one of several with this name"),
    "several": later("several rows fit"),
    "missing": later("not on the roster"),
}
_DOUBTS = {
    "namesakes": later(
        "Students who share their name with someone else: {count}. The roster cannot tell which "
        "of them is meant. One with the platform's user ids can."
    ),
    "several": later("Students whom several rows of the roster fit: {count}. They are not named."),
    "missing": later("Students who are not on the roster: {count}. They are not named."),
}
_MOST_ROWS_TOLD = 10


@dataclass(frozen=True)
class Match:
    """A person's match in a roster. `how` is sure, name, namesakes, several or missing.

    Only the first two give a person's row. The row of namesakes is that of any one of them: its
    name is right, and nothing else need be.
    """

    how: str
    row: int | None = None


def left_core_group(cohort: Cohort, series: list[Series], at: Item | None) -> tuple[Series, Mask]:
    """Those who did all of a series before `at` and not `at`, or who left it at any step."""
    for group in (CoreGroup(cohort, one) for one in series):
        steps = [item.text for item in group.items]
        if at is None:
            return group.series, group.left_core.any(axis=0)
        if at.text in steps[1:]:
            index = steps.index(at.text)
            return group.series, group.left_core[index - 1]
    raise SettingError(
        _("That is no later step of a series.\nName the series with {setting.series}.")
    )


class Matching:
    """Ties people to a roster's rows where that is certain. Nothing is settled by elimination."""

    def __init__(self, data: CourseData, roster: Sequence[Keys]) -> None:
        self._roster = roster
        self._twins = set(data.people.drop_nulls("twins")["person"])
        self._own: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._holders: dict[str, set[int]] = defaultdict(set)
        for person, kind, key in data.aliases.rows():
            self._own[person][kind].add(key)
            self._holders[key].add(person)
        self._rows: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for row, keys in enumerate(roster):
            for kind, key in keys.items():
                self._rows[key].append((row, kind))
        self._sure = {person: self._sure_rows(person) for person in list(self._own)}
        self._taken = {row for rows in self._sure.values() for row in rows}

    def of(self, person: int) -> Match:
        if sure := self._sure.get(person):
            return Match("sure", min(sure)) if len(sure) == 1 else Match("several")
        names = self._own[person]["name"]
        named = {row for key in names for row, kind in self._rows[key] if kind in ("name", "label")}
        if not named:
            return Match("missing")
        shared = any(len(self._holders[key]) > 1 for key in names)
        if len(named) > 1 or shared or person in self._twins:
            return Match("namesakes", min(named))
        (row,) = named
        if row in self._taken or any(self._differ(person, row, kind) for kind in _OWN_KINDS):
            return Match("missing")
        return Match("name", row)

    def strangers(self) -> list[int]:
        """The rows that fit nobody in the course, and share no name with namesakes in it."""
        matches = [self.of(person) for person in list(self._own)]
        fitting = self._taken | {match.row for match in matches}
        alike = [self._roster[m.row] for m in matches if m.how == "namesakes" and m.row is not None]
        shared = {keys["name"] for keys in alike if "name" in keys}
        rows = enumerate(self._roster)
        return [row for row, keys in rows if row not in fitting and keys.get("name") not in shared]

    def _sure_rows(self, person: int) -> set[int]:
        own = self._own[person]
        for kind in _OWN_KINDS:
            rows = {row for key in own[kind] for row, its in self._rows[key] if its == kind}
            # Two people may share a mailbox, but not an id.
            if rows := {row for row in rows if not self._differ(person, row, "id")}:
                return rows
        return self._labelled_rows(person)

    def _labelled_rows(self, person: int) -> set[int]:
        """The rows that fit the person through a column of unknown kind.

        A table's "ID" may be any kind of alias, or a number of its own that fits by chance.
        """
        own = self._own[person]
        return {
            row
            for kind in (*_OWN_KINDS, "label")
            for key in own[kind]
            for row, its in self._rows[key]
            if "label" in (kind, its) and len(self._holders[key]) == 1
            if "email" in (kind, its)
            or not any(self._differ(person, row, other) for other in ("name", "email"))
        }

    def _differ(self, person: int, row: int, kind: str) -> bool:
        own, listed = self._own[person][kind], self._roster[row].get(kind)
        return bool(own and listed and listed not in own)


def matched(matching: Matching, students: Mask) -> pl.DataFrame:
    """A row for each of the students: `match`, and the roster's `position`."""
    found = [matching.of(int(person)) for person in np.flatnonzero(students)]
    schema = pl.Schema({"match": pl.String(), "position": pl.UInt32()})
    return pl.DataFrame([(match.how, match.row) for match in found], schema, orient="row")


def left(series: str, at: Item | None) -> str:
    if at is None:
        return _("left the core group of {series}", series=formats.name(series))
    return _(
        "left the core group of {series} at {step}",
        series=formats.name(series),
        step=formats.name(at.shown),
    )


def stopped(cohort: Cohort, closing: date) -> str:
    return _("stopped coming before {date}", date=phrases.day(cohort, closing))


def described(cohort: Cohort, count: int, group: str | None, items: Sequence[Item]) -> str:
    did = [*filter(None, [group]), *map(phrases.phrase, items)]
    if not did:
        return phrases.population(cohort)
    return _(
        "Of {population}, those who {did}: {count}",
        population=phrases.population(cohort),
        did=formats.listed(did, len(did)),
        count=formats.number(count),
    )


def notes(rows: pl.DataFrame, unmatched: pl.DataFrame, untold: int) -> list[str]:
    counts = {how: rows.filter(match=how).height for how in _DOUBTS}
    told = [_(_DOUBTS[how], count=count) for how, count in counts.items() if count]
    if untold:
        told.append(_("Students of whom the files cannot tell this: {count}.", count=untold))
    if unmatched.height:
        numbers = [str(row) for row in unmatched["row"].drop_nulls()]
        told.append(
            _(
                "Rows of the roster that fit nobody in the course: {count} ({rows}).",
                count=unmatched.height,
                rows=formats.listed(numbers, _MOST_ROWS_TOLD) or formats.MISSING,
            )
        )
    return told


def exhibits(rows: pl.DataFrame) -> list[Exhibit]:
    title = _("Who is behind this count?")
    if rows.is_empty():
        return [Exhibit("who", title, _("No student is in this group."))]
    table = Table(
        rows.drop("row"),
        {
            "name": (_("Name"), "text"),
            "email": (_("Email address"), "text"),
            "id": (_("Id"), "text"),
            "match": (_("Found"), lambda how: _(_MATCHES[how])),
        },
    )
    return [
        Exhibit("who", title, _("These names were matched just now, and are not stored."), table)
    ]
