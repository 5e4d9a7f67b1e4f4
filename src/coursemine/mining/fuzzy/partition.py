"""Overlapping labels for a number, such as low, medium and high."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coursemine.errors import SettingError
from coursemine.language import _

Floats = NDArray[np.float64]

LABELS = ("low", "medium", "high")


@dataclass(frozen=True)
class Partition:
    """Each label holds fully over its core, and fades in a straight line to the next one's.

    The outer labels hold fully beyond their cores, so a number's memberships always sum to 1.
    """

    labels: tuple[str, ...]
    cores: tuple[tuple[float, float], ...]

    @classmethod
    def at(cls, places: Mapping[str, Any]) -> "Partition":
        """From a number or a range for each label, such as {"fail": 40, "pass": (50, 70)}."""
        _check_labels(list(places))
        cores = sorted((_core(label, place), label) for label, place in places.items())
        for (before, first), (after, second) in pairwise(cores):
            if before[1] >= after[0]:
                raise SettingError(
                    _(
                        "The labels {first} and {second} hold fully for the same number. "
                        "Leave a gap between them.",
                        first=repr(first),
                        second=repr(second),
                    )
                )
        rising, labels = zip(*cores, strict=True)
        return cls(labels, rising)

    @classmethod
    def by_quantiles(cls, numbers: ArrayLike, labels: Sequence[str] = LABELS) -> "Partition":
        """Each label peaks in the middle of an equal share of the numbers.

        Where ties put two peaks on one number, inner labels are dropped.
        """
        _check_labels(labels)
        known = np.asarray(numbers, np.float64)
        known = known[np.isfinite(known)]
        if not len(known) or known.min() == known.max():
            raise SettingError(_("Labels need at least two different numbers."))
        peaks = np.unique(np.quantile(known, (np.arange(len(labels)) + 0.5) / len(labels)))
        if len(peaks) == 1:
            sides = (known[known < peaks[0]], known[known > peaks[0]])
            peaks = np.unique([*peaks, *(np.median(side) for side in sides if len(side))])
        peaks = _readable(peaks if len(peaks) <= len(labels) else peaks[[0, -1]])
        kept = np.linspace(0, len(labels) - 1, len(peaks)).round().astype(int)
        return cls(tuple(labels[i] for i in kept), tuple((p, p) for p in peaks.tolist()))

    def memberships(self, numbers: ArrayLike) -> Floats:
        """A row for each label. NaN stays NaN."""
        knots, heights = np.ravel(self.cores), np.repeat(np.eye(len(self.labels)), 2, axis=1)
        given = np.asarray(numbers, np.float64)
        return np.array([np.interp(given, knots, height) for height in heights])


def _readable(peaks: Floats) -> Floats:
    """Rounded to about a hundredth of the smallest gap, so that what is shown is what is used."""
    return peaks.round(max(0, 1 - math.floor(math.log10(np.diff(peaks).min()))))


def _check_labels(labels: Sequence[str]) -> None:
    if isinstance(labels, str) or len(set(labels)) < max(2, len(labels)) or not all(labels):
        raise SettingError(_("Give two or more different labels, such as low, medium and high."))


def _core(label: str, place: Any) -> tuple[float, float]:
    try:
        start, end = np.broadcast_to(np.asarray(place, np.float64), 2).tolist()
    except (TypeError, ValueError):
        start = end = math.nan
    if not -math.inf < start <= end < math.inf:
        raise SettingError(
            _(
                "The label {label} needs a number or a rising range, not {value}.",
                label=repr(label),
                value=repr(place),
            )
        )
    return start, end
