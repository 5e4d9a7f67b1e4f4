"""Finding series of activities, such as Ex1 … Ex7, and their order of release."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item
from coursemine.cohort.names import Activity, fold, split
from coursemine.cohort.parsing import parse_list
from coursemine.cohort.presence import presence
from coursemine.cohort.weeks import first_uses
from coursemine.errors import SettingError
from coursemine.language import _

_NUMBER = re.compile(r"\d+")
# Without numbers in their names, these kinds still make a series, as do a table's columns.
_SERIES_KINDS = ("quiz", "assignment")
_LONGEST_UNNUMBERED = 20
_FOR_A_TEAM = 0.4
_JUST_OPENED = 14  # days
_JUST_ONE, _AT_ONCE = 1.15, timedelta(weeks=1)


@dataclass(frozen=True)
class Series:
    items: list[Item]

    @property
    def name(self) -> str:
        return " … ".join(dict.fromkeys([self.items[0].shown, self.items[-1].shown]))


def given_series(cohort: Cohort, written: str | Sequence[str]) -> Series:
    """The series as the user ordered it. What one pattern matches comes in order of release."""
    parts = split(written, ",") if isinstance(written, str) else written
    found = (_in_release_order(cohort, parse_list(cohort.records, part)) for part in parts)
    items = list({item.text: item for matched in found for item in matched}.values())
    if len(items) < 2:
        raise SettingError(_("A series needs at least two activities, such as Ex1,Ex2,Ex3."))
    return Series(items)


@once
def find_series(cohort: Cohort, shortest: int = defaults.SHORTEST_SERIES) -> list[Series]:
    """Series among the activities that students used, with the most used first."""
    counted = cohort.records.counted
    used = [
        item
        for item in cohort.activities
        if _activity(item).state != "deleted" and (item.values[counted] == 1).any()
    ]
    for_teams = _handed_in_by_teams(cohort, used)
    used = [item for item in used if item not in for_teams]
    found = _numbered(used, shortest)
    covered = {_activity(items[0]).kind for items in found}
    columns = () if cohort.records.has_times else ("activity",)
    for kind in (*_SERIES_KINDS, *columns):
        alike = [item for item in used if _activity(item).kind == kind]
        if kind not in covered and shortest <= len(alike) <= _LONGEST_UNNUMBERED:
            found.append(alike)
    found = [items for items in found if not _are_alternatives(cohort, items)]
    found.sort(key=lambda items: (items[0].verb == "viewed", -cohort.table(items).sum()))
    return [Series(_in_release_order(cohort, items)) for items in found]


def under_way(cohort: Cohort, series: Series) -> Series:
    """The series without its last activities, as long as only early birds have done them."""
    times, sizes = presence(cohort), (cohort.table(series.items) == 1).sum(axis=1)
    _first, last = times.stay()
    new_from = 7 * (np.fmax.reduce(last, initial=-np.inf) + 1) - _JUST_OPENED
    days = map(times.quartiles, series.items)
    is_new = np.array([own is not None and own[1] >= new_from for own in days])
    reached = sizes >= np.where(is_new, 0.5, defaults.TERM_WEEK) * sizes.max()
    return Series(series.items[: np.flatnonzero(reached)[-1] + 1])


def _handed_in_by_teams(cohort: Cohort, items: list[Item]) -> list[Item]:
    """Assignments that most open and few hand in, where for the others most who open them do.

    One member hands in for a team, and a log does not say so. The rest have not missed it.
    """
    records, shares = cohort.records, {}
    for item in items:
        if item.verb == "submitted" and records.can_tell("viewed", _activity(item)):
            opened = np.nansum(records.did("used", _activity(item))[records.counted])
            if 2 * opened > records.counted.sum():
                shares[item] = np.nansum(item.values[records.counted]) / opened
    usual = max(shares.values(), default=0)
    return [item for item, share in shares.items() if share < _FOR_A_TEAM * usual]


def _are_alternatives(cohort: Cohort, items: list[Item]) -> bool:
    """Whether each student does just one, and all at about one time: a copy for each group."""
    did = np.array([item.values[cohort.records.counted] == 1 for item in items])
    if did.sum() > _JUST_ONE * did.any(axis=0).sum():
        return False
    return any(max(times) - min(times) <= _AT_ONCE for times in _first_use(cohort, items))


def _numbered(items: list[Item], shortest: int) -> list[list[Item]]:
    """The series among numbered activities.

    Names that start alike and count on. Where numbers repeat, the rest of the name decides.
    """
    numbered = [item for item in items if _numbers(item)]
    found: list[list[Item]] = []
    for alike in _grouped(numbered, lambda item: (_activity(item).kind, _words(item)[0])):
        found += [alike] if _counts_on(alike) else filter(_counts_on, _grouped(alike, _words))
    return [series for series in found if len(series) >= shortest]


def _counts_on(items: list[Item]) -> bool:
    return len({_numbers(item) for item in items}) == len(items)


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _words(item: Item) -> tuple[str, ...]:
    return tuple(part.strip(" _-.:#") for part in _NUMBER.split(fold(_activity(item).name)))


def _numbers(item: Item) -> tuple[int, ...]:
    activity = _activity(item)
    # An id that stands in for a missing name counts nothing.
    numbers = _NUMBER.findall(activity.name)
    return tuple(int(n) for n in numbers if n != activity.lms_id or len(n) < 4)


def _activity(item: Item) -> Activity:
    assert item.activity
    return item.activity


def _in_release_order(cohort: Cohort, items: list[Item]) -> list[Item]:
    if len(items) < 2 or not all(item.activity for item in items):
        return items
    signs: list[list[Any]] = [
        [_activity(item).opens for item in items],
        [_activity(item).position for item in items],
        [_numbers(item) or None for item in items],
    ]
    known = [sign for sign in signs if None not in sign]
    if len(set(zip(*known, strict=True))) < len(items):
        known += _first_use(cohort, items)
    order = sorted(range(len(items)), key=lambda index: [sign[index] for sign in known])
    return [items[index] for index in order]


def _first_use(cohort: Cohort, items: list[Item]) -> list[list[Any]]:
    """The median time of each item's first use. One early look says nothing of when it was due."""
    firsts = first_uses(cohort.records.uses, items).group_by("label").agg(pl.col("time").median())
    middle = dict(firsts.rows())
    times = [middle.get(item.name) for item in items]
    return [] if None in times else [times]
