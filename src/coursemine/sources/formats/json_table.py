"""JSON records as a table: arrays as rows, or objects under their keys."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from coursemine.errors import InputError
from coursemine.language import _
from coursemine.sources.formats import limits
from coursemine.sources.formats.records import Encoded, Records, decoded
from coursemine.sources.formats.table import HEAD_ROWS, ROW, Table, table_in

# The keys of objects, each with the keys within it if it holds objects too.
_Keys = dict[str, "_Keys | None"]
_BATCH_RECORDS = 20_000
_DEEPEST = 3
_ONE_A_LINE = bytes.maketrans(b"\r\n\0", b"  \n")


def as_table(records: Records) -> Table | None:
    """The records as a table, if they form one. A nested key is written `outer.inner`."""
    head = records.head
    if not head or not all(isinstance(value, dict | list) for value in head):
        return None
    if isinstance(head[0], list):
        grid = partial(_arrays, records, max(map(len, head)))
    elif keys := _keys(records):
        grid = partial(_objects, records, keys)
    else:
        return None
    return table_in(records.file, lambda _columns: grid(), next(grid(HEAD_ROWS)))


def _batches(
    records: Records, size: int = _BATCH_RECORDS
) -> Iterator[tuple[tuple[int, ...], tuple[Encoded, ...]]]:
    numbered = records.encoded()
    while batch := list(islice(numbered, size)):
        rows, encoded = zip(*batch, strict=True)
        yield rows, encoded


def _arrays(records: Records, width: int, size: int = _BATCH_RECORDS) -> Iterator[pl.DataFrame]:
    for rows, encoded in _batches(records, size):
        arrays: list[Any] = [decoded(array, list) for array in encoded]
        for row, cells in zip(rows, arrays, strict=True):
            if cells is None or len(cells) != width:
                raise _unlike(records.file, row)
        yield _numbered(pl.DataFrame(list(map(_as_text, zip(*arrays, strict=True)))), rows)


def _objects(records: Records, keys: _Keys, size: int = _BATCH_RECORDS) -> Iterator[pl.DataFrame]:
    schema, cells = _schema(keys), dict(_cells(keys))
    limits.check_columns(records.file, len(cells))
    top = [_numbered(pl.DataFrame([pl.Series([name]) for name in cells]), [0])]
    for rows, encoded in _batches(records, size):
        objects = pl.read_ndjson(b"\0".join(encoded).translate(_ONE_A_LINE), schema=schema)
        columns = (cell.alias(str(position)) for position, cell in enumerate(cells.values()))
        yield pl.concat([*top, _numbered(objects.select(columns), rows)])
        top = []


def _keys(records: Records) -> _Keys:
    """The keys of all records, since many writers leave out what is null.

    Few batches bring a new one.
    """
    keys: _Keys = {}
    for value in filter(lambda value: isinstance(value, dict), records.head):
        _learn(keys, value, records.file)
    for rows, encoded in _batches(records):
        known: Any = decoded(b"[%b]" % b",".join(encoded), _list_of(keys))
        for row, record in zip(rows, encoded, strict=True) if len(known or ()) != len(rows) else ():
            if (value := decoded(record, dict)) is None:
                raise _unlike(records.file, row)
            _learn(keys, value, records.file)
    return keys


def _list_of(keys: _Keys) -> Any:
    def only(keys: _Keys) -> Any:
        """A type for the objects that have no other keys."""
        names = {f"field{position}": key for position, key in enumerate(keys)}
        fields = [
            (name, only(inner) | None if (inner := keys[key]) is not None else msgspec.Raw, None)
            for name, key in names.items()
        ]
        return msgspec.defstruct(
            "Known", fields, rename=names, forbid_unknown_fields=True, gc=False
        )

    try:
        return list[only(keys)]  # type: ignore[misc]
    except ValueError:  # msgspec takes no key with a quotation mark or a backslash
        return None


def _learn(keys: _Keys, value: dict[str, Any], file: str, depth: int = 0) -> None:
    for key, inner in value.items():
        known = keys.setdefault(key, {} if isinstance(inner, dict) and depth < _DEEPEST else None)
        if known is not None and isinstance(inner, dict):
            _learn(known, inner, file, depth + 1)
        elif inner is not None:
            keys[key] = None
    limits.check_columns(file, len(keys))


def _schema(keys: _Keys) -> dict[str, Any]:
    return {key: pl.Struct(_schema(inner)) if inner else pl.String for key, inner in keys.items()}


def _cells(
    keys: _Keys, prefix: str = "", outer: pl.Expr | None = None
) -> Iterator[tuple[str, pl.Expr]]:
    for position, (key, inner) in enumerate(keys.items()):
        # By position, since Polars reads a name like `*` as a pattern.
        cell = pl.nth(position) if outer is None else outer.struct[position]
        yield from _cells(inner, f"{prefix}{key}.", cell) if inner else [(prefix + key, cell)]


def _numbered(cells: pl.DataFrame, rows: Iterable[int]) -> pl.DataFrame:
    cells.columns = [str(position) for position in range(cells.width)]
    return cells.with_columns(pl.Series(ROW, rows, dtype=pl.UInt32))


def _unlike(file: str, row: int) -> InputError:
    problem = _("This record is unlike the others. Download the file again, or mend it.")
    return InputError(problem, file=file, row=row)


def _as_text(cells: Iterable[Any]) -> pl.Series:
    texts = [
        cell if cell is None or type(cell) is str else msgspec.json.encode(cell).decode()
        for cell in cells
    ]
    return pl.Series(texts, dtype=pl.String)
