"""Pruning by improvement: a longer rule must be more confident than every shorter one within it."""

from collections.abc import Callable
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]

# What one call of `count_sets` costs here, besides its counting.
ROUND_WORK = 50_000
SET_WORK = 40
_SETS_PER_ROUND = 4_096


def improving(
    antecedents: Numbers,
    consequents: Numbers,
    antecedent_counts: Numbers,
    counts: Numbers,
    min_improvement: float,
    count_sets: Callable[[Numbers], Numbers],
) -> Numbers:
    """The positions of the rules that gain `min_improvement`, and above 0, over each shorter rule.

    The two sides are matrices with a row of items for each rule, and `count_sets` counts the rows
    of such a matrix. An antecedent has exponentially many parts, so it should raise past a limit.
    """
    kept, size = np.arange(len(counts)), antecedents.shape[1]
    # The largest parts come first, as they remove the most rules.
    for smaller in range(size - 1, 0, -1):
        waiting = combinations(range(size), smaller)
        while len(kept) and (parts := list(islice(waiting, 1 + _SETS_PER_ROUND // len(kept)))):
            shorter = antecedents[kept][:, parts].reshape(-1, smaller)
            rule = kept.repeat(len(parts))
            x, xy = count_sets(shorter), count_sets(np.hstack([shorter, consequents[rule]]))
            gain = (counts[rule] * x - xy * antecedent_counts[rule]) / (antecedent_counts[rule] * x)
            least = gain.reshape(-1, len(parts)).min(axis=1)
            kept = kept[(least > 0) & (least >= min_improvement)]
    return kept
