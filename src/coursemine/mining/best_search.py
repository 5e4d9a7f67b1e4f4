"""The search for the best rules, one length after another: short rules cheaply set a high bar."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np

from coursemine.mining.cells import Integers
from coursemine.mining.columns import Labels
from coursemine.mining.consequents import Consequents, unchanged
from coursemine.mining.limits import Budget
from coursemine.mining.measures import work_of
from coursemine.mining.pieces import NOTHING, Aim, Finish, Found, Frontier, Search, run_pieces
from coursemine.mining.ranking import Bar, Best
from coursemine.mining.transactions import Transactions

CANDIDATE_WORK = 100
# Ruling out consequents costs about as much as the shortest rules did. It pays once a length has
# cost this many times that.
RULING_OUT_PAYS = 3
# Small pieces let the bar rise before much is written that will not last.
_CANDIDATES_PER_PIECE = 8_192


@dataclass(frozen=True)
class BestSearch:
    best: Best
    search: Search
    baskets: Transactions
    labels: Labels
    consequents: Consequents
    min_count: int
    budget: Budget
    pool: Executor

    def run(self, finish: Finish, least: int, most: int | None) -> None:
        """Offer `best` the rules whose antecedents have from `least` to `most` items."""
        counts = np.pad(self.consequents.counts, (self.consequents.first, 0))
        costs = []
        for size in count(least):
            before = self.budget.work
            if self._offer(finish, counts, size) < size or size == most:
                return
            costs.append(self.budget.work - before)
            if costs[-1] >= RULING_OUT_PAYS * costs[0] and self.best.bar != Bar():
                counts = self._still_possible(counts, size + 1)

    def _offer(self, finish: Finish, counts: Integers, size: int) -> int:
        """Search the antecedents of one size. Returns the size that was reached."""
        best, reach = self.best, 0

        @lru_cache(maxsize=1)
        def aim(_: Bar) -> Aim:
            rows = max(best.top, _CANDIDATES_PER_PIECE)
            return Aim(size, size, self._frontier(counts, size), rows)

        pieces = run_pieces(self.search, lambda: aim(best.bar), finish, self.budget, self.pool)
        for _, piece in pieces:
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
        for _, piece in run_pieces(self.search, lambda: aim, unchanged, self.budget, self.pool):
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
