"""The parts of a class that follow different timetables, and whom an activity is meant for."""

from collections.abc import Iterator, Sequence

import numpy as np

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item, group_items
from coursemine.cohort.presence import presence
from coursemine.cohort.records import Mask, Values

_SMALLEST = 8  # students, for a timetable to show in use alone
_DEPTH = 2  # of dividing in two
_ROUNDS = 25
# Of two timetables, the activities exclude each other: their mean correlation lies below this, and
# so many standard errors below zero.
_APART, _SURE = -0.03, 6
_ALIKE = 0.25  # more than half: so many students are on the same side as in a named group
_ELSEWHERE = 0.2  # an activity is not for a group that uses it this much less than another does


@once
def timetables(cohort: Cohort) -> list[Mask]:
    """Masks over the members: the groups, and the parts of the class that only their use shows."""
    return [*_groups(cohort), *unnamed_timetables(cohort)]


@once
def unnamed_timetables(cohort: Cohort) -> list[Mask]:
    """Such as the speakers of two languages, or lab groups that no file names."""
    items = [item for item in cohort.activities if cohort.having(item).sum() >= _SMALLEST]
    there = np.array([presence(cohort).there(item) for item in items], dtype=bool)
    did = np.where(there.reshape(len(items), cohort.n), cohort.table(items), np.nan)
    return list(_divided(did, _groups(cohort), np.ones(cohort.n, dtype=bool), _DEPTH))


@once
def _groups(cohort: Cohort) -> list[Mask]:
    groups = cohort.table(group_items(cohort.records)) == 1
    return [group for group in groups if cohort.min_group <= group.sum() < cohort.n]


def audience(cohort: Cohort, items: Sequence[Item]) -> Mask:
    """The members whom the items are meant for: all but parts of the class that hardly use them."""
    done = (cohort.table(items) == 1).mean(axis=0) if items else np.zeros(cohort.n)
    meant = np.ones(cohort.n, dtype=bool)
    for part in timetables(cohort):
        for side in (part, ~part):
            if done[~side].mean() < _ELSEWHERE * done[side].mean():
                meant &= side
    # Several small groups may each outdo the rest, which says nothing of whom it is for.
    return meant if 2 * done[meant].sum() > done.sum() else np.ones(cohort.n, dtype=bool)


def _divided(did: Values, named: list[Mask], among: Mask, depth: int) -> Iterator[Mask]:
    second = _second_timetable(did[:, among]) if depth else None
    if second is None:
        return
    alike = [group for group in named if abs((group[among] == second).mean() - 0.5) > _ALIKE]
    second = alike[0][among] if alike else second
    for side in (second, ~second):
        part = among.copy()
        part[among] = side
        yield from [] if alike else [part]
        yield from _divided(did, named, part, depth - 1)


def _second_timetable(did: Values) -> Mask | None:
    """One side of the main contrast in use, if those who do some things skip the others.

    `did` has a row for each activity, with NaN for students who were not there at its time.
    """
    did = did[((did == 1).sum(axis=1) >= _SMALLEST) & ((did == 0).sum(axis=1) >= _SMALLEST)]
    if len(did) < 4:
        return None
    known = ~np.isnan(did)
    mean, spread = (f(did, axis=1, keepdims=True) for f in (np.nanmean, np.nanstd))
    scores = np.nan_to_num((did - mean) / spread)
    beyond_keenness = (scores - scores.sum(axis=0) / known.sum(axis=0).clip(1)) * known
    weights = np.linalg.eigh(beyond_keenness @ beyond_keenness.T)[1][:, -1]
    telling = np.abs(weights) > np.abs(weights).max() / 3
    one, other = telling & (weights > 0), telling & (weights < 0)
    if min(one.sum(), other.sum()) < 2:
        return None
    pairs = max(1, int(known[one].sum(axis=0) @ known[other].sum(axis=0)))
    correlation = scores[one].sum(axis=0) @ scores[other].sum(axis=0) / pairs
    # The more activities the search for the contrast picks, the more it finds by luck.
    sure = max(_SURE, 2 + telling.sum() / 3)
    if correlation > min(_APART, -sure / np.sqrt(pairs)):
        return None
    leaning = weights @ beyond_keenness / (weights**2 @ known).clip(weights @ weights / 4)
    second = leaning > 0
    for _round in range(_ROUNDS):
        second = leaning > (leaning[second].mean() + leaning[~second].mean()) / 2
    return second if min(second.sum(), (~second).sum()) >= _SMALLEST else None
