"""A course's activities and graded items by name, and how names are quoted in an item."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from fnmatch import fnmatchcase
from fractions import Fraction
from itertools import chain
from typing import Generic, TypeVar

import polars as pl

from coursemine.course.model import CourseData
from coursemine.errors import SettingError
from coursemine.language import _

# A quote opens only where a name starts, so that the one in "Newton's laws" is a letter.
_PIECE = re.compile(r"""(?<![^\s,(!:=>/])("(?:[^"]|"")*"|'(?:[^']|'')*')|->|→|.""", re.DOTALL)
_PLAIN = re.compile(r"""[^\s!"'(),:=<>*/→]([^"(),:=<>*/→]*[^\s"(),:=<>*/→])?""")


def split(text: str, *separators: str) -> list[str]:
    """Cut at separators that are outside quotes and brackets."""
    parts, depth = [""], 0
    for match in _PIECE.finditer(text):
        piece = match.group()
        if piece in separators and depth == 0:
            parts.append("")
            continue
        depth = max(0, depth + (piece == "(") - (piece == ")"))
        parts[-1] += piece
    return [part.strip() for part in parts]


def sides(rule: str) -> tuple[str, str]:
    parts = split(rule, "->", "→")
    if len(parts) != 2 or not all(any(split(side, ",")) for side in parts):
        raise SettingError(_("Write a rule with one arrow, such as “Ex3, !Ex1 -> Ex2”."))
    return parts[0], parts[1]


def is_quoted(text: str) -> bool:
    match = _PIECE.match(text)
    return bool(match and match.group(1) == text)


def unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace(text[0] * 2, text[0]) if is_quoted(text) else text


def quote(name: str) -> str:
    """The name as it must be written inside a list or a rule."""
    return name if _PLAIN.fullmatch(name) else '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Named:
    row: int
    name: str
    label: str  # the name, with a number added where two have the same
    lms_id: str | None
    kind: str


@dataclass(frozen=True)
class Activity(Named):
    position: int | None
    opens: datetime | None
    state: str | None
    tells: frozenset[str]


@dataclass(frozen=True)
class Graded(Named):
    activity: int | None
    maximum: float | None
    pass_mark: float | None


N = TypeVar("N", bound=Named)


class Catalogue(Generic[N]):
    """Things in course order, found by label in any letter case, or by a pattern with `*`."""

    def __init__(self, entries: Iterable[N]) -> None:
        self.entries = list(entries)
        self.by_row = {entry.row: entry for entry in self.entries}
        self._by_label = {entry.label: entry for entry in self.entries}
        self._by_folded: dict[str, list[N]] = {}
        for entry in self.entries:
            for key in {fold(entry.label), fold(entry.name)}:
                self._by_folded.setdefault(key, []).append(entry)

    def find(self, text: str) -> N | None:
        if text in self._by_label:
            return self._by_label[text]
        found = self._by_folded.get(fold(text), [])
        if len(found) > 1:
            raise SettingError(
                _(
                    "Several things are called “{name}”. Choose one of: {labels}.",
                    name=text,
                    labels=", ".join(entry.label for entry in found),
                )
            )
        return found[0] if found else None

    def get(self, text: str) -> N:
        if found := self.find(text):
            return found
        raise unknown(text, [entry.label for entry in self.entries])

    def labels(self, column: str) -> pl.Expr:
        """The labels for a column of row numbers."""
        known = {entry.row: entry.label for entry in self.entries}
        return pl.col(column).replace_strict(known, default=None, return_dtype=pl.String)

    def matching(self, pattern: str) -> list[N]:
        if fold(pattern) in self._by_folded:
            return self._by_folded[fold(pattern)]
        return [entry for entry in self.entries if matches(pattern, entry.label)]


def fold(text: str) -> str:
    return " ".join(text.casefold().split())


def matches(pattern: str, text: str) -> bool:
    # Only `*` is special: brackets and question marks are common in names.
    return fnmatchcase(fold(text), re.sub(r"[?[]", r"[\g<0>]", fold(pattern)))


def unknown(text: str, known: Sequence[str]) -> SettingError:
    if not known:
        return SettingError(_("These files hold nothing of the kind of “{name}”.", name=text))

    def distance(name: str) -> float:
        # "Exm" is near "passed:Exam".
        forms = fold(name), fold(name).rpartition(":")[2]
        return -max(difflib.SequenceMatcher(None, fold(text), form).ratio() for form in forms)

    names = ", ".join(sorted(known, key=distance)[:5])
    return SettingError(_("There is no “{name}”. The nearest: {names}.", name=text, names=names))


def activities_of(data: CourseData, tells: Mapping[int, set[str]]) -> Catalogue[Activity]:
    created = pl.col("lms_id").cast(pl.Int64, strict=False)
    ordered = data.activities.sort("position", created, "activity", nulls_last=True)
    return Catalogue(
        Activity(*named, row["position"], row["opens"], row["state"], frozenset(tells[named[0]]))
        for named, row in zip(_named(ordered, "activity"), ordered.to_dicts(), strict=True)
    )


def graded_items_of(
    data: CourseData, activities: Catalogue[Activity], pass_marks: Iterable[tuple[str, str]]
) -> Catalogue[Graded]:
    """Activities' grades in course order, then the others, then the totals."""
    places = {activity.row: place for place, activity in enumerate(activities.entries)}
    place = pl.col("activity").replace_strict(places, default=None, return_dtype=pl.Int64)
    ordered = data.items.sort(pl.col("kind") == "total", place, "item", nulls_last=True)
    items = Catalogue(
        Graded(*named, row["activity"], row["maximum"], row["pass_mark"])
        for named, row in zip(_named(ordered, "item"), ordered.to_dicts(), strict=True)
    )
    changed = dict(items.by_row)
    # A later download may have renamed the item of a stored pass mark, or dropped its maximum.
    stored = [
        (name, text)
        for name, text in data.pass_marks.items()
        if any(item.maximum or "%" not in text for item in items.matching(name))
    ]
    # A name beats a pattern: Ex* also matches Exam.
    in_turn = (sorted(pairs, key=lambda pair: "*" not in pair[0]) for pairs in (stored, pass_marks))
    for pattern, text in chain(*in_turn):
        chosen = items.matching(pattern) or [items.get(pattern)]
        if text.strip().endswith("%"):
            # A pattern passes over items without a maximum, unless that leaves none.
            chosen = [item for item in chosen if item.maximum] or chosen
        changed |= {item.row: replace(item, pass_mark=pass_mark_of(text, item)) for item in chosen}
    return Catalogue(changed.values())


def pass_mark_of(text: str, item: Graded) -> float:
    number = parse_number(text.strip().removesuffix("%"))
    if not text.strip().endswith("%"):
        return number
    if not item.maximum:
        raise SettingError(
            _(
                "The files do not give the maximum of “{name}”. Give its pass mark in points.",
                name=item.label,
            )
        )
    return float(Fraction(str(number)) * Fraction(str(item.maximum)) / 100)


def parse_number(text: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise SettingError(_("“{text}” is not a number.", text=text))
    return number


def _named(table: pl.DataFrame, key: str) -> list[tuple[int, str, str, str | None, str]]:
    rows = table.select(key, pl.col("name").fill_null("?"), "lms_id", "kind").rows()
    uses = Counter(name for _row, name, _id, _kind in rows)
    taken = set(uses)
    named = []
    for row, name, lms_id, kind in rows:
        label = name
        if uses[name] > 1:
            number = 1
            while (label := f"{name} #{number}") in taken:
                number += 1
            taken.add(label)
        named.append((row, name, label, lms_id, kind))
    return named
