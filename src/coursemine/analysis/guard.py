"""Which groups' marks may be shown side by side.

Where one group lies within another, their two means give that of the students in between. So no
shown group may lie within another, or within the rest of another, with only a few in between.
"""

from collections.abc import Iterable, Sequence
from copy import copy

from coursemine.analysis.records import Mask, bits


class Guard:
    """The groups shown so far, each as one bit for every student with a mark."""

    def __init__(self, marked: Mask, smallest: int) -> None:
        self._marked, self._smallest = marked, smallest
        self._everyone = bits(marked[marked])
        self._by_size: dict[int, frozenset[int]] = {}
        self._add([self._everyone])

    def admits(self, *groups: Mask) -> bool:
        """Whether all of the groups may be shown. If so, they count as shown from now on."""
        before = dict(self._by_size)
        for group in map(self._bits, groups):
            if self._clashes(group):
                self._by_size = before
                return False
            self._add([group])
        return True

    def admits_parts(self, whole: Mask, parts: Sequence[Mask]) -> list[bool]:
        """For groups that share no student. Showing one also tells of what is left of `whole`."""
        admitted = []
        for part in parts:
            admitted.append(self.admits(part, whole & ~part))
            whole = whole & ~part if admitted[-1] else whole
        return admitted

    def clashes(self, groups: Sequence[Mask]) -> list[int]:
        """For each group, how many of the others could not be shown beside it."""
        together, each = self.fork(), [self._bits(group) for group in groups]
        together._add(each)
        return [together._clashes(group) for group in each]

    def fork(self) -> "Guard":
        """For one more table, which must not change what the others show."""
        forked = copy(self)
        forked._by_size = dict(self._by_size)
        return forked

    def _bits(self, group: Mask) -> int:
        return bits(group[self._marked])

    def _add(self, groups: Iterable[int]) -> None:
        for group in groups:
            for side in (group, self._everyone ^ group):
                size = side.bit_count()
                self._by_size[size] = self._by_size.get(size, frozenset()) | {side}

    def _clashes(self, group: int) -> int:
        return sum(
            side & larger == side
            for side in (group, self._everyone ^ group)
            for size in range(side.bit_count() + 1, self._too_many(side))
            for larger in self._by_size.get(size, ())
        )

    def _too_many(self, side: int) -> int:
        return min(side.bit_count() + self._smallest, self._everyone.bit_count() + 1)
