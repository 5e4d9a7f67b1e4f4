"""Tests of chance, and least-squares fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from coursemine import defaults
from coursemine.cohort.records import Values
from coursemine.mining.significance import tails

_NEGLIGIBLE = 1e-20
_NOTHING_LEFT = 1e-9
_MOST_ROUNDS, _LONGEST_STEP, _CLOSE_ENOUGH = 40, 4, 1e-5


def overlap_chance(n: int, sizes: Sequence[int], observed: int) -> float:
    """The chance that `observed` or more of n students are in all of several random sets.

    Each set draws from the overlap so far, so the overlap's size is a chain of hypergeometric
    draws. Sizes with a negligible chance are dropped, which keeps large courses quick.
    """
    log_factorial = np.concatenate([[0], np.cumsum(np.log(np.arange(1, n + 1)))])

    def log_choose(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
        possible = (part >= 0) & (part <= whole)
        part = np.clip(part, 0, whole)
        ways = log_factorial[whole] - log_factorial[part] - log_factorial[whole - part]
        return np.where(possible, ways, -np.inf)

    overlaps, chances = np.array([sizes[0]]), np.ones(1)
    for size in sizes[1:]:
        margin = 5 * math.isqrt(int(overlaps[-1])) + 10  # ten standard deviations
        lowest, highest = overlaps[[0, -1]] * size // max(n, 1)
        after = np.arange(max(0, lowest - margin), min(size, highest + margin) + 1)
        before = overlaps[:, None]
        ways = log_choose(before, after) + log_choose(n - before, size - after)
        chances = chances @ np.exp(ways - log_choose(np.array(n), np.array(size)))
        kept = chances > _NEGLIGIBLE
        overlaps, chances = after[kept], chances[kept]
    return min(1.0, max(float(chances[overlaps >= observed].sum()), _NEGLIGIBLE))


def shares_differ(first: Values, second: Values) -> float:
    """Fisher's exact test, two-sided, of two groups' yes-or-no values."""
    n, x, y, xy = len(first) + len(second), len(first), first.sum() + second.sum(), first.sum()
    tables = np.array([[n, n], [x, x], [y, n - y], [xy, x - xy]], dtype=np.float64)
    return min(1.0, 2 * float(tails(*tables)[1].min()))


def pairs_differ(first: Values, second: Values) -> float:
    """The sign test of the same students twice. For yes or no it is McNemar's exact test."""
    from scipy.special import bdtr

    up, down = int((second > first).sum()), int((second < first).sum())
    return min(1.0, 2 * float(bdtr(min(up, down), up + down, 0.5))) if up + down else 1.0


@dataclass(frozen=True)
class Slope:
    value: float
    error: float  # assumes that marks spread alike everywhere
    robust_error: float  # HC3, which does not
    freedom: int

    @property
    def p_value(self) -> float:
        """The two-sided p-value, from the larger of the two standard errors.

        Each is too small for some small, uneven groups.
        """
        from scipy.special import stdtr

        error = max(self.error, self.robust_error, _NOTHING_LEFT)
        return 2 * float(stdtr(self.freedom, -abs(self.value) / error))

    def interval(self, *, robust: bool = False) -> tuple[float, float]:
        from scipy.special import stdtrit

        error = max(self.error, self.robust_error) if robust else self.error
        margin = float(stdtrit(self.freedom, 1 - defaults.SIGNIFICANCE / 2)) * error
        return self.value - margin, self.value + margin


def slope(y: Values, x: Values, *fixed: Values) -> Slope | None:
    """The least-squares slope of y on x, with `fixed` held constant.

    Uses the students for whom all is known. None if x adds nothing to what is held fixed.
    """
    columns = np.column_stack([y, x, np.ones(len(y)), *fixed])
    columns = columns[~np.isnan(columns).any(axis=1)]
    if len(columns) < 3:
        return None
    basis = _basis(columns[:, 2:])
    # What the fixed columns leave of y and x has the slope of the whole regression.
    y, x = (columns[:, :2] - basis @ (basis.T @ columns[:, :2])).T
    if np.abs(y).max() <= _NOTHING_LEFT * np.abs(columns[:, 0]).max():
        y = np.zeros_like(y)  # Rounding errors would otherwise get a slope and an interval.
    spread, freedom = float(x @ x), len(x) - basis.shape[1] - 1
    if spread < _NOTHING_LEFT or freedom < 1:
        return None
    value = float(x @ y) / spread
    residuals = y - value * x
    leverage = (basis**2).sum(axis=1) + x**2 / spread
    inflated = residuals / np.maximum(1 - leverage, _NOTHING_LEFT)
    error = np.sqrt(residuals @ residuals / freedom / spread)
    robust_error = np.linalg.norm(x * inflated) / spread
    return Slope(_settled(value), _settled(error), _settled(robust_error), freedom)


@dataclass(frozen=True)
class Gap:
    """A difference with its 95% interval."""

    value: float
    low: float
    high: float
    p_value: float


def mean_gap(y: Values, x: Values, *fixed: Values) -> Gap | None:
    fit = slope(y, x, *fixed)
    return Gap(fit.value, *fit.interval(), fit.p_value) if fit else None


def share_gap(y: Values, x: Values, *fixed: Values) -> Gap | None:
    """The share of those with x who have y, less what it would be without x. Both are 0 or 1.

    A straight line would give shares above 100%. This is a logistic regression, with Firth's
    penalty so that it has an answer where all of one side have y.
    """
    from scipy.special import expit, ndtr, ndtri

    columns = np.column_stack([y, x, np.ones(len(y)), *fixed])
    columns = columns[~np.isnan(columns).any(axis=1)]
    if not (straight := slope(*columns.T)):
        return None
    y, x = columns[:, :2].T
    if not np.ptp(y):
        return Gap(0.0, 0.0, 0.0, 1.0)
    design = np.column_stack([x, _basis(columns[:, 2:]) * np.sqrt(len(y))])
    weights = np.zeros(design.shape[1])
    for _round in range(_MOST_ROUNDS):
        fitted = expit(design @ weights)
        spread = fitted * (1 - fitted)
        covariance = np.linalg.pinv((design.T * spread) @ design, hermitian=True)
        leverage = spread * ((design @ covariance) * design).sum(axis=1)
        score = design.T @ (y - fitted + leverage * (0.5 - fitted))
        step = np.linalg.solve((design.T * spread * (1 + leverage)) @ design, score)
        weights += step / max(1, np.abs(design @ step).max() / _LONGEST_STEP)
        if np.abs(step).max() < _CLOSE_ENOUGH:
            break
    users = design[x == 1]
    with_x, without = expit(users @ weights), expit(users @ weights - weights[0])
    gradient = users.T @ (with_x * (1 - with_x) - without * (1 - without))
    gradient[0] = with_x @ (1 - with_x)
    error = max(np.sqrt(gradient @ covariance @ gradient) / len(users), straight.error)
    share, margin = y[x == 1].mean(), ndtri(1 - defaults.SIGNIFICANCE / 2) * error
    gap = float(np.clip((with_x - without).mean(), share - 1, share))
    p_value = max(2 * ndtr(-abs(weights[0]) / np.sqrt(covariance[0, 0])), straight.p_value)
    low, high = (round(float(np.clip(gap + side * margin, -1, 1)), 6) for side in (-1, 1))
    return Gap(round(gap, 6), low, high, _settled(p_value))


def _basis(columns: Values) -> Values:
    """Unit columns at right angles that span the same space."""
    vectors, weights, _rotation = np.linalg.svd(columns, full_matrices=False)
    basis: Values = vectors[:, weights > weights[0] * _NOTHING_LEFT]
    return basis


def _settled(value: SupportsFloat) -> float:
    """The value rounded to ten significant digits.

    The last digits depend on the order of the students, which each reading draws anew.
    """
    return float(f"{float(value):.10g}")
