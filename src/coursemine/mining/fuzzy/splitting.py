"""From the itemsets of a level to the rules within them."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from coursemine.mining.cells import Integers
from coursemine.mining.fuzzy.levels import Levels
from coursemine.mining.fuzzy.partition import Floats
from coursemine.mining.fuzzy.t_norms import DECIMALS
from coursemine.mining.pruning import ROUND_WORK, SET_WORK, improving

_ROUNDING = 2 * 10.0**-DECIMALS
_LOOKUP_WORK = 10


class Split(NamedTuple):
    """Rules whose sides have the same sizes, with a row of items for each side."""

    left: Integers
    right: Integers
    x: Floats
    xy: Floats

    def take(self, rows: Integers) -> "Split":
        return Split._make(column.take(rows, axis=0) for column in self)


def splits(
    levels: Levels, size: int, rows: slice = slice(None), max_consequent: int | None = 1
) -> Iterator[Split]:
    """The rules within these sets of a level that meet the constraints."""
    sets, xy, wanted = levels[size].sets[rows], levels[size].counts[rows], levels.wanted
    restricted = not (wanted.left.all() and wanted.right.all())
    for length in range(1, min(max_consequent or size, size - 1) + 1):
        for places in combinations(range(size), length):
            left, right = np.delete(sets, places, axis=1), sets[:, places]
            x = levels.counts(left)
            passes = xy >= x * float(wanted.min_confidence) - _ROUNDING
            if restricted:
                passes &= wanted.left[left].all(axis=1) & wanted.right[right].all(axis=1)
            found = Split(left, right, x, np.minimum(x, xy)).take(np.flatnonzero(passes))
            yield _pruned(levels, found)


def _pruned(levels: Levels, found: Split) -> Split:
    if (gain := levels.wanted.min_improvement) is None:
        return found

    def count(sets: Integers) -> Floats:
        levels.budget.spend(ROUND_WORK + len(sets) * SET_WORK + sets.size * _LOOKUP_WORK)
        return levels.counts(np.sort(sets))

    return found.take(improving(*found, max(gain - _ROUNDING, _ROUNDING), count))
