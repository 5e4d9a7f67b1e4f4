"""Activities of which students do just one, such as an upload for each tutor's group.

The files need not name the groups: they show in who did what.
"""

import re
from collections.abc import Sequence

import numpy as np

from coursemine.cohort.names import Activity, fold
from coursemine.cohort.records import Mask, Values

# Versions of one piece are done within days, by far fewer of the same students than by chance.
_SAME_DAYS, _OF_CHANCE, _CHANCE_SHOWS = 7, 0.25, 3
_WORD = re.compile(r"\d+|[^\W\d]+")
_ALIKE = 0.5  # of two names' words


def versions(
    activities: Sequence[Activity], done: Mask, times: Values, students: int
) -> tuple[list[list[int]], Mask]:
    """The places of each piece's versions, and which activities exclude another.

    `done` has a row for each activity. It alone would also pair one group's first upload with
    another's second, so the most alike names are joined first.
    """
    counts, sizes = done.astype(np.float32), done.sum(axis=1)
    kinds = np.array([activity.kind for activity in activities])
    gaps = np.abs(times[:, None] - times)
    near = (kinds[:, None] == kinds) & (gaps <= _SAME_DAYS)
    shared = (counts @ counts.T).astype(np.float64)
    exclusive = near & _exclude(shared, np.outer(sizes, sizes) / students)
    words = [set(_WORD.findall(fold(activity.label))) for activity in activities]
    pairs = [
        (-likeness, gaps[one, other], [one, other])
        for one, other in np.argwhere(np.triu(exclusive)).tolist()
        if (likeness := _likeness(words[one], words[other])) is not None
    ]
    sets = np.arange(len(activities))
    for *_order, pair in sorted(pairs):
        ones, others = (sets == sets[place] for place in pair)
        one, other = done[ones].any(axis=0), done[others].any(axis=0)
        chance = one.sum() * other.sum() / students
        if near[ones][:, others].all() and _exclude((one & other).sum(), chance):
            sets[ones | others] = sets[pair].min()
    places = [np.flatnonzero(sets == first).tolist() for first in np.unique(sets)]
    return places, exclusive.sum(axis=1) > 0


def _exclude(shared: Values, by_chance: Values) -> Mask:
    exclude: Mask = (by_chance >= _CHANCE_SHOWS) & (shared <= _OF_CHANCE * by_chance)
    return exclude


def _likeness(one: set[str], other: set[str]) -> float | None:
    """The share of words in common. None where it is low, and the numbers differ too."""
    share = len(one & other) / max(len(one | other), 1)
    return None if share < _ALIKE and any(map(str.isdigit, one ^ other)) else share
