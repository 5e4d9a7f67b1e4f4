"""Rows as lists of items: merging equal ones, and turning them into bitsets."""

from coursemine.mining.bitsets.state import LANES, PLANES, ROWS_PER_WORD, Array, Rows, Table
from coursemine.mining.kernels.compiling import step
from coursemine.mining.kernels.lanes import prefetch, spread, store

_AHEAD = 12
_GOLDEN = 0x1E3779B97F4A7C15


@step
def chosen_row(rows: Rows, chosen: Array, index: int, size: int) -> int:
    """Chosen rows lie far apart, so later ones are fetched from memory while this one is read."""
    later, soon = chosen[min(index + 2 * _AHEAD, size - 1)], chosen[min(index + _AHEAD, size - 1)]
    prefetch(rows.starts, later)
    prefetch(rows.weights, later)
    prefetch(rows.items, rows.starts[soon])
    prefetch(rows.items, rows.starts[soon + 1] - 1)
    return int(chosen[index])


@step
def merge(source: Rows, chosen: Array, size: int, column: Array, into: Rows, buckets: Array) -> int:
    """Copy the chosen rows, keeping the items that have a column. Equal rows become one."""
    last_bucket = 1
    while last_bucket < 2 * size:
        last_bucket = 2 * last_bucket + 1
    for bucket in range(last_bucket + 1):
        buckets[bucket] = -1
    kept = into.starts[0] = 0
    for index in range(size):
        row = chosen_row(source, chosen, index, size)
        start = end = into.starts[kept]
        digest = 0
        for at in range(source.starts[row], source.starts[row + 1]):
            place = column[source.items[at]]
            into.items[end] = place
            end += place >= 0
            digest += _scrambled(place + 1)
        if end == start:
            continue
        into.starts[kept + 1] = end
        bucket = (digest * _GOLDEN) >> 32 & last_bucket
        while buckets[bucket] >= 0 and not _same(into, buckets[bucket], start, end):
            bucket = (bucket + 1) & last_bucket
        if buckets[bucket] < 0:
            buckets[bucket] = kept
            into.weights[kept] = 0
            kept += 1
        into.weights[buckets[bucket]] += source.weights[row]
    return kept


@step
def _scrambled(number: int) -> int:
    """Zero stays zero, so an item with no column adds nothing to a row's digest."""
    mixed = number * _GOLDEN
    return mixed ^ (mixed >> 29)


@step
def _same(rows: Rows, row: int, start: int, end: int) -> bool:
    other = rows.starts[row]
    if rows.starts[row + 1] - other != end - start:
        return False
    differences = 0
    for offset in range(end - start):
        differences |= rows.items[other + offset] ^ rows.items[start + offset]
    return differences == 0


@step
def pack(rows: Rows, size: int, blocks: int, table: Table, planes: Array) -> int:
    """Fill the table and return its number of words.

    A row of weight 5 is put once among the words that count once, and once among those that count
    four times. The words of one such power of two are a plane.
    """
    top = _count_planes(rows.weights, size, planes)
    words = 0
    for plane in range(top + 1):
        plane_words = (planes[plane] + ROWS_PER_WORD - 1) // ROWS_PER_WORD
        planes[plane] = words * ROWS_PER_WORD
        for word in range(words, words + plane_words):
            table.shifts[word] = plane
        words += plane_words
    for tile in range(blocks * words):
        store(table.bits, tile * LANES, spread(0))
    for row in range(size):
        weight, plane = rows.weights[row], 0
        while weight:
            for _ in range(weight if plane == top else weight & 1):
                _set_bits(rows, row, planes[plane], words, table)
                planes[plane] += 1
            weight = 0 if plane == top else weight >> 1
            plane += 1
    return words


@step
def _count_planes(weights: Array, size: int, planes: Array) -> int:
    """Count the rows of each plane. Nearly empty high planes are folded into the top one."""
    for plane in range(PLANES):
        planes[plane] = 0
    for row in range(size):
        weight, plane = weights[row], 0
        while weight:
            planes[plane] += weight & 1
            weight >>= 1
            plane += 1
    top = PLANES - 1
    while top and planes[top] <= ROWS_PER_WORD // 2:
        planes[top - 1] += 2 * planes[top]
        top -= 1
    return top


@step
def _set_bits(rows: Rows, row: int, position: int, words: int, table: Table) -> None:
    word, bit = position // ROWS_PER_WORD, 1 << position % ROWS_PER_WORD
    for at in range(rows.starts[row], rows.starts[row + 1]):
        column = rows.items[at]
        table.bits[(column // LANES * words + word) * LANES + column % LANES] |= bit
