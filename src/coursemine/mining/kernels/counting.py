"""Counting, for one node, how many of its rows hold each item that is still in play.

Near the root of sparse data that is a tally over lists of items. From the first node whose rows and
items make a small or dense table, it is sixteen items at a time on bitsets.
"""

from coursemine.mining.bitsets.state import (
    LANES,
    PLANES,
    ROWS_PER_WORD,
    SMALL_TABLE,
    TABLE_DEPTH,
    TABLE_WORDS,
    WORK,
    Array,
    Items,
    Plan,
    Scratch,
    Stack,
    Table,
)
from coursemine.mining.kernels.compiling import step
from coursemine.mining.kernels.lanes import (
    at_least,
    bit_count,
    both,
    load,
    lowest_bit,
    plus,
    popcount,
    shifted,
    spread,
    store,
)
from coursemine.mining.kernels.rows import chosen_row, merge, pack

# Work is counted in operations on one word of one block. Other steps are priced in those.
_ENTRY_WORK = 6
_CELL_WORK = 3
_TABLE_PER_CELL = 8


@step
def rank_at(stack: Stack, slot: int) -> int:
    return int(stack.rank[stack.block[slot // LANES] * LANES + slot % LANES])


@step
def count_from_bits(
    table: Table, plan: Plan, stack: Stack, meter: Array, depth: int, slot: int, first: int
) -> None:
    """Make the entries of the node at `depth` from those of its parent, from `first` on."""
    span = meter[TABLE_WORDS] * LANES
    _narrow(
        table, stack, depth, (stack.block[slot // LANES] - plan.first_block) * span + slot % LANES
    )
    start, end = stack.words[depth], stack.words[depth + 1]
    for origin in range(first, stack.entries[depth]):
        bits = (stack.block[origin] - plan.first_block) * span
        total = spread(0)
        for at in range(start, end):
            shared = both(load(table.bits, bits + stack.word[at]), spread(stack.mask[at]))
            total = plus(total, shifted(popcount(shared), spread(stack.shift[at])))
        _add_entry(stack, depth, slot, origin, total)
    meter[WORK] += (stack.entries[depth] - first) * (end - start + _ENTRY_WORK)
    meter[WORK] += 2 * (start - stack.words[depth - 1])


@step
def _narrow(table: Table, stack: Stack, depth: int, column: int) -> None:
    """Keep the parent's rows that hold the new item. Words that become empty are dropped."""
    end = stack.words[depth]
    for at in range(stack.words[depth - 1], stack.words[depth]):
        word = stack.word[at]
        mask = stack.mask[at] & table.bits[column + word]
        stack.word[end], stack.mask[end], stack.shift[end] = word, mask, stack.shift[at]
        end += mask != 0
    stack.words[depth + 1] = end


@step
def _add_entry(stack: Stack, depth: int, slot: int, origin: int, counts: Array) -> None:
    entry, block = stack.entries[depth + 1], stack.block[origin]
    grow = stack.grow[origin] & at_least(counts, spread(stack.floor[depth - 1]))
    watch = stack.watch[origin] & at_least(counts, load(stack.need, block * LANES))
    watch &= ~((origin == slot // LANES) << slot % LANES)
    stack.block[entry], stack.origin[entry] = block, origin
    stack.grow[entry], stack.watch[entry] = grow, watch
    store(stack.counts, entry * LANES, counts)
    stack.entries[depth + 1] = entry + ((grow | watch) != 0)


@step
def count_from_rows(
    items: Items, stack: Stack, scratch: Scratch, meter: Array, depth: int, slot: int, first: int
) -> int:
    """The same from lists. Returns the number of the node's rows, left in `scratch.chosen`."""
    rows, rank = items.rows, stack.path[depth - 1]
    for origin in range(first, stack.entries[depth]):
        store(scratch.tally, stack.block[origin] * LANES, spread(0))
    size = cells = 0
    for at in range(items.holders.starts[rank], items.holders.starts[rank + 1]):
        row = items.holders.values[at]
        scratch.chosen[size] = row
        size += scratch.row_depth[row] >= depth - 1
    for index in range(size):
        row = chosen_row(rows, scratch.chosen, index, size)
        weight = rows.weights[row]
        cells += rows.starts[row + 1] - rows.starts[row]
        for at in range(rows.starts[row], rows.starts[row + 1]):
            scratch.tally[rows.items[at]] += weight
    for origin in range(first, stack.entries[depth]):
        _add_entry(stack, depth, slot, origin, load(scratch.tally, stack.block[origin] * LANES))
    meter[WORK] += items.holders.starts[rank + 1] - items.holders.starts[rank]
    meter[WORK] += cells * _CELL_WORK + (stack.entries[depth] - first) * _ENTRY_WORK
    return size


@step
def hand_down_rows(
    items: Items,
    table: Table,
    plan: Plan,
    stack: Stack,
    scratch: Scratch,
    meter: Array,
    depth: int,
    size: int,
) -> None:
    """Make a table of this node's rows for its descendants, or mark them if it is too sparse."""
    columns = positions = cells = 0
    for entry in range(stack.entries[depth], stack.entries[depth + 1]):
        columns += bit_count(stack.grow[entry] | stack.watch[entry])
    for index in range(size):
        row = scratch.chosen[index]
        positions += bit_count(items.rows.weights[row])
        cells += items.rows.starts[row + 1] - items.rows.starts[row]
    blocks = (columns + LANES - 1) // LANES
    room = min(plan.table_room, SMALL_TABLE + cells * _TABLE_PER_CELL)
    if blocks * LANES * (positions // ROWS_PER_WORD + PLANES) > room:
        for index in range(size):
            scratch.row_depth[scratch.chosen[index]] = depth
        return
    _give_columns(plan, stack, scratch.column, depth)
    size = merge(items.rows, scratch.chosen, size, scratch.column, scratch.merged, scratch.buckets)
    words = pack(scratch.merged, size, blocks, table, scratch.planes)
    for column in range(columns):
        scratch.column[stack.rank[plan.first_block * LANES + column]] = -1
    for word in range(words):
        stack.word[word], stack.mask[word], stack.shift[word] = word * LANES, -1, table.shifts[word]
    stack.words[depth], stack.words[depth + 1] = 0, words
    meter[TABLE_DEPTH], meter[TABLE_WORDS] = depth, words
    meter[WORK] += 2 * cells * _CELL_WORK + blocks * words


@step
def _give_columns(plan: Plan, stack: Stack, column_of: Array, depth: int) -> None:
    """Move the node's items side by side, into the blocks of the table that is about to be made."""
    start, column = stack.entries[depth], 0
    for entry in range(start, stack.entries[depth + 1]):
        grow, watch, block = stack.grow[entry], stack.watch[entry], stack.block[entry]
        stack.grow[entry] = stack.watch[entry] = 0
        lanes = grow | watch
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            rank, moved = block * LANES + lane, start + column // LANES
            column_of[rank] = column
            stack.rank[plan.first_block * LANES + column] = rank
            stack.need[plan.first_block * LANES + column] = stack.need[rank]
            stack.block[moved] = plan.first_block + column // LANES
            stack.grow[moved] |= (grow >> lane & 1) << column % LANES
            stack.watch[moved] |= (watch >> lane & 1) << column % LANES
            stack.counts[start * LANES + column] = stack.counts[entry * LANES + lane]
            column += 1
    stack.entries[depth + 1] = start + (column + LANES - 1) // LANES


@step
def take_back_rows(items: Items, stack: Stack, scratch: Scratch, depth: int) -> None:
    rank = stack.path[depth - 1]
    for at in range(items.holders.starts[rank], items.holders.starts[rank + 1]):
        row = items.holders.values[at]
        scratch.row_depth[row] = min(scratch.row_depth[row], depth - 1)
