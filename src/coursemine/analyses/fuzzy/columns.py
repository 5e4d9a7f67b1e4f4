"""The columns that describe a student, and their labels."""

import os
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.cohort.cohort import Cohort, class_of
from coursemine.cohort.habits import habits
from coursemine.cohort.items import (
    Item,
    category_items,
    columns_of,
    group_items,
    label_items,
    mark_topic,
)
from coursemine.cohort.measures import KIND, NUMBERS, kind_items
from coursemine.cohort.names import Graded, fold, quote
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.parsing import parse_list
from coursemine.cohort.records import Mask, Records, Values, bits
from coursemine.cohort.restating import parts_of, reproduces
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.fuzzy import Partition

# Names in rising order, to be placed by quantiles; or a number or a range for each name.
Labelling = Sequence[str] | Mapping[str, Any]
_COUNT = pl.col("count").cast(pl.Int64)
_BY_ACTION = {
    "viewed": ("views", _COUNT.sum()),
    "attempted": ("attempts", _COUNT.sum()),
    # A log has several rows for handing in one piece of work.
    "submitted": ("submissions", pl.col("activity").n_unique()),
    "posted": ("posts", _COUNT.sum()),
}
# As pandas and spreadsheets name such columns: University_U1, University=U1.
_STEM = re.compile(r"(.*\w)\s*[_=:]\s*")
_SUMS = ("total", "subtotal")
_ASSESSED = re.compile(r"(?i)quiz|exam|test|assign|homework|project|essay|mark|score|grade|points")


@dataclass(frozen=True, eq=False)
class Column:
    """A column of the table of students: a number each, or items of which each person has one."""

    name: str
    # Columns that share a topic say the same thing twice, so no rule holds both.
    topics: frozenset[str]
    numbers: Values | None = None
    items: Sequence[Item] = ()
    graded: Graded | None = None
    is_mark: bool = False
    usual: bool = True  # searched unless the user chooses the columns

    @property
    def is_yes_or_no(self) -> bool:
        return len(self.items) == 2 and self.items[0].negated != self.items[1].negated


@dataclass(frozen=True, eq=False)
class Variable:
    """A column as memberships: a row for each label and a column for each student, 0 if unknown."""

    column: Column
    labels: Sequence[str]
    memberships: Values
    items: Sequence[Item] = ()
    partition: Partition | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def known(self) -> Mask:
        return np.asarray(self.memberships.any(axis=0))

    @property
    def is_graded_mark(self) -> bool:
        """Whether this is a numeric mark, which one student's membership would give away."""
        return self.column.is_mark and self.partition is not None

    @property
    def texts(self) -> list[str]:
        written = [f"{quote(self.name)}={quote(label)}" for label in self.labels]
        return [item.shown for item in self.items] or written

    def among(self, students: Any) -> "Variable":
        chosen = self.memberships[:, students]
        return Variable(self.column, self.labels, chosen, self.items, self.partition)


@dataclass(frozen=True)
class Label:
    variable: Variable
    place: int

    @property
    def text(self) -> str:
        return self.variable.texts[self.place]

    @property
    def word(self) -> str:
        return self.variable.labels[self.place]


def labels_of(variables: Sequence[Variable]) -> list[Label]:
    return [Label(one, place) for one in variables for place in range(len(one.labels))]


def yes_or_no(item: Item, **more: Any) -> Column:
    return Column(item.shown, item.topics, items=[item, ~item], **more)


def variable_of(cohort: Cohort, column: Column, labelling: Labelling) -> Variable | None:
    """The column as memberships, or None if the students do not differ in it."""
    if column.numbers is None:
        held = np.nan_to_num(cohort.table(column.items))
        used = np.flatnonzero(held.any(axis=1))
        items = [column.items[place] for place in used.tolist()]
        labels = [item.value if item.verb == "=" else item.shown for item in items]
        return Variable(column, labels, held[used], items) if len(used) > 1 else None
    numbers = column.numbers[cohort.members]
    if len(np.unique(numbers[~np.isnan(numbers)])) < 2:
        return None
    if isinstance(labelling, Mapping):
        partition = Partition.at(labelling)
    else:
        partition = Partition.by_quantiles(numbers, labelling)
    memberships = np.nan_to_num(partition.memberships(numbers))
    return Variable(column, partition.labels, memberships, partition=partition)


def totals(records: Records, without: list[int]) -> list[Column]:
    """Columns of each student's total use, overall and in parts.

    `without` are the activities that do not count, as they earn the mark in question.
    """
    uses = records.uses.filter(~pl.col("activity").is_in(without).fill_null(False))
    parts = list(_parts(records, uses))
    every_topic = frozenset(["use:"]).union(*(part.topics for part in parts))
    wholes = {
        "Clicks": _COUNT.sum(),
        "Active days": pl.col("time").dt.date().drop_nulls().n_unique(),
    }
    if not any("viewed" in activity.tells for activity in records.activities.entries):
        del wholes["Clicks"]
    found = [Column(name, every_topic, _each(records, uses, how)) for name, how in wholes.items()]
    return [*found, *parts, *_habits(records, every_topic, wholes)] if uses.height else []


def _habits(records: Records, topics: frozenset[str], taken: Container[str]) -> Iterator[Column]:
    """The other columns of the table of students. They are searched only on request."""
    found = habits(class_of(records))
    for name, numbers in NUMBERS.items():
        if name not in taken:
            yield Column(name, topics | {f"{name}="}, numbers(found), usual=False)
    yield Column(KIND, topics | {f"{KIND}="}, items=kind_items(records), usual=False)


def _parts(records: Records, uses: pl.DataFrame) -> Iterator[Column]:
    kinds = records.data.activities.sort("activity")["kind"].cast(pl.Categorical)
    uses = uses.drop("time").with_columns(kind=kinds.gather(uses["activity"]))
    by_kind = uses.drop_nulls("kind").partition_by("kind", "action", as_dict=True)
    for (kind, action), rows in sorted(by_kind.items()):
        # Submitting is how a quiz attempt ends.
        if action in _BY_ACTION and (kind, action) != ("quiz", "submitted"):
            noun, how = _BY_ACTION[action]
            name = f"{kind.capitalize()} {noun}"
            yield Column(name, frozenset([f"use:{kind}"]), _each(records, rows, how))


def _each(records: Records, rows: pl.DataFrame, how: pl.Expr) -> Values:
    found = rows.group_by("person").agg(total=how)
    values = np.zeros(records.size)
    values[found["person"].to_numpy()] = found["total"].to_numpy()
    for students, stand_ins in records.twins:
        if values[stand_ins].sum() > values[students].sum():
            values[students] = np.nan
    return values


def zero_one_columns(cohort: Cohort, sets: Mapping[str, str | Sequence[str]]) -> list[Column]:
    """The user's sets, those that the cells suggest, and a yes or no for each other activity."""
    given = [named_set(cohort, name, parse_list(cohort.records, of)) for name, of in sets.items()]
    taken = frozenset[str]().union(*(column.topics for column in given))
    if cohort.records.has_times:
        return given
    # A count of use is a column of numbers.
    counted = {item.name for item in cohort.records.graded.entries if item.kind == "count"}
    plain = [item for item in cohort.activities if item.name not in counted]
    free = {item: _holders(cohort, item) for item in plain if not item.topics & taken}
    found = []
    while free:
        members = _exclusive_with_first(free, int(cohort.records.counted.sum()))
        found.append(_found_set(cohort, members) if len(members) > 1 else yes_or_no(members[0]))
        for item in members:
            del free[item]
    return given + found


def named_set(cohort: Cohort, name: str, members: Sequence[Item], cut: int = 0) -> Column:
    """One column made of several 0/1 columns.

    Its items are written `name=member`, without the member's first `cut` letters.
    """
    column = _set(cohort, name, members)
    values = [member.shown[cut:].strip() for member in members]
    items = [
        replace(item, text=f"{quote(name)}={quote(value)}", verb="=", name=name, value=value)
        for item, value in zip(column.items, values, strict=True)
    ]
    return replace(column, items=[replace(item, negated=False) for item in items])


def is_unnamed(column: Column) -> bool:
    """Whether this is a set whose members do not even begin alike."""
    return column.name == _joined(column.items)


def _set(cohort: Cohort, name: str, members: Sequence[Item]) -> Column:
    held = np.array([member.values == 1 for member in members]).reshape(-1, cohort.records.size)
    if several := int((held.sum(axis=0) > 1)[cohort.members].sum()):
        raise SettingError(
            _(
                "The columns of “{name}” are not the values of one thing: students with a 1 in "
                "more than one of them: {count}.",
                name=name,
                count=several,
            )
        )
    items = [
        replace(member, values=np.where(held.any(axis=0), has, np.nan), verb="has")
        for member, has in zip(members, held, strict=True)
    ]
    return Column(name, frozenset().union(*(member.topics for member in members)), items=items)


def _found_set(cohort: Cohort, members: Sequence[Item]) -> Column:
    names = [member.name for member in members]
    start = os.path.commonprefix(names)  # noqa: RUF071 (these are names, not paths)
    if (stem := _STEM.match(start)) and stem[0] not in names:
        return named_set(cohort, stem[1], members, stem.end())
    is_numbered = start.strip() and all(name[len(start) :].isdigit() for name in names)
    return _set(cohort, start.strip() if is_numbered else _joined(members), members)


def _joined(members: Sequence[Item]) -> str:
    return "/".join(member.name for member in members)


def _holders(cohort: Cohort, item: Item) -> int:
    """The students who have the item, as bits.

    A bit for each student who counts, so that narrowing the population changes no column.
    """
    return bits(item.values[cohort.records.counted] == 1)


def _exclusive_with_first(holders: Mapping[Item, int], students: int) -> list[Item]:
    (first, covered), *rest = holders.items()
    members = [first]
    for item, has in rest if covered else ():
        if has and not has & covered:
            members, covered = [*members, item], covered | has
    # Among many rare activities, some share no student by luck.
    return members if covered and covered.bit_count() / students >= defaults.SET_COVERS else [first]


def own_columns(cohort: Cohort, sets: Mapping[str, str | Sequence[str]]) -> list[Column]:
    """Categories, 0/1 columns, groups and marks."""
    records = cohort.records
    marks = {fold(column.name): column for column in _marks(cohort)}
    categories = [
        Column(name, frozenset([f"{name}="]), items=category_items(records, name))
        for name in columns_of(records)
        if fold(name) not in marks
    ]
    values = {item.value for column in categories for item in column.items}
    groups = [yes_or_no(group) for group in group_items(records) if group.name not in values]
    return [*categories, *zero_one_columns(cohort, sets), *groups, *marks.values()]


def use_columns(cohort: Cohort, target: Column | None = None) -> list[Column]:
    """Totals of use, without the activities that earn the target."""
    records = cohort.records
    if not records.has_times:
        return []
    if target is None:
        return totals(records, [])
    condition = next(iter(target.items), None)
    outcome = Outcome(target.name, np.empty(0), target.graded, condition)
    named = {part.activity for part in condition.parts} if condition else set()
    entries = records.activities.entries
    return totals(records, [a.row for a in entries if a in named or outcome.is_made_of(a, cohort)])


def as_category(cohort: Cohort, column: Column) -> Column:
    """The column with its numbers read as codes, such as a school's number."""
    if not column.graded:
        return column
    items = label_items(cohort.records, column.graded)
    return replace(column, numbers=None, items=items, usual=True)


def related_marks(cohort: Cohort, target: Column, others: Sequence[Column]) -> list[Column]:
    """The marks from which the target is worked out, and those worked out from it."""
    if not target.graded:
        return []
    marks = [column for column in others if column.graded]
    items = cohort.data.items
    from_platform = items["activity"].count() + items["activity_kind"].count()
    if _is_sum(target) and (from_platform or cohort.records.has_times):
        return marks
    numeric = [mark for mark in marks if mark.numbers is not None and not _is_sum(mark)]
    numbers = np.array([mark.numbers for mark in numeric]).reshape(-1, cohort.records.size)
    parts = [numeric[at] for at in parts_of(cohort.records.marks(target.graded), numbers)]
    # In a table of students, not every number is a mark.
    if _is_sum(target) and not parts:
        parts = [mark for mark in marks if _ASSESSED.search(mark.name)]
    parts += [mark for mark in marks if _is_cut(mark, target) or _is_cut(target, mark)]
    return [mark for mark in marks if mark in parts or _is_sum(mark)]


def _is_cut(words: Column, mark: Column) -> bool:
    """Whether a mark in words, such as a letter or a pass, only restates a number."""
    if not words.items or mark.numbers is None:
        return False
    return reproduces(mark.numbers, np.array([item.values == 1 for item in words.items]))


def _is_sum(column: Column) -> bool:
    return column.graded is not None and column.graded.kind in _SUMS


def _marks(cohort: Cohort) -> Iterator[Column]:
    records = cohort.records
    for item in records.graded.entries:
        topics, numbers = mark_topic(item), records.marks(item)
        # In a log's course the totals speak for the single activities.
        usual = item.activity is None or not records.has_times
        column = Column(item.label, topics, graded=item, is_mark=True, usual=usual)
        if np.isnan(numbers).all():
            # As a category it also has the words that are no mark, such as "withdrawn".
            words = category_items(records, item.label) or label_items(records, item)
            yield replace(column, items=words)
        else:
            yield replace(column, numbers=numbers, usual=usual and not _numbers_the_rows(numbers))


def _numbers_the_rows(numbers: np.ndarray) -> bool:
    rising = np.sort(numbers[~np.isnan(numbers)])
    return len(rising) > 9 and rising[0] in (0, 1) and bool((np.diff(rising) == 1).all())
