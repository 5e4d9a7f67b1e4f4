"""Lists and arrays as cells: which items each row holds."""

import array
import numbers
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coursemine.errors import InputError
from coursemine.mining.bitsets.lists import counts_of, lists_of, renumber, transposed
from coursemine.mining.bitsets.state import Lists

Label = int | str
Integers = NDArray[np.signedinteger[Any]]

_DIRECT_LOOKUP = 1 << 20


class Cells(NamedTuple):
    """Row r holds the labels numbered `values[starts[r]:starts[r + 1]]`, perhaps with repeats."""

    labels: Sequence[Any]
    starts: Integers
    values: Integers


def cells_of_pairs(labels: Sequence[Any], n: int, rows: Integers, items: Integers) -> Cells:
    keys = rows.astype(np.int64)  # The row in the upper half, and the item in the lower.
    keys <<= 32
    keys |= items
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
    return Cells(labels, np.searchsorted(keys, np.arange(n + 1) << 32), keys.astype(np.int32))


def without_repeats(cells: Cells) -> Cells:
    """Each row's items once, and rising."""
    if _rising(cells).all():
        return cells
    rows = Lists(
        np.ascontiguousarray(cells.starts, np.int64), np.ascontiguousarray(cells.values, np.int32)
    )
    # Listing each item's rows, and then each row's items, sorts the rows.
    cells = Cells(
        cells.labels, *transposed(transposed(rows, len(cells.labels)), len(rows.starts) - 1)
    )
    first = _rising(cells)
    starts = cells.starts - np.searchsorted(np.flatnonzero(~first), cells.starts)
    return Cells(cells.labels, starts, cells.values[first])


def _rising(cells: Cells) -> NDArray[np.bool_]:
    """Which cells begin a row, or are above the one before."""
    rising = np.ones(len(cells.values) + 1, np.bool_)
    np.greater(cells.values[1:], cells.values[:-1], out=rising[1:-1])
    rising[cells.starts] = True
    return rising[:-1]


def cells_of_lists(baskets: Iterable[Iterable[Any]]) -> Cells:
    if not isinstance(baskets, Iterable) or hasattr(baskets, "columns"):
        raise InputError("Give a list of baskets, such as [[1, 2], [2, 3]], or use from_frame.")
    lists: list[Any] = list(baskets)
    if not set(map(type, lists)) <= {list}:
        lists = [_as_list(basket, row) for row, basket in enumerate(lists, 1)]
    starts = np.cumsum(np.fromiter(chain([0], map(len, lists)), np.int64))
    packed = array.array("I")
    try:
        for basket in lists:
            packed.fromlist(basket)
    except (TypeError, OverflowError):
        return _named(starts, list(chain.from_iterable(lists)))
    return _numbered(starts, np.frombuffer(packed, np.uint32))


def _as_list(basket: Any, row: int) -> list[Any]:
    if isinstance(basket, str | bytes | dict) or not isinstance(basket, Iterable):
        raise InputError(f"A basket is a list of items, not {basket!r:.40}.", row=row)
    return basket.tolist() if isinstance(basket, np.ndarray) else list(basket)


def _numbered(starts: Integers, items: NDArray[np.uint32]) -> Cells:
    largest = int(items.max(initial=0))
    if largest > _DIRECT_LOOKUP + len(items):
        labels, places = np.unique(items, return_inverse=True)
        return Cells(labels.tolist(), starts, places)
    values = items.view(np.int32)
    used = counts_of(values, largest + 1) > 0
    if not used.all():
        renumber(values, np.cumsum(used, dtype=np.int32) - 1)
    return Cells(np.flatnonzero(used).tolist(), starts, values)


def _named(starts: Integers, flat: list[Any]) -> Cells:
    try:
        number = dict.fromkeys(flat, -1)
    except TypeError as error:
        raise InputError(f"Items are names or whole numbers, but one is an {error}.") from None
    labels = [item for item in number if not _is_missing(item)]
    number.update((label, place) for place, label in enumerate(labels))
    values = np.fromiter(map(number.__getitem__, flat), np.int32, len(flat))
    present = np.concatenate([[0], np.cumsum(values >= 0)])
    return Cells(labels, present[starts], values[values >= 0])


def _is_missing(item: Any) -> bool:
    """None and NaN pad the short rows of a table that was turned into lists."""
    return item is None or (not isinstance(item, str) and str(item) in ("nan", "<NA>"))


def cells_of_array(matrix: Any, labels: Iterable[Any] | None) -> Cells:
    sparse = hasattr(matrix, "tocsr")
    try:
        matrix = matrix if sparse else np.asarray(matrix)
    except ValueError:
        raise InputError("The rows differ in length. For baskets, use from_lists.") from None
    if matrix.ndim != 2:
        raise InputError("The array needs two dimensions: a row per basket, a column per item.")
    width = matrix.shape[1]
    names = list(range(width) if labels is None else labels)
    if len(names) != width:
        raise InputError(f"The array has {width} columns, but {len(names)} items are named.")
    if not sparse:
        return Cells(names, *lists_of(_flags(matrix)))
    matrix = matrix.tocsr(copy=True)
    if not _flags(matrix.data).all():
        matrix.eliminate_zeros()
    return Cells(names, matrix.indptr, matrix.indices)


def _flags(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype == np.bool_:
        return values
    held: NDArray[np.bool_] = values == 1
    if not (valid := held | (values == 0)).all():
        raise InputError(
            f"The array may hold only 0 and 1, but it has {values[~valid][:1].tolist()[0]!r}. "
            "Say which cells count, as in `matrix > 0`; for baskets of items, use from_lists."
        )
    return held


def plain_labels(labels: Sequence[Any]) -> list[Any]:
    """Whole numbers if all the labels are, and otherwise text."""
    if set(map(type, labels)) <= {int} and max(map(abs, labels), default=0) < 2**63:
        return list(labels)
    if all(isinstance(x, numbers.Real) and x % 1 == 0 and abs(float(x)) < 2**63 for x in labels):
        return [int(label) for label in labels]
    return [str(label) for label in labels]
