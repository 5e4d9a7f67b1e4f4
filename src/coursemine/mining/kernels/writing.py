"""Writing out a node.

An item that all the node's rows hold is *free*: adding it changes no count. So a node stands for
its path plus each subset of the free items, and those are written with no more counting.
"""

from coursemine.mining.bitsets.state import (
    FREE,
    LANES,
    PICKED,
    RULES,
    WORK,
    WRITTEN,
    Array,
    Items,
    Output,
    Plan,
    Stack,
)
from coursemine.mining.kernels.compiling import step
from coursemine.mining.kernels.counting import rank_at
from coursemine.mining.kernels.lanes import (
    at_least,
    larger,
    load,
    lowest_bit,
    smaller,
    spread,
    store,
)

_ROW_WORK = 4


@step
def insert(lists: Array, stride: int, size: int, code: int) -> None:
    """Make the sorted list of `size + 1` codes from the one before it, with no branch.

    Each list has the lowest integer before it and the highest after it.
    """
    old = size * stride
    lists[old + stride] = lists[old]
    for at in range(old + 1, old + size + 3, LANES):
        kept = smaller(load(lists, at), spread(code))
        store(lists, at + stride, larger(load(lists, at - 1), kept))


@step
def find_consequents(items: Items, plan: Plan, stack: Stack, meter: Array, depth: int) -> int:
    """List the items that make a wanted rule with this node, and return their number."""
    count, found = stack.count[depth], 0
    confident = (count * plan.confidence_above + plan.confidence_below - 1) // plan.confidence_below
    for entry in range(stack.entries[depth], stack.entries[depth + 1]):
        lanes = stack.watch[entry] & at_least(load(stack.counts, entry * LANES), spread(confident))
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            meter[WORK] += _ROW_WORK
            both, rank = stack.counts[entry * LANES + lane], rank_at(stack, entry * LANES + lane)
            if plan.stairs and not _within_frontier(items, plan.stairs, rank, both, count - both):
                continue
            before = stack.counts[stack.origin[entry] * LANES + lane]
            if plan.improving and depth > 1 and both * stack.count[depth - 1] <= before * count:
                continue
            stack.consequents[found], stack.consequent_counts[found] = rank, both
            found += 1
    return found


@step
def _within_frontier(items: Items, stairs: int, rank: int, both: int, misses: int) -> bool:
    stair = (rank + 1) * stairs - 1
    while misses <= items.misses[stair]:
        if both >= items.edges[stair]:
            return True
        stair -= 1
    return False


@step
def write_node(
    items: Items, plan: Plan, stack: Stack, out: Output, depth: int, found: int, resumed: int
) -> bool:
    """Write the node with each subset of its free items. False if the output filled up first.

    `stack.picks[1:]` are the rising positions of the subset's items. The first `resumed` of them
    are from an earlier piece of work.
    """
    size, frees, picked = stack.size[depth], stack.frees[depth], 0
    while True:
        if picked < resumed:
            pick = stack.picks[picked + 1]
        else:
            resumed = 0
            if not _write_set(plan, stack, out, depth, size + picked, found):
                out.meter[PICKED], out.meter[FREE] = picked, frees
                return False
            pick = stack.picks[picked] + 1
            while (
                pick == frees
                or size + picked == plan.max_size
                or size + picked + frees - pick < plan.min_size
            ):
                if picked == 0:
                    return True
                stack.picked[stack.free[stack.picks[picked]]] = 0
                pick = stack.picks[picked] + 1
                picked -= 1
        insert(stack.lists, plan.stride, size + picked, items.code[stack.free[pick]])
        picked += 1
        stack.picks[picked] = pick
        stack.picked[stack.free[pick]] = 1


@step
def _write_set(plan: Plan, stack: Stack, out: Output, depth: int, size: int, found: int) -> bool:
    row = out.meter[WRITTEN]
    end = out.starts[row]
    if row + found > plan.row_room or end + found * size > plan.code_room:
        return False
    out.meter[WORK] += found * _ROW_WORK
    if size < plan.min_size:
        return True
    for index in range(found):
        if plan.kind == RULES:
            if stack.picked[stack.consequents[index]]:
                continue
            out.consequents[row] = stack.consequents[index]
            out.antecedent_counts[row] = stack.count[depth]
            out.counts[row] = stack.consequent_counts[index]
        else:
            out.counts[row] = stack.count[depth]
        for at in range(0, size, LANES):
            store(out.codes, end + at, load(stack.lists, size * plan.stride + 1 + at))
        end += size
        row += 1
        out.starts[row] = end
    out.meter[WRITTEN] = row
    return True
