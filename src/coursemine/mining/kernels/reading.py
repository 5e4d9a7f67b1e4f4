"""Single passes over the input. With a high threshold they are most of a search's time."""

from coursemine.mining.bitsets.state import Array, Lists
from coursemine.mining.kernels.compiling import step


@step
def renumber(values: Array, size: int, numbers: Array) -> None:
    for at in range(size):
        values[at] = numbers[values[at]]


@step
def tally(values: Array, size: int, counts: Array) -> None:
    for at in range(size):
        counts[values[at]] += 1


@step
def list_flags(flags: Array, rows: int, width: int, lists: Lists) -> None:
    end = 0
    for row in range(rows):
        for column in range(width):
            lists.values[end] = column
            end += flags[row * width + column] != 0
        lists.starts[row + 1] = end


@step
def transpose(lists: Lists, size: int, into: Lists, targets: int) -> None:
    """List where each value occurs. `into.starts` comes in as zeros, with one to spare."""
    for at in range(lists.starts[size]):
        into.starts[lists.values[at] + 2] += 1
    for target in range(targets):
        into.starts[target + 2] += into.starts[target + 1]
    for source in range(size):
        for at in range(lists.starts[source], lists.starts[source + 1]):
            place = lists.values[at] + 1
            into.values[into.starts[place]] = source
            into.starts[place] += 1
