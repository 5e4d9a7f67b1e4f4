"""Graded itemsets, found level by level as in Apriori.

A count is the sum over rows of a t-norm of the memberships. The sets of one level that differ only
in their last item form a family. All pairs of a family are counted at once, and give the next
level.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.constraints import Constraints, Flags
from coursemine.mining.engine.arrays import BLOCK, LANES, ONE, TILE, Floats, Integers, Job
from coursemine.mining.engine.counting import aligned
from coursemine.mining.engine.kernels import Kernel
from coursemine.mining.engine.pieces import workers
from coursemine.mining.limits import Budget

T_NORMS = ("product", "minimum", "lukasiewicz")

# Sums of floats differ past this digit with the order of the rows.
DECIMALS = 10

_add_minima = Kernel("minima", "add_minima")

# Says which of some sets, with their counts, go into their level.
Keep = Callable[["Levels", Integers, Floats], Flags]

_CELLS_PER_STEP = 16
_FAMILY_WORK = 200_000
_BYTES_PER_PAIR = 24
_MOST_SLOTS = 4_000_000
_CACHED_CELLS = 400_000


class Counter(Protocol):
    """Graded counts of single items and of pairs, under one t-norm."""

    singles: Floats

    def pairs(self, prefix: Integers, items: Integers, first: int) -> Floats:
        """`[a, b - first]` counts the prefix with `items[a]` and `items[b]`, wherever a < b."""


def t_norm_named(name: str) -> str:
    folded = str(name).casefold().replace("ł", "l")
    found = [t_norm for t_norm in T_NORMS if len(folded) > 2 and t_norm.startswith(folded)]
    if not found:
        raise SettingError(
            _(
                "There is no t-norm {name}. Choose from: {names}.",
                name=repr(name),
                names=", ".join(T_NORMS),
            )
        )
    return found[0]


def is_crisp(values: Floats) -> bool:
    return all(((row == 0) | (row == 1)).all() for row in values)


def counter_of(values: Floats, t_norm: str) -> Counter:
    """A counter for `values`, a row for each item. On 0 and 1 every t-norm is the product."""
    name = t_norm_named(t_norm)
    if name == "product" or is_crisp(values):
        return _Products(values)
    return _Minima(values, bounded=name == "lukasiewicz")


class _Products:
    def __init__(self, values: Floats) -> None:
        self.values = values
        self.singles: Floats = values.sum(axis=1).round(DECIMALS)

    def pairs(self, prefix: Integers, items: Integers, first: int) -> Floats:
        joined = self.values[prefix].prod(axis=0)
        if first:
            # Against a few last items, copying the others would cost more than counting them.
            span = self.values[items[0] : items[-1] + 1]
            few: Floats = span @ (self.values[items[first:]] * joined).T
            return np.asarray(few[items - items[0]].round(DECIMALS))
        # With the root on both sides the product is symmetric, which halves its cost.
        roots = np.sqrt(joined)
        counts, step = np.zeros((len(items), len(items))), max(_CACHED_CELLS // len(items), 256)
        for start in range(0, len(roots), step):
            sides, own = self.values[items, start : start + step], roots[start : start + step]
            if np.count_nonzero(own) * 2 < len(own):
                sides, own = sides.compress(own > 0, axis=1), own[own > 0]
            sides *= own
            counts += sides @ sides.T
        return counts.round(DECIMALS)


class _Minima:
    """The minimum, or Łukasiewicz's t-norm, which is max(0, a + b − 1) = b − min(b, 1 − a)."""

    def __init__(self, values: Floats, bounded: bool) -> None:
        width, n = values.shape
        size = min(BLOCK, -(-n // LANES) * LANES)
        self.blocks = aligned(-(-n // size) * width * size).reshape(-1, width, size)
        self.blocks[-1:] = 0  # The last block may not be full.
        for block, start in zip(self.blocks, range(0, n, size), strict=True):
            part = values[:, start : start + size]
            block[:, : part.shape[1]] = np.rint(part * ONE)
        self.bounded = bounded
        self.totals = self.blocks.sum(axis=(0, 2), dtype=np.int64)
        self.singles: Floats = self.totals / ONE

    def pairs(self, prefix: Integers, items: Integers, first: int) -> Floats:
        tiled = np.zeros(-(-len(items) // TILE) * TILE, np.int64)
        tiled[: len(items)] = items
        sums = np.zeros((len(tiled), len(tiled)), np.int64)
        blocks, width, size = self.blocks.shape
        arrays = (self.blocks, self._joined(prefix), tiled, aligned(TILE * size), sums)
        numbers = (blocks, width, size, len(tiled), first, self.bounded)
        _add_minima(Job._make([*(array.ravel() for array in arrays), *numbers]))
        sums = sums[: len(items), first : len(items)]
        counts: Floats = (self.totals[items[first:]] - sums if self.bounded else sums) / ONE
        return counts

    def _joined(self, prefix: Integers) -> Integers:
        joined = np.full(self.blocks.shape[::2], ONE, np.int32)
        for item in prefix:
            cells = self.blocks[:, item]
            joined = np.maximum(joined + cells - ONE, 0) if self.bounded else np.fmin(joined, cells)
        return joined


@dataclass(frozen=True)
class Level:
    """The kept itemsets of one size."""

    sets: Integers  # a row of rising items for each set, and the rows in order
    counts: Floats
    keys: Integers  # the place of the set without its last item × all items + that item
    slots: int  # above every possible key

    def places(self, keys: Integers) -> Integers:
        """Where the sets with these keys are, or -1. A negative key is never found."""
        if self.slots <= _MOST_SLOTS:
            return self._by_key.take(np.maximum(keys, -1))
        places = np.searchsorted(self.keys, keys)
        return np.where(np.append(self.keys, self.slots)[places] == keys, places, -1)

    @cached_property
    def _by_key(self) -> Integers:
        places = np.full(self.slots + 1, -1, np.int64)
        places[self.keys] = np.arange(len(self.keys))
        return places


class Levels:
    """`levels[k]` holds the kept sets of k items. `values` has a row for each item."""

    def __init__(self, values: Floats, t_norm: str, wanted: Constraints, budget: Budget) -> None:
        self.width, self.n = values.shape
        budget.expect(self.width**2 * _BYTES_PER_PAIR)
        self.wanted, self.budget = wanted, budget
        self._counter = counter_of(values, t_norm)
        self._levels: list[Level] = []
        self._may_follow = np.triu(np.ones((self.width, self.width), np.bool_), 1)
        for group in wanted.groups:
            self._may_follow[np.ix_(group, group)] = False

    def __getitem__(self, size: int) -> Level:
        return self._levels[size - 1]

    @property
    def sizes(self) -> range:
        return range(1, len(self._levels) + 1)

    def grow(
        self, max_length: int | None, keep: Keep | None = None, *, for_rules: bool = False
    ) -> "Levels":
        """Keep the sets that have the minimum count, or else those that `keep` chooses.

        `for_rules` spares the last level some sets that cannot hold a consequent.
        """
        items = np.flatnonzero(self.wanted.left | self.wanted.right)
        sets, counts = items[:, None].astype(np.int32), self._counter.singles[items]
        kept = keep(self, sets, counts) if keep else counts >= self.wanted.min_count
        self._levels = [Level(sets[kept], counts[kept], items[kept], self.width)]
        # A thread for each family is faster than BLAS's threads on each small matrix.
        with workers(None) as pool, nullcontext() if keep else threadpool_limits(1, "blas"):
            while len(self._levels) != max_length and len(self._levels[-1].counts):
                is_last = for_rules and len(self._levels) + 1 == max_length
                lowest_end = int(self.wanted.right.argmax()) if is_last else 0
                self._levels.append(self._next(lowest_end, keep, pool))
        return self

    def places(self, sets: Integers) -> Integers:
        """Where each row of rising items is in its level, or -1."""
        places = self[1].places(sets[:, 0])
        for size in range(2, sets.shape[1] + 1):
            places = self[size].places(places * self.width + sets[:, size - 1])
        return places

    def counts(self, sets: Integers) -> Floats:
        """The counts of sets that were kept."""
        return self[sets.shape[1]].counts.take(self.places(sets))

    def _next(self, lowest_end: int, keep: Keep | None, pool: Executor) -> Level:
        last = self._levels[-1]
        families = list(self._families(last, lowest_end))
        # `keep` may record the sets, so it must see them in order.
        apply = map if keep else pool.map
        empty = np.empty((0, last.sets.shape[1] + 1), np.int32), np.empty(0), np.empty(0, np.int64)
        parts = [empty]
        for part in apply(partial(self._extended, last, keep), families):
            self.budget.keep(sum(column.nbytes for column in part))
            parts.append(part)
        sets, counts, keys = map(np.concatenate, zip(*parts, strict=True))
        return Level(sets, counts, keys, len(last.counts) * self.width)

    def _families(self, level: Level, lowest_end: int) -> Iterator[tuple[slice, int]]:
        """Each family's rows, and the first of them that may end a longer set."""
        cuts = np.flatnonzero(np.diff(level.keys // self.width, prepend=-1, append=-1))
        for start, end in pairwise(cuts.tolist()):
            size = end - start
            first = int(np.searchsorted(level.sets[start:end, -1], lowest_end))
            if size > 1 and first < size:
                pairs = (size * (size - 1) - first * (first - 1)) // 2
                self.budget.spend(_FAMILY_WORK + pairs * (self.n // _CELLS_PER_STEP + 1))
                yield slice(start, end), first

    def _extended(
        self, level: Level, keep: Keep | None, family: tuple[slice, int]
    ) -> tuple[Integers, Floats, Integers]:
        rows, first = family
        prefix, items = level.sets[rows.start, :-1], level.sets[rows, -1]
        counts = self._counter.pairs(prefix, items, first)
        chosen = self._may_follow[items][:, items[first:]]
        if not keep:
            chosen &= counts >= self.wanted.min_count
        a, b = np.nonzero(chosen)
        sets = np.empty((len(a), len(prefix) + 2), np.int32)
        sets[:, :-2], sets[:, -2], sets[:, -1] = prefix, items[a], items[first:][b]
        counts, keys = counts[chosen], (rows.start + a) * self.width + sets[:, -1]
        kept = keep(self, sets, counts) if keep else slice(None)
        return sets[kept], counts[kept], keys[kept]
