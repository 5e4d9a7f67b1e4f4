"""The search for the best k rules.

`Best` holds the best so far, and rules out those that cannot beat them. `BestSearch` tries one
length after another, because short rules are cheap to find and rule out many long ones.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.data.transactions import Transactions
from coursemine.mining.engine.arrays import Integers
from coursemine.mining.engine.pieces import (
    NEVER,
    NOTHING,
    Aim,
    Finish,
    Found,
    Frontier,
    Search,
    run_pieces,
)
from coursemine.mining.limits import Budget, bytes_in
from coursemine.mining.measures import MEASURES, measure_named, work_of
from coursemine.mining.search.columns import Labels
from coursemine.mining.search.consequents import Consequents, unchanged

Numbers = NDArray[Any]

_STAIRS = 24

CANDIDATE_WORK = 100
# Ruling out consequents costs about as much as the shortest rules did. It pays once a length has
# cost this many times that.
RULING_OUT_PAYS = 3
# Small pieces let the bar rise before much is written that will not last.
_CANDIDATES_PER_PIECE = 8_192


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
    """A measure's values, signed so that higher is better. Undefined values come last."""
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
    """The best rules so far: by score, then higher count, then fewer items, then by their items."""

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
        """The bar as limits on counts, so that the kernel needs to know no measure."""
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


@dataclass(frozen=True)
class BestSearch:
    """Offers `best` the rules of one search, from short antecedents to long ones."""

    best: Best
    search: Search
    baskets: Transactions
    labels: Labels
    consequents: Consequents
    min_count: int
    budget: Budget
    pool: Executor

    def lengths(self, finish: Finish, least: int, most: int | None) -> Iterator[tuple[int, int]]:
        """Offer `best` the rules whose antecedents have from `least` to `most` items.

        Between two lengths, yields the one that is done and the work that the next may take.
        """
        counts = np.pad(self.consequents.counts, (self.consequents.first, 0))
        costs: list[int] = []
        for size in count(least):
            before = self.budget.work
            if self._offer(finish, counts, size) < size or size == most:
                return
            costs.append(max(self.budget.work - before, 1))
            yield self._length(size), costs[-1] ** 2 // costs[-2:][0]
            if costs[-1] >= RULING_OUT_PAYS * costs[0] and self.best.bar != Bar():
                counts = self._still_possible(counts, size + 1)

    def _offer(self, finish: Finish, counts: Integers, size: int) -> int:
        """Search the antecedents of one size. Returns the size that was reached."""
        best, reach = self.best, 0

        @lru_cache(maxsize=1)
        def aim(_bar: Bar) -> Aim:
            rows = max(best.top, _CANDIDATES_PER_PIECE)
            return Aim(size, size, self._frontier(counts, size), rows)

        pieces = run_pieces(self.search, lambda: aim(best.bar), finish, self.budget, self.pool)
        for _task, piece in pieces:
            best.offer(piece.found, self._length(size))
            self.budget.spend(piece.found.height * (CANDIDATE_WORK + work_of([best.by], best.n)))
            self.budget.expect(best.size)
            reach = max(reach, piece.reach)
        return reach

    def _still_possible(self, counts: Integers, size: int) -> Integers:
        """The consequents' counts, with 0 for those that are out from this size of antecedent on.

        One of the best rules covers most of its consequent's rows, so only items that do so on
        their own can be in its antecedent. A row that has all those items and lacks the consequent
        is an exception to every such rule, and there may be too many of these.
        """
        covering, possible = self._covering_items(counts, size), np.zeros_like(counts)
        for rows, codes in covering.by_size():
            which, left = covering.consequents[rows], self.labels.items_of(codes)
            right = self.consequents.sets[which - self.consequents.first]
            x, x_work = self.baskets.counter.count(left)
            xy, xy_work = self.baskets.counter.count(np.hstack([left, right]))
            self.budget.spend(x_work + xy_work)
            kept = which[self.best.within_reach(counts[which], self._length(size), x - xy)]
            possible[kept] = counts[kept]
        return possible

    def _covering_items(self, counts: Integers, size: int) -> Found:
        """Each consequent that has any, with all the items that reach its least count."""
        least = np.ascontiguousarray(self._frontier(counts, size).edges[:, :1])
        any_misses = Frontier(least, np.full_like(least, self.baskets.n))
        aim, pairs = Aim(1, 1, any_misses, confident=False), [(NOTHING.consequents, NOTHING.codes)]
        for _task, piece in run_pieces(self.search, lambda: aim, unchanged, self.budget, self.pool):
            pairs.append((piece.found.consequents, piece.found.codes))
            self.budget.spend(len(piece.found.codes) * CANDIDATE_WORK)
        consequents, codes = map(np.concatenate, zip(*pairs, strict=True))
        order = np.argsort(consequents)
        distinct, starts = np.unique(consequents[order], return_index=True)
        starts = np.append(starts, len(codes))
        return NOTHING._replace(starts=starts, codes=codes[order], consequents=distinct)

    def _frontier(self, counts: Integers, size: int) -> Frontier:
        return self.best.frontier(counts[self.search.order], self.min_count, self._length(size))

    def _length(self, size: int) -> int:
        return size + int(self.consequents.sets.shape[1])
