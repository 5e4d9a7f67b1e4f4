"""The counts of single rules, among the students for whom all of a rule's items are known."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any

import numpy as np
import polars as pl

from coursemine.analysis.records import Values, bits

_COUNTS = ("n", "antecedent_count", "consequent_count", "count", "unknown_count")
SCHEMA = pl.Schema(
    dict.fromkeys(["antecedent", "consequent"], pl.List(pl.Int64))
    | dict.fromkeys(_COUNTS, pl.Int64)
)

Places = Sequence[int]


class Counting:
    """`values` has a row for each item. A rule's sides list places in it."""

    def __init__(self, values: Values) -> None:
        self._has = [bits(row == 1) for row in values]
        self._known = [bits(~np.isnan(row)) for row in values]

    def rule(self, left: Places, right: Places) -> tuple[Any, ...]:
        """A row of `SCHEMA`."""
        known = self.all_known([*left, *right])
        x, y = self._with(left, -1), self._with(right, -1)
        counts = (known, known & x, known & y, x & y, x & ~known)
        return left, right, *map(int.bit_count, counts)

    def tells_of_few(self, left: Places, right: Places, results: set[int], smallest: int) -> bool:
        """Whether a count gives the `results` of a small group, or of all but a small group."""
        both = [*left, *right]
        known = self.all_known(both)
        groups = (
            self._with([other for other in counted if other != result], known)
            for counted in (left, right, both)
            for result in results.intersection(counted)
        )
        return any(
            0 < side.bit_count() < smallest for group in groups for side in (group, known ^ group)
        )

    def all_known(self, places: Places) -> int:
        return reduce(and_, (self._known[place] for place in places))

    def _with(self, places: Places, among: int) -> int:
        return reduce(and_, (self._has[place] for place in places), among)
