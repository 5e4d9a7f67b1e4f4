"""Which itemsets go into a level, in the method of the paper on Rényi fuzzy association rules.

A value of a column with d values has membership 1/d, and an itemset scores its count times its
largest membership.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.cells import Integers
from coursemine.mining.constraints import Flags
from coursemine.mining.fuzzy.levels import Levels
from coursemine.mining.fuzzy.partition import Floats
from coursemine.mining.fuzzy.t_norms import DECIMALS


class Candidates(NamedTuple):
    sets: Integers
    counts: Floats
    kept: Flags


@dataclass(frozen=True)
class Thresholds:
    """Level k keeps the sets that score at least δk and whose subsets were all kept."""

    column_sizes: Integers  # for each item, the d of its column
    min_counts: Floats  # for each item, the count that any set with it needs as well
    min_scores: Sequence[float]  # the last one also serves the levels after it
    record: bool = False
    seen: list[Candidates] = field(default_factory=list)

    def memberships(self, sets: Integers) -> Floats:
        return np.asarray(1 / self.column_sizes[sets].min(axis=1))

    def scores(self, sets: Integers, counts: Floats) -> Floats:
        return np.asarray(counts / self.column_sizes[sets].min(axis=1))

    def min_score(self, size: int) -> float:
        return self.min_scores[min(size, len(self.min_scores)) - 1]

    def __call__(self, levels: Levels, sets: Integers, counts: Floats) -> Flags:
        size = sets.shape[1]
        kept = self.scores(sets, counts).round(DECIMALS) >= round(self.min_score(size), DECIMALS)
        kept &= (counts > 0) & (counts >= self.min_counts[sets].max(axis=1))
        # A score can rise with an item more, so no subset is sure to have been kept.
        possible = np.ones(len(sets), np.bool_)
        for place in range(size - 2):
            possible &= levels.places(np.delete(sets, place, axis=1)) >= 0
        if self.record:
            levels.budget.keep(sets.nbytes + counts.nbytes)
            self.seen.append(Candidates(sets[possible], counts[possible], kept[possible]))
        return np.asarray(kept & possible)


def min_score_of(given: Any) -> float:
    try:
        score = float(given)
    except (TypeError, ValueError):
        score = math.nan
    if not 0 <= score < math.inf:
        raise SettingError(
            _("A minimum score (δ) must be a number of 0 or more, not {value}.", value=given)
        )
    return score
