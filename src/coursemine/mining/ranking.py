"""The best k rules so far, and what they rule out for the rest of the search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.columns import bytes_in
from coursemine.mining.measures import MEASURES, measure_named
from coursemine.mining.pieces import NEVER, Frontier

Numbers = NDArray[Any]

_STAIRS = 24


def check_ranking(by: str) -> None:
    if not measure_named(by).ranks:
        usable = ", ".join(name for name, measure in MEASURES.items() if measure.ranks)
        raise SettingError(
            _(
                "The best rules cannot be found by {measure}. Choose from: {names}.",
                measure=by,
                names=usable,
            )
        )


def scores(by: str, n: int, x: Numbers, y: Numbers, xy: Numbers) -> Numbers:
    """Higher is better. A rule whose measure is undefined comes last."""
    measure, counts = MEASURES[by], np.array(np.broadcast_arrays(n, x, y, xy), np.float64)
    with np.errstate(all="ignore"):
        values = measure.compute(*counts.reshape(4, -1)).reshape(counts.shape[1:])
    return np.where(np.isfinite(values), measure.ranks * values, -np.inf)


class Bar(NamedTuple):
    """The last of the best rules, which another must beat."""

    score: float = -np.inf
    together: float = 0
    length: int = 0

    def passed_by(self, score: Numbers, count: Numbers, length: int) -> Numbers:
        tied = count >= self.together if length <= self.length else count > self.together
        return np.asarray((score > self.score) | ((score == self.score) & tied))


class Best:
    """Rules rank by score, then higher count, then fewer items, then by their sides' items."""

    def __init__(self, top: int, by: str, n: int) -> None:
        self.top, self.by, self.n = top, by, n
        self.bar = Bar()
        self._frames: list[pl.DataFrame] = []
        self._unsorted = 0

    def offer(self, rules: pl.DataFrame, length: int) -> None:
        """Take in a frame of rules that all have this many items."""
        x, y, xy = (rules[c].to_numpy() for c in ("antecedent_count", "consequent_count", "count"))
        score = scores(self.by, self.n, x, y, xy)
        rules = rules.with_columns(score=score, length=length)
        rules = rules.filter(self.bar.passed_by(score, xy, length))
        if rules.height:
            self._frames.append(rules)
            self._unsorted += rules.height
            if self._unsorted * 4 >= self.top:
                self._sort()

    @property
    def size(self) -> int:
        return sum(map(bytes_in, self._frames))

    def frames(self) -> list[pl.DataFrame]:
        if self._unsorted:
            self._sort()
        return [frame.drop("score", "length") for frame in self._frames]

    def _sort(self) -> None:
        rules = pl.concat(self._frames)
        if rules.height > self.top:
            rules = rules.filter(pl.col("score") >= pl.col("score").top_k(self.top).min())
        keys = ["score", "count", "length", "antecedent", "consequent"]
        rules = rules.sort(keys, descending=[True, True, False, False, False]).head(self.top)
        self._frames, self._unsorted = [rules], 0
        if rules.height == self.top:
            self.bar = Bar(*rules.select(keys[:3]).row(-1))

    def within_reach(self, y: Numbers, length: int, exceptions: Numbers | int = 0) -> Numbers:
        """Whether a consequent with each of these counts can be in one of the best rules."""
        return self._passes(y + exceptions, y, y, length)

    def frontier(self, consequent_counts: Numbers, min_count: int, length: int) -> Frontier:
        """Turn the bar into whole numbers, so that a search needs to know no measure."""
        y, places = np.unique(consequent_counts, return_inverse=True)
        least = _first(lambda xy: self._passes(xy, y, xy, length), np.full_like(y, min_count), y)
        growth = (np.maximum(y, least) / least)[:, None] ** (np.arange(_STAIRS) / _STAIRS)
        y = y[:, None]
        edges = np.minimum(np.ceil(least[:, None] * growth).astype(np.int64), y)
        tops = np.hstack([np.maximum(edges[:, 1:] - 1, edges[:, :-1]), y])
        too_many = _first(
            lambda misses: ~self._passes(tops + misses, y, tops, length), 0 * tops, self.n - y
        )
        edges[least > y[:, 0]] = NEVER
        misses = np.maximum.accumulate(too_many - 1, axis=1)
        return Frontier(edges.astype(np.int32)[places], misses.astype(np.int32)[places])

    def _passes(self, x: Numbers, y: Numbers, xy: Numbers, length: int) -> Numbers:
        """Whether a rule with these counts, or with fewer rows in common, can pass the bar."""
        score = scores(self.by, self.n, x, y, xy)
        # Some measures are undefined when every row has X, and defined again with one row fewer.
        undefined = (x >= self.n) & (score == -np.inf)
        if undefined.any():
            score = np.where(undefined, scores(self.by, self.n, x - 1, y, xy - 1), score)
        return self.bar.passed_by(score, xy, length)


def _first(holds: Callable[[Numbers], Numbers], low: Numbers, high: Numbers) -> Numbers:
    """The least values from low to high for which a rising condition holds, else high + 1."""
    high = np.broadcast_to(high + 1, low.shape)
    while (open_ := low < high).any():
        middle = (low + high) // 2
        held = holds(middle)
        low, high = np.where(open_ & ~held, middle + 1, low), np.where(open_ & held, middle, high)
    return low
