"""Every column that a course offers, and which of them a target is made of."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from coursemine.analysis.catalogue import Graded, fold
from coursemine.analysis.cohort import Cohort
from coursemine.analysis.fuzzy.totals import totals
from coursemine.analysis.fuzzy.variables import Column, yes_or_no
from coursemine.analysis.fuzzy.zero_one import zero_one_columns
from coursemine.analysis.items import (
    category_items,
    columns_of,
    group_items,
    label_items,
    mark_topic,
)
from coursemine.analysis.outcomes import Outcome

_SUMS = ("total", "subtotal")
_ASSESSED = re.compile(r"(?i)quiz|exam|test|assign|homework|project|essay|mark|score|grade|points")
_SPARE_ROWS = 5  # beyond the number of columns, for an exact fit to mean something
_ROUNDED = 0.01  # of the target's spread: what rounding leaves of an exact fit
_PLAYS_A_PART = 0.02  # of that spread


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
    """Numbers that are codes, such as a school's number."""
    if not column.graded:
        return column
    items = label_items(cohort.records, column.graded)
    return replace(column, numbers=None, items=items, usual=True)


def parts_of(cohort: Cohort, target: Column, others: Sequence[Column]) -> list[Column]:
    """The marks from which the target is worked out, and those worked out from it."""
    if not target.graded:
        return []
    marks = [column for column in others if column.graded]
    items = cohort.data.items
    from_platform = items["activity"].count() + items["activity_kind"].count()
    if _is_sum(target) and (from_platform or cohort.records.has_times):
        return marks
    parts = _exact_parts(cohort, target.graded, [mark for mark in marks if not _is_sum(mark)])
    # In a table of students, not every number is a mark.
    if _is_sum(target) and not parts:
        parts = [mark for mark in marks if _ASSESSED.search(mark.name)]
    return [mark for mark in marks if mark in parts or _is_sum(mark)]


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


def _exact_parts(cohort: Cohort, target: Graded, marks: Sequence[Column]) -> list[Column]:
    """Where a weighted sum gives the target for every student, those that are added in it.

    They are its parts, or else the total from which its fellow parts are taken. No mark is 0.
    """
    wanted = cohort.records.marks(target)
    known = ~np.isnan(wanted)
    numeric = [(column, column.numbers[known]) for column in marks if column.numbers is not None]
    if not numeric or known.sum() < len(numeric) + _SPARE_ROWS:
        return []
    design = np.nan_to_num(np.column_stack([numbers for _column, numbers in numeric]))
    design, wanted = design - design.mean(axis=0), wanted[known] - wanted[known].mean()
    weights = np.linalg.lstsq(design, wanted)[0]
    if (wanted - design @ weights).std() > _ROUNDED * wanted.std():
        return []
    effects, least = weights * design.std(axis=0), _PLAYS_A_PART * wanted.std()
    plays = effects > least if (effects > least).any() else effects < -least
    return [column for (column, _numbers), part in zip(numeric, plays, strict=True) if part]
