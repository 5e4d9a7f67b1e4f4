"""Each question's exact marks, from the rounded ones of a Grades download or from the totals.

A download scales marks to the quiz's grade and rounds them: half a mark of 11 shows as 0.45 of
0.91. A Responses download has only totals, but each is a sum of what its responses are worth.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
_MOST_MARKS = 400
_DENOMINATORS = (1, 2, 3, 4, 5, 6, 8, 10)
# With fewer attempts to spare, totals may fit by chance.
_TO_CONFIRM = 3
_MOST_PARTLY_RIGHT = 60
_MOST_RESPONSES = 1000


@dataclass(frozen=True)
class Scale:
    maximum: float
    rounding: float  # how far a shown mark can be from the true one

    @classmethod
    def of(cls, header: str) -> "Scale":
        whole, *decimals = re.split("[.,٫]", header.rpartition("/")[2].strip())
        places = "".join(decimals)
        return cls(float(f"{whole}.{places}"), 0.5 * 10.0 ** -len(places) + 1e-9)


def exact_maxima(shown: Numbers, total: float, rounding: float) -> Numbers:
    """The maxima in the simplest whole proportions that round to those shown."""
    if total > 0:
        sums = np.arange(1, _MOST_MARKS + 1)[:, None]
        whole = np.round(shown * sums / total)
        maxima = whole * total / sums
        fits = (whole.sum(axis=1) == sums[:, 0]) & (abs(maxima - shown) <= rounding).all(axis=1)
        if fits.any():
            return np.asarray(maxima[fits.argmax()])
    return shown


def exact_credits(marks: Numbers, maxima: Numbers, rounding: float) -> Numbers:
    """Each mark's share of its maximum, as the simplest fraction that rounds to it."""
    shares = np.divide(marks, maxima, out=np.full(marks.shape, np.nan), where=maxima > 0)
    credits: Numbers = shares
    for denominator in reversed(_DENOMINATORS):
        simple = np.round(shares * denominator) / denominator
        credits = np.where(abs(simple * maxima - marks) <= rounding, simple, credits)
    return credits + 0.0  # no negative zero


def from_totals(told: pl.DataFrame, totals: pl.Series, scale: Scale) -> tuple[pl.Series, pl.Series]:
    """The credit and maximum of each answer. `told` has all attempts' answers, slot after slot.

    Its `given` numbers the different responses, and `is_key` is null without a right answer.
    Where no marks explain the totals, only an `is_plain` choice of one option is marked.
    """
    shape = (told["slot"].n_unique(), len(totals))
    given = told["given"].fill_null(0).to_numpy().astype(np.intp).reshape(shape)
    if shape[0] == 1 and scale.maximum > 0:
        return totals / scale.maximum, pl.repeat(scale.maximum, len(totals), eager=True)
    known = totals.is_not_null().to_numpy()
    sums = totals.to_numpy()[known]
    right = told["is_key"].fill_null(False).to_numpy().reshape(shape)
    if not told["is_key"].count():
        right = np.isin(given, _likely_key(given[:, known], sums))
    if fit := _fit(given[:, known], right[:, known], sums, scale):
        maxima, worth = fit
        each = np.repeat(maxima, shape[1])
        partly = pl.Series(given.ravel()).replace_strict(worth, default=0.0).to_numpy()
        credit = exact_credits(np.where(right.ravel(), each, partly), each, 2 * scale.rounding)
        # The responses of an attempt without a total took no part in the fit.
        credit[np.tile(~known, shape[0]) & ~right.ravel()] = np.nan
        return pl.Series(credit, nan_to_null=True), pl.Series(each)
    plain = told.select(pl.when("is_plain").then("is_key").cast(pl.Float64)).to_series()
    return plain, plain.clear(len(plain))


def _likely_key(given: NDArray[np.intp], totals: Numbers) -> list[int]:
    """The response in each slot that adds most to the total."""
    responses = [(slot, r) for slot, row in enumerate(given) for r in np.unique(row[row > 0])]
    if not 0 < len(responses) <= min(_MOST_RESPONSES, len(totals)):
        return []
    chosen = np.array([given[slot] == response for slot, response in responses], dtype=float)
    worth = np.linalg.lstsq(chosen.T, totals)[0]
    best = {responses[at][0]: int(responses[at][1]) for at in worth.argsort()}
    return list(best.values())


def _fit(
    given: NDArray[np.intp], right: NDArray[np.bool_], totals: Numbers, scale: Scale
) -> tuple[Numbers, dict[int, float]] | None:
    """Each slot's maximum, and the marks of other responses, if few of them explain all totals."""
    slots, attempts = given.shape
    if not attempts or scale.maximum <= 0:
        return None
    equal = np.full(slots, scale.maximum / slots)
    if (abs(equal @ right - totals) <= scale.rounding).all():
        return equal, {}
    # A perfect attempt would earn the quiz's maximum.
    columns = np.column_stack([right, np.ones(slots)])
    totals = np.append(totals, scale.maximum)
    others = np.column_stack([np.where(right, 0, given), np.zeros(slots, dtype=np.intp)])
    counts = np.maximum(np.bincount(others.ravel()), 1)
    partly: list[int] = []
    # Responses are picked to fit, so each takes more attempts to confirm than a slot does.
    spare = (attempts - slots - _TO_CONFIRM) // _TO_CONFIRM
    while len(partly) <= min(spare, _MOST_PARTLY_RIGHT):
        worth = np.linalg.lstsq(columns.T, totals)[0]
        left = totals - worth @ columns
        if (abs(left) <= 2 * scale.rounding).all():
            maxima = exact_maxima(worth[:slots], scale.maximum, 2 * scale.rounding)
            is_sound = (maxima >= 0).all() and np.linalg.matrix_rank(columns) == len(columns)
            return (maxima, dict(zip(partly, worth[slots:], strict=True))) if is_sound else None
        gains = np.bincount(others.ravel(), np.tile(left, slots)) ** 2 / counts
        gains[0] = -1
        partly.append(int(gains.argmax()))
        columns = np.vstack([columns, (others == partly[-1]).any(axis=0)])
    return None
