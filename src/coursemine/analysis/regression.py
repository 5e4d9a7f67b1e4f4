"""The least-squares slope of a mark on one thing, with other things held fixed."""

from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from coursemine.analysis import defaults
from coursemine.analysis.records import Values

_NOTHING_LEFT = 1e-9


@dataclass(frozen=True)
class Slope:
    value: float
    error: float  # assumes that marks spread alike everywhere
    robust_error: float  # HC3, which does not
    freedom: int

    @property
    def p_value(self) -> float:
        """Two-sided, from the larger error: each is too small for some small, uneven groups."""
        from scipy.special import stdtr

        error = max(self.error, self.robust_error, _NOTHING_LEFT)
        return 2 * float(stdtr(self.freedom, -abs(self.value) / error))

    def interval(self, *, robust: bool = False) -> tuple[float, float]:
        from scipy.special import stdtrit

        error = max(self.error, self.robust_error) if robust else self.error
        margin = float(stdtrit(self.freedom, 1 - defaults.SIGNIFICANCE / 2)) * error
        return self.value - margin, self.value + margin


def slope(y: Values, x: Values, *fixed: Values) -> Slope | None:
    """Uses the students for whom all is known. None if x adds nothing to what is held fixed."""
    columns = np.column_stack([y, x, np.ones(len(y)), *fixed])
    columns = columns[~np.isnan(columns).any(axis=1)]
    if len(columns) < 3:
        return None
    vectors, weights, _rotation = np.linalg.svd(columns[:, 2:], full_matrices=False)
    basis = vectors[:, weights > weights[0] * _NOTHING_LEFT]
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


def _settled(value: SupportsFloat) -> float:
    """The last digits depend on the order of the students, which each reading draws anew."""
    return float(f"{float(value):.10g}")
