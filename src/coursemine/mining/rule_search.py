"""Running a search for rules: listing them all, or finding the best."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from coursemine.errors import LimitError
from coursemine.mining.best_search import CANDIDATE_WORK, BestSearch
from coursemine.mining.bitsets.sets import SetCounter
from coursemine.mining.cells import Integers
from coursemine.mining.columns import Labels
from coursemine.mining.consequents import (
    Consequents,
    frequent_consequents,
    in_batches,
    search_with,
    single_consequents,
)
from coursemine.mining.find_itemsets import search_of
from coursemine.mining.limits import Budget
from coursemine.mining.measures import COUNTS, measure_columns, with_measures, work_of
from coursemine.mining.pieces import (
    NOTHING,
    Aim,
    Finish,
    Found,
    Search,
    list_all,
    workers,
)
from coursemine.mining.pruning import ROUND_WORK, SET_WORK, improving
from coursemine.mining.ranking import Best
from coursemine.mining.rule_request import RuleRequest
from coursemine.mining.significance import adjust
from coursemine.mining.transactions import Transactions, check_transactions


class RuleSearch:
    def __init__(self, baskets: Transactions, request: RuleRequest, budget: Budget) -> None:
        check_transactions(baskets)
        self.baskets = baskets.with_negations() if request.negate else baskets
        self.request, self.budget = request, budget
        self.constraints = request.constraints(self.baskets)
        self._labels = Labels(self.baskets.items)
        self._pruning = replace(budget)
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
                self._find_best(self._best, pool)
        finally:
            self._pruning.max_work = 0  # After a refusal or Ctrl-C, threads may still be pruning.
        for frame in self._best.frames():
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

    def _find_best(self, best: Best, pool: Executor) -> None:
        for search, consequents in self._searches(pool, self.budget):
            finish = self._frames(consequents, ())
            lengths = BestSearch(
                best,
                search,
                self.baskets,
                self._labels,
                consequents,
                self.constraints.min_count,
                self.budget,
                pool,
            )
            lengths.run(finish, *self._sizes(consequents))

    def _frames(self, consequents: Consequents, names: Sequence[str]) -> "_RuleFrames":
        gain = self.constraints.min_improvement
        counter = None if gain is None else self.baskets.counter
        return _RuleFrames(
            self._labels, self.baskets.n, consequents, names, counter, gain or 0, self._pruning
        )


@dataclass(frozen=True)
class _RuleFrames:
    """Prunes what a piece found and makes it a frame. It travels with the piece."""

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
