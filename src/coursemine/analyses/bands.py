"""Students in a few bands by a number, such as how much they did, and how each band fared."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from coursemine.analyses import phrases
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.records import Mask, Values
from coursemine.privacy.marks import Statistics, statistics, usual_guard
from coursemine.render import formats

_LEAST_SHARE = 0.1  # of the students, for the lowest or the highest value to be a band by itself
_USUAL_SHARE = 0.25


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    students: int
    fared: Statistics

    @property
    def mean(self) -> float:
        assert self.fared.mean is not None  # `banded` leaves no band too small
        return self.fared.mean

    @property
    def span(self) -> str:
        return "–".join(dict.fromkeys(map(formats.count, [self.low, self.high])))


def banded(cohort: Cohort, values: Values, known: Mask) -> list[Mask]:
    """Up to three masks over the members, from low to high. Each has enough who are `known`.

    Members without a value are in none.
    """
    ranked = np.sort(values[known & ~np.isnan(values)])
    if len(ranked) < 2 * cohort.min_group:
        return []
    few, usual = (max(cohort.min_group, int(s * len(ranked))) for s in (_LEAST_SHARE, _USUAL_SHARE))
    low = ranked[0] if ranked[few - 1] == ranked[0] else _cut(ranked, usual, few)
    high = ranked[-1] if ranked[-few] == ranked[-1] else -_cut(-ranked[::-1], usual, few)
    inner = np.count_nonzero((ranked > low) & (ranked < high))
    if low >= high:  # most have one value, so the others are set against them
        edges = [np.nextafter(high, -np.inf)] if high == ranked[-1] else [low]
    else:
        edges = [low, np.nextafter(high, -np.inf)] if inner >= cohort.min_group else [low]
    bands = [(values > a) & (values <= b) for a, b in pairwise([-np.inf, *edges, np.inf])]
    return bands if all((band & known).sum() >= cohort.min_group for band in bands) else []


def _cut(ranked: Values, usual: int, few: int) -> float:
    """The highest value of the low band: near `usual` students, without taking in a large tie."""
    value = ranked[usual - 1]
    below, with_it = ranked.searchsorted(value), ranked.searchsorted(value, "right")
    return float(ranked[below - 1] if below >= few and with_it > 2 * usual else value)


def fared(
    cohort: Cohort,
    outcome: Outcome,
    values: Values,
    bands: list[Mask],
    shown: Outcome | None = None,
) -> list[Band]:
    """How each band did in the outcome, or in `shown`, which is derived from it."""
    groups = [cohort.widened(band) for band in bands]
    admitted = usual_guard(cohort, outcome).admits_parts(cohort.members, groups)
    return [
        Band(
            float(values[band].min()),
            float(values[band].max()),
            int(band.sum()),
            statistics(cohort, (shown or outcome).values, group, exact),
        )
        for band, group, exact in zip(bands, groups, admitted, strict=True)
    ]


def band_bars(
    bands: list[Band], outcome: Outcome, names: list[str]
) -> list[tuple[str, float, str]]:
    means = [band.mean for band in bands]
    return [(name, m, phrases.result(outcome, m)) for name, m in zip(names, means, strict=True)]
