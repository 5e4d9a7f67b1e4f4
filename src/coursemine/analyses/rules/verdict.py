"""A rule's four counts, and the verdict on it: cosine first, then lift."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from operator import and_
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.cohort.records import Values, bits
from coursemine.mining.measures import with_measures

_COUNTS = ("n", "antecedent_count", "consequent_count", "count", "unknown_count")
SCHEMA = pl.Schema(
    dict.fromkeys(["antecedent", "consequent"], pl.List(pl.Int64))
    | dict.fromkeys(_COUNTS, pl.Int64)
)
# Students with the left side, and the p-value that so many must stay under.
_LIFT_ALONE_NEEDS = ((defaults.LIFT_ALONE_NEEDS, defaults.SIGNIFICANCE), (11, 0.01))
Places = Sequence[int]
MEASURES = [
    *("support", "confidence", "cosine", "lift", "added_value", "correlation"),
    *("p_value", "confidence_low", "confidence_high"),
]
_N, _X, _Y, _XY = (
    pl.col(name).cast(pl.Int64) for name in ("n", "antecedent_count", "consequent_count", "count")
)


class Counting:
    """Counts the students of a rule.

    `values` has a row for each item. A rule's sides list places in it.
    """

    def __init__(self, values: Values) -> None:
        self._has = [bits(row == 1) for row in values]
        self._known = [bits(~np.isnan(row)) for row in values]

    def rule(self, left: Places, right: Places) -> tuple[Any, ...]:
        """A rule's sides and counts, as a row of `SCHEMA`."""
        known = self.all_known([*left, *right])
        x, y = self._with(left, -1), self._with(right, -1)
        counts = (known, known & x, known & y, x & y, x & ~known)
        return left, right, *map(int.bit_count, counts)

    def tells_of_few(self, left: Places, right: Places, results: set[int], smallest: int) -> bool:
        """Whether a count gives the `results` of a small group."""
        both = [*left, *right]
        known = self.all_known(both)
        groups = (
            self._with([other for other in counted if other != result], known)
            for counted in (left, right, both)
            for result in results.intersection(counted)
        )
        return any(0 < group.bit_count() < smallest for group in groups)

    def all_known(self, places: Places) -> int:
        return reduce(and_, (self._known[place] for place in places))

    def _with(self, places: Places, among: int) -> int:
        return reduce(and_, (self._has[place] for place in places), among)


def judged(rules: pl.DataFrame) -> pl.DataFrame:
    """Add the measures, `verdict`, `keep` and `borderline` to rules with their four counts."""
    cosine = _cosine_over(defaults.COSINE_PASSES) > 0
    lift = _lift_over(defaults.LIFT_PASSES) > 0
    lift_is_enough = pl.any_horizontal(
        (students <= _X) & (pl.col("p_value") < limit) for students, limit in _LIFT_ALONE_NEEDS
    )
    near = defaults.BORDERLINE
    near_cosine = (_cosine_over(defaults.COSINE_PASSES - near) >= 0) & (
        _cosine_over(defaults.COSINE_PASSES + near) <= 0
    )
    near_lift = (_lift_over(defaults.LIFT_PASSES - near) >= 0) & (
        _lift_over(defaults.LIFT_PASSES + near) <= 0
    )
    return with_measures(rules, MEASURES).with_columns(
        verdict=pl.when(cosine & lift)
        .then(pl.lit("both"))
        .when(cosine)
        .then(pl.lit("cosine_only"))
        .when(lift)
        .then(pl.lit("lift_only"))
        .otherwise(pl.lit("neither")),
        keep=cosine | (lift & lift_is_enough),
        borderline=(_XY > 0) & (near_cosine | near_lift),
    )


def _cosine_over(limit: Fraction) -> pl.Expr:
    return _XY * _XY * limit.denominator**2 - _X * _Y * limit.numerator**2


def _lift_over(limit: Fraction) -> pl.Expr:
    return _XY * _N * limit.denominator - _X * _Y * limit.numerator
