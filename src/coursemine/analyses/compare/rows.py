"""The figures of two sides, and whether they differ beyond chance."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses.analysis import table
from coursemine.analyses.attention import is_running
from coursemine.analyses.core_group import CoreGroup
from coursemine.analyses.statistics import pairs_differ, shares_differ, slope
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item, by_kind, combined_item
from coursemine.cohort.names import Graded, fold
from coursemine.cohort.outcomes import usable_marks
from coursemine.cohort.records import Values
from coursemine.cohort.series import Series, find_series
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.significance import adjust
from coursemine.privacy.marks import may_show

_COLUMNS = {
    "topic measure subject unit": str,
    "first second difference p_value": float,
    "first_count first_n second_count second_n": int,
}
_SERIES_COLUMNS = {"name first_verdict first_holds_to second_verdict second_holds_to": str}
_SIDES = ("first", "second")


@dataclass(frozen=True)
class Comparison:
    rows: pl.DataFrame
    series: pl.DataFrame
    same_students: bool
    unmatched: int  # activities that only one of the two has
    withheld: list[str]  # graded items whose marks would give away those of a few


def compare(first: Cohort, second: Cohort) -> Comparison:
    sides = _Sides(first, second)
    series = matching_series(first, second)
    activities = _matching_activities(first, second)
    free = [pair for pair in activities if not sides.differ_by(pair[0])]
    marks = {ours.label: _mark_rows(sides, ours, theirs) for ours, theirs in _matching_marks(sides)}
    rows = chain(_use(sides, free), _series_rows(sides, series), *marks.values())
    found = table(rows, _COLUMNS)
    corrected = adjust(found["p_value"].to_numpy(), "holm")
    return Comparison(
        found.with_columns(beyond_chance=pl.Series(corrected < defaults.SIGNIFICANCE)),
        table((_verdicts(sides, pair) for pair in series), _SERIES_COLUMNS),
        sides.paired,
        len(first.activities) + len(second.activities) - 2 * len(activities),
        [label for label, shown in marks.items() if not shown],
    )


def matching_series(
    first: Cohort, second: Cohort, shortest: int = defaults.SHORTEST_SERIES
) -> list[tuple[Series, Series]]:
    """The same series in both, cut to the activities that both have reached."""
    theirs = find_series(second)
    pairs = []
    for ours in find_series(first, shortest):
        alike = [series for series in theirs if _stem(series) == _stem(ours)]
        if len(alike) != 1:
            continue
        named = {fold(item.name): item for item in alike[0].items}
        both = [(item, named[fold(item.name)]) for item in ours.items if fold(item.name) in named]
        # Where a new run names its activities by new ids, their order still matches.
        both = both or list(zip(ours.items, alike[0].items, strict=False))
        if len(both) >= shortest:
            pairs.append((Series([a for a, _b in both]), Series([b for _a, b in both])))
    return pairs


def _matching_mark(item: Graded, first: Cohort, second: Cohort) -> Graded | None:
    """The second cohort's item of the same name, else the one in the same place among its like."""
    if found := second.records.graded.find(item.label):
        return found
    ours, theirs = (
        [other for other in cohort.records.graded.entries if _nameless(other) == _nameless(item)]
        for cohort in (first, second)
    )
    return theirs[ours.index(item)] if len(ours) == len(theirs) else None


class _Sides:
    def __init__(self, first: Cohort, second: Cohort) -> None:
        self.cohorts = first, second
        self.one_course = first.data is second.data
        self.paired = self.one_course and bool((first.members == second.members).all())
        if self.one_course and not self.paired and (first.members & second.members).any():
            raise SettingError(
                _(
                    "Some students are on both sides. Compare groups that share nobody, "
                    "such as group:A and !group:A."
                )
            )
        if not (first.n and second.n):
            raise SettingError(_("One of the two sides has no students."))

    def differ_by(self, item: Item) -> bool:
        """Whether the item is what tells the two groups apart, so that it is no result."""
        ours, theirs = ({one.text for one in cohort.conditions} for cohort in self.cohorts)
        return bool({item.text, (~item).text} & (ours ^ theirs))

    def row(self, what: tuple[str, str, str], unit: str, *values: Values) -> dict[str, Any]:
        """A row that compares one measure. `values` has an entry for each member of each side."""
        row: dict[str, Any] = dict(zip(("topic", "measure", "subject"), what, strict=True))
        known = [side[~np.isnan(side)] for side in values]
        for name, side in zip(_SIDES, known, strict=True):
            row[name] = side.mean() if len(side) else None
            row[f"{name}_n"] = len(side)
            row[f"{name}_count"] = int(side.sum()) if unit == "share" else None
        if all(map(len, known)):
            row["difference"] = row["first"] - row["second"]
            row["p_value"] = pairs_differ(*values) if self.paired else _chance(unit, *known)
        return row | {"unit": unit}

    def share(self, what: tuple[str, str, str], *items: Item) -> dict[str, Any]:
        sides = zip(self.cohorts, items, strict=True)
        return self.row(what, "share", *(item.values[cohort.members] for cohort, item in sides))


def _chance(unit: str, first: Values, second: Values) -> float | None:
    if unit == "share":
        return shares_differ(first, second)
    is_first = np.concatenate([np.ones(len(first)), np.zeros(len(second))])
    found = slope(np.concatenate([first, second]), is_first)
    return found.p_value if found else None


def _use(sides: _Sides, activities: list[tuple[Item, Item]]) -> Iterator[dict[str, Any]]:
    first, second = sides.cohorts
    if activities:
        # Only activities that both have, or a course with more of them would look busier.
        levels = (
            np.nansum(cohort.table(items), axis=0)
            for cohort, items in zip(sides.cohorts, zip(*activities, strict=True), strict=True)
        )
        yield sides.row(("use", "activities_used", ""), "mean", *levels)
    if not sides.one_course:
        ours, theirs = _any_of_each_kind(first), _any_of_each_kind(second)
        for kind in sorted(ours.keys() & theirs.keys()):
            yield sides.share(("use", "any_of_kind", kind), ours[kind], theirs[kind])
    for pair in activities:
        yield sides.share(("use", "used", pair[0].shown), *pair)


def _series_rows(sides: _Sides, series: list[tuple[Series, Series]]) -> Iterator[dict[str, Any]]:
    for pair in series:
        for verb in ("any", "all"):
            items = (combined_item(verb, one.items) for one in pair)
            yield sides.share(("core_group", f"did_{verb}", pair[0].name), *items)


def _matching_marks(sides: _Sides) -> Iterator[tuple[Graded, Graded]]:
    """The pairs of marks to compare. Two periods have none, since their marks are the same."""
    # No period cuts a total, which has yet to grow in a run that is not over.
    grows = not sides.one_course and any(
        is_running(run.period(None, None)) for run in sides.cohorts
    )
    for item in [] if sides.paired else usable_marks(sides.cohorts[0]):
        if grows and item.kind in ("total", "subtotal"):
            continue
        other = _matching_mark(item, *sides.cohorts)
        if not other or other not in usable_marks(sides.cohorts[1]):
            continue
        if not (item.maximum and other.maximum) or item.maximum == other.maximum:
            yield item, other


def _mark_rows(sides: _Sides, *items: Graded) -> list[dict[str, Any]]:
    pairs = list(zip(sides.cohorts, items, strict=True))
    marks = [cohort.records.marks(graded) for cohort, graded in pairs]
    passes = [cohort.records.passed(graded) for cohort, graded in pairs]
    rows = []
    for measure, unit, values in (("mean", "mean", marks), ("passed", "share", passes)):
        known = [c.known(v, c.members) for c, v in zip(sides.cohorts, values, strict=True)]
        if all(map(may_show, sides.cohorts, values, map(len, known))):
            rows.append(sides.row(("marks", measure, items[0].label), unit, *known))
    return rows


def _verdicts(sides: _Sides, pair: tuple[Series, Series]) -> dict[str, Any]:
    row: dict[str, Any] = {"name": pair[0].name}
    for name, cohort, series in zip(_SIDES, sides.cohorts, pair, strict=True):
        run = CoreGroup(cohort, series).run
        row |= {f"{name}_verdict": run.verdict, f"{name}_holds_to": run.holds_to}
    return row


def _matching_activities(first: Cohort, second: Cohort) -> list[tuple[Item, Item]]:
    theirs = {(fold(item.name), item.verb): item for item in second.activities}
    pairs = ((item, theirs.get((fold(item.name), item.verb))) for item in first.activities)
    return [(ours, other) for ours, other in pairs if other]


def _any_of_each_kind(cohort: Cohort) -> dict[str, Item]:
    kinds = by_kind(cohort.activities)
    return {kind: combined_item("any", kinds[kind]) for kind in kinds.keys() - {"activity"}}


def _stem(series: Series) -> tuple[str, str]:
    first = series.items[0]
    return first.verb, re.split(r"\d", fold(first.name))[0]


def _nameless(item: Graded) -> str:
    """The item's name without an id or a year, which change from run to run."""
    return fold(re.sub(r"\d{4,}", "", item.name))
