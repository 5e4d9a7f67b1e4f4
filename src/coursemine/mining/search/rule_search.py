"""A search for rules: checking its options, running it, and pruning by improvement."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coursemine.errors import LimitError, SettingError
from coursemine.language import _
from coursemine.mining.constraints import Constraints, least_count, listed, share, whole_or_none
from coursemine.mining.data.transactions import Transactions, check_transactions
from coursemine.mining.engine.arrays import Integers
from coursemine.mining.engine.counting import SetCounter
from coursemine.mining.engine.pieces import NOTHING, Aim, Finish, Found, Search, list_all, workers
from coursemine.mining.limits import Budget
from coursemine.mining.measures import (
    COUNTS,
    DEFAULT_MEASURES,
    measure_columns,
    measure_named,
    with_measures,
    work_of,
)
from coursemine.mining.search.columns import Labels
from coursemine.mining.search.consequents import (
    Consequents,
    frequent_consequents,
    in_batches,
    search_with,
    single_consequents,
)
from coursemine.mining.search.itemsets import search_of
from coursemine.mining.search.ranking import CANDIDATE_WORK, Best, BestSearch, check_ranking
from coursemine.mining.significance import adjust, check_correction, search_space

Numbers = NDArray[Any]

# What one call of `count_sets` costs in `improving`, besides its counting.
ROUND_WORK = 50_000
SET_WORK = 40
_SETS_PER_ROUND = 4_096


@dataclass
class RuleRequest:
    """The options of `rules`, checked."""

    min_count: int | None = None
    min_support: float | None = None
    min_confidence: float | None = None
    min_length: int = 2
    max_length: int | None = None
    max_consequent: int | None = 1
    antecedents: Iterable[Any] | None = None
    consequents: Iterable[Any] | None = None
    negate: bool = False
    exclusive: Iterable[Iterable[Any]] = ()
    top: int | None = None
    by: str = "cosine"
    min_improvement: float | None = None
    measures: Iterable[str] | None = None
    correction: str | None = None

    def __post_init__(self) -> None:
        self.min_length = max(whole_or_none("min_length", self.min_length) or 2, 2)
        self.max_length = whole_or_none("max_length", self.max_length)
        self.max_consequent = whole_or_none("max_consequent", self.max_consequent)
        self.top = whole_or_none("top", self.top)
        if self.max_length is not None and self.max_length < self.min_length:
            raise SettingError(
                _(
                    "{setting.max_length} counts the items on both sides, so it is at least "
                    "{least}.",
                    least=self.min_length,
                )
            )
        check_ranking(self.by)
        if self.correction is not None:
            check_correction(self.correction)
        self.measures = measure_names(self.measures)

    def columns(self) -> list[str]:
        """The measures asked for, and those that the other options imply."""
        implied = [self.by] * bool(self.top) + ["p_value"] * bool(self.correction)
        return list(dict.fromkeys([*measure_names(self.measures), *implied]))

    def constraints(self, baskets: Transactions) -> Constraints:
        gain = self.min_improvement
        return Constraints(
            "rules",
            least_count(baskets.n, self.min_count, self.min_support),
            left=baskets.flags(self.antecedents),
            right=baskets.flags(self.consequents),
            groups=baskets.groups(self.exclusive),
            min_confidence=share("min_confidence", self.min_confidence or 0),
            min_improvement=None if gain is None else float(share("min_improvement", gain)),
        )

    def tests(self, constraints: Constraints) -> int:
        """The number of rules that the sides and lengths allow, whatever their counts."""
        left, right = constraints.left, constraints.right
        return search_space(
            int(np.count_nonzero(left)),
            int(np.count_nonzero(right)),
            shared=int(np.count_nonzero(left & right)),
            max_length=self.max_length,
            max_consequent=self.max_consequent,
        )


def measure_names(measures: Iterable[str] | None) -> list[str]:
    names = list(DEFAULT_MEASURES) if measures is None else listed(measures)
    for name in names:
        measure_named(name)
    return list(dict.fromkeys(names))


class RuleSearch:
    """One search for rules, which lists them all or finds the best.

    With `may_shorten`, the best rules of any length that would pass the limit of work are the best
    up to a length, which is then in `shortened`.
    """

    def __init__(
        self, baskets: Transactions, request: RuleRequest, budget: Budget, may_shorten: bool = False
    ) -> None:
        check_transactions(baskets)
        self.baskets = baskets.with_negations() if request.negate else baskets
        self.request, self.budget = request, budget
        self.constraints = request.constraints(self.baskets)
        self._labels = Labels(self.baskets.items)
        self._pruning = replace(budget)
        self._may_shorten = may_shorten and not request.max_length and request.max_consequent == 1
        self.shortened: int | None = None
        self._best = Best(request.top, request.by, baskets.n) if request.top else None

    def batches(self, executor: Executor | None) -> Iterator[tuple[Any, pl.DataFrame]]:
        """Frames of rules, each with its place in the result. The first is empty."""
        names = self.request.columns()
        yield (), self._frames(single_consequents(self.baskets), names)(NOTHING)[0]
        try:
            with workers(executor) as pool:
                if self._best is None:
                    yield from list_all(partial(self._listings, pool), self.budget, pool)
                    return
                frames = self._find_best(self._best, pool)
        finally:
            self._pruning.max_work = 0  # After a refusal or Ctrl-C, threads may still be pruning.
        for frame in frames:
            yield (0,), with_measures(self._with_n(frame), names).drop("n")

    def completed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A batch, or all of them together, with the columns that the search leaves out."""
        if method := self.request.correction:
            tests = self.request.tests(self.constraints)
            frame = frame.with_columns(p_adjusted=adjust(frame["p_value"], method, tests))
        return self._with_n(frame)

    def _with_n(self, frame: pl.DataFrame) -> pl.DataFrame:
        # As a literal it takes no memory.
        n = pl.lit(self.baskets.n, pl.Int64).alias("n")
        return frame.select(*frame.columns[:2], n, *frame.columns[2:])

    def _listings(self, pool: Executor, budget: Budget) -> Iterator[tuple[Search, Aim, Finish]]:
        self._pruning.work = 0  # A large result is listed twice.
        for search, consequents in self._searches(pool, budget):
            finish = self._frames(consequents, self.request.columns())
            yield search, Aim(*self._sizes(consequents)), finish

    def _searches(self, pool: Executor, budget: Budget) -> Iterator[tuple[Search, Consequents]]:
        baskets, labels, request = self.baskets, self._labels, self.request
        yield search_of(baskets, labels, self.constraints), single_consequents(baskets)
        longest = request.max_length or len(baskets.items)
        for size in range(2, min(request.max_consequent or longest, longest - 1) + 1):
            counts = np.arange(self.constraints.min_count, baskets.n + 1)
            if not len(counts := counts[self._worthwhile(counts, size)]):
                return
            wanted = replace(self.constraints, min_count=int(counts[0]))
            sets = frequent_consequents(baskets, labels, wanted, size, budget, pool)
            if not len(sets.counts):
                return
            for batch in in_batches(sets, partial(self._worthwhile, size=size)):
                yield search_with(baskets, labels, self.constraints, batch, budget), batch

    def _worthwhile(self, counts: Integers, size: int) -> np.ndarray:
        if self._best:
            return self._best.within_reach(counts, size + 1)
        return np.ones(len(counts), np.bool_)

    def _sizes(self, consequents: Consequents) -> tuple[int, int | None]:
        """The least and the most items in an antecedent."""
        size, longest = consequents.sets.shape[1], self.request.max_length
        return max(self.request.min_length - size, 1), longest and longest - size

    def _find_best(self, best: Best, pool: Executor) -> list[pl.DataFrame]:
        done: tuple[int, list[pl.DataFrame]] | None = None
        try:
            for length, next_work in self._lengths(best, pool):
                if self._may_shorten:
                    done = length, best.frames()
                    replace(self.budget).spend(next_work)
        except LimitError:
            if not done:
                raise
            self.shortened, frames = done
            return frames
        return best.frames()

    def _lengths(self, best: Best, pool: Executor) -> Iterator[tuple[int, int]]:
        for search, consequents in self._searches(pool, self.budget):
            finish = self._frames(consequents, ())
            ranking = BestSearch(
                best,
                search,
                self.baskets,
                self._labels,
                consequents,
                self.constraints.min_count,
                self.budget,
                pool,
            )
            yield from ranking.lengths(finish, *self._sizes(consequents))

    def _frames(self, consequents: Consequents, names: Sequence[str]) -> "_RuleFrames":
        gain = self.constraints.min_improvement
        counter = None if gain is None else self.baskets.counter
        return _RuleFrames(
            self._labels, self.baskets.n, consequents, names, counter, gain or 0, self._pruning
        )


@dataclass(frozen=True)
class _RuleFrames:
    """Prunes what a piece found and makes it a frame, in the worker that ran the piece."""

    labels: Labels
    n: int
    consequents: Consequents
    measures: Sequence[str]
    counter: SetCounter | None
    min_improvement: float
    pruning: Budget  # Shared by threads, so that all give up once they pass the limit together.

    def __call__(self, found: Found) -> tuple[pl.DataFrame, int]:
        found, work = self._pruned(found, self.counter) if self.counter else (found, 0)
        which = found.consequents - self.consequents.first
        counts = [found.antecedent_counts, self.consequents.counts.take(which), found.counts]
        everyone = np.broadcast_to(self.n, len(which))
        frame = pl.DataFrame(
            [
                self.labels.lists("antecedent", found.starts, found.codes),
                self.labels.equal_lists("consequent", self.consequents.sets.take(which, axis=0)),
                *map(pl.Series, COUNTS[1:], counts),
                *measure_columns([everyone, *counts], self.measures),
            ]
        )
        return frame, work + len(which) * work_of(self.measures, self.n)

    def _pruned(self, found: Found, counter: SetCounter) -> tuple[Found, int]:
        kept, work = np.zeros(len(found.counts), np.bool_), [len(found.counts) * CANDIDATE_WORK]

        def count(sets: Integers) -> Integers:
            counts, counting = counter.count(sets)
            work.append(counting + ROUND_WORK + len(sets) * SET_WORK)
            self.pruning.spend(work[-1])
            return np.asarray(counts)

        try:
            for rows, codes in found.by_size():
                left = self.labels.items_of(codes)
                right = self.consequents.sets[found.consequents[rows] - self.consequents.first]
                x, xy = found.antecedent_counts[rows], found.counts[rows]
                kept[rows[improving(left, right, x, xy, self.min_improvement, count)]] = True
        except LimitError:  # The caller's own budget then refuses, in the caller's language.
            return NOTHING, int(self.pruning.max_work) + 1
        return found.take(np.flatnonzero(kept)), sum(work)


def improving(
    antecedents: Numbers,
    consequents: Numbers,
    antecedent_counts: Numbers,
    counts: Numbers,
    min_improvement: float,
    count_sets: Callable[[Numbers], Numbers],
) -> Numbers:
    """The positions of the rules that gain `min_improvement`, and above 0, over each shorter rule.

    The two sides are matrices with a row of items for each rule, and `count_sets` counts the rows
    of such a matrix. An antecedent has exponentially many parts, so it should raise past a limit.
    """
    kept, size = np.arange(len(counts)), antecedents.shape[1]
    # The largest parts come first, as they remove the most rules.
    for smaller in range(size - 1, 0, -1):
        waiting = combinations(range(size), smaller)
        while len(kept) and (parts := list(islice(waiting, 1 + _SETS_PER_ROUND // len(kept)))):
            shorter = antecedents[kept][:, parts].reshape(-1, smaller)
            rule = kept.repeat(len(parts))
            x, xy = count_sets(shorter), count_sets(np.hstack([shorter, consequents[rule]]))
            gain = (counts[rule] * x - xy * antecedent_counts[rule]) / (antecedent_counts[rule] * x)
            least = gain.reshape(-1, len(parts)).min(axis=1)
            kept = kept[(least > 0) & (least >= min_improvement)]
    return kept
