"""Rényi's entropy, in bits."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coursemine.errors import SettingError
from coursemine.language import _

# Nearer to 1 than this, the formula loses more digits than its limit is away.
_AS_ONE = 1e-8


def order_of(alpha: Any) -> float:
    try:
        order = float(alpha)
    except (TypeError, ValueError):
        order = math.nan
    if not 0 < order < math.inf:
        raise SettingError(
            _("α (alpha) must be a number above 0, such as 0.5, not {value}.", value=alpha)
        )
    return order


def renyi(weights: ArrayLike, alpha: float) -> NDArray[np.float64]:
    """log2(Σ pᵅ) / (1 − α) of the shares along the last axis. At α = 1 it is Shannon's entropy."""
    order, given = order_of(alpha), np.maximum(np.asarray(weights, np.float64), 0)
    with np.errstate(all="ignore"):
        shares = given / given.sum(axis=-1, keepdims=True)
        if abs(order - 1) < _AS_ONE:
            bits = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)
        else:
            # With the largest share taken out, a high order cannot make every term vanish.
            top = shares.max(axis=-1)
            rest = ((shares / top[..., None]) ** order).sum(axis=-1)
            bits = np.log2(top) * (order / (1 - order)) + np.log2(rest) / (1 - order)
    return np.asarray(np.abs(bits))


def of_confidence(confidence: ArrayLike, alpha: float) -> NDArray[np.float64]:
    """The entropy of "the rule holds" against "it does not"."""
    holds = np.asarray(confidence, np.float64)
    return renyi(np.stack([holds, 1 - holds], axis=-1), alpha)
