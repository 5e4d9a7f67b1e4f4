import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from coursemine.errors import InputError, LimitError, SettingError
from coursemine.mining import Transactions
from coursemine.mining.data import transactions

BASKETS = [["a", "b"], ["b"], [], ["a", "b", "c"]]
COLUMNS = {"c": [0, 0, 0, 1], "a": [1, 0, 0, 1], "b": [1, 1, 0, 1]}
MATRIX = np.array(list(COLUMNS.values())).T
LONG = {"who": ["p", "q", "p", "r", "s", "s", "s", "s"], "what": [*"abb", None, *"cbaa"]}
frames = pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])


@pytest.mark.parametrize(
    "lists",
    [
        BASKETS,
        [("b", "a", "b"), {"b"}, (), np.array(["c", "a", "b"])],
        [["a", "b", None], ["b", float("nan")], [pd.NA], ["a", "b", "c"]],
        (iter(basket) for basket in BASKETS),
        pl.Series(BASKETS),
        pd.Series(BASKETS),
    ],
)
def test_lists(lists):
    assert Transactions.from_lists(lists).to_lists() == BASKETS


@pytest.mark.parametrize(
    ("lists", "items"),
    [
        ([[10, 2], [2]], (2, 10)),
        ([[np.int64(3), 2.0, np.nan]], (2, 3)),
        ([[4_000_000_000, 1]], (1, 4_000_000_000)),
        ([[-1, 5]], (-1, 5)),
        ([[1, "b", 2.5]], ("1", "2.5", "b")),
    ],
)
def test_items_are_whole_numbers_or_else_text(lists, items):
    assert Transactions.from_lists(lists).items == items


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda matrix: matrix.astype(bool),
        lambda matrix: matrix.astype(float),
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
    ],
)
def test_arrays(form):
    assert Transactions.from_array(form(MATRIX), list(COLUMNS)).to_lists() == BASKETS


def test_a_stored_zero_is_no_item_and_the_matrix_is_left_alone():
    matrix = sparse.csr_array(([0, 1], [0, 1], [0, 2]), shape=(1, 2))
    assert Transactions.from_array(matrix).to_lists() == [[1]]
    assert matrix.nnz == 2


@frames
def test_frames(frame):
    with_ids = frame({"who": [7, 8, 9, 10], **COLUMNS})
    assert Transactions.from_frame(with_ids, id="who").to_lists() == BASKETS
    assert Transactions.from_frame(frame(LONG), id="who", item="what").to_lists() == BASKETS
    assert Transactions.from_frame(frame({"what": BASKETS}), item="what").to_lists() == BASKETS
    mixed = frame({"course": ["C1", None, "C2"], "passed": [True, False, True]})
    assert Transactions.from_frame(mixed).to_lists() == [
        ["course=C1", "passed"],
        [],
        ["course=C2", "passed"],
    ]


@pytest.mark.parametrize("dtype", ["bool", "boolean", "Int8", "float", "Sparse[int]", "object"])
def test_types_of_pandas(dtype):
    assert Transactions.from_frame(pd.DataFrame(COLUMNS).astype(dtype)).to_lists() == BASKETS


def test_categories():
    wanted = [["year=2"], ["year=1"], []]
    for frame in (
        pd.DataFrame({"year": pd.Categorical([2, 1, None])}),
        pl.DataFrame({"year": ["2", "1", None]}, {"year": pl.Categorical}).lazy(),
    ):
        assert Transactions.from_frame(frame).to_lists() == wanted
    long = pl.DataFrame(LONG).cast({"what": pl.Enum(["c", "b", "a"])})
    assert Transactions.from_frame(long, id="who", item="what").to_lists() == BASKETS


@frames
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"mark": [1, 0, 7]}, {}, "row 3: Column 'mark' holds 7"),
        ({"a": [1, None]}, {}, "row 2: Column 'a' has no value"),
        ({"a": [True, None]}, {}, "row 2: Column 'a' has no value"),
        ({"a": [1.0, float("nan")]}, {}, "row 2: Column 'a' has no value"),
        ({"a": [1]}, {"id": "who"}, "no column 'who'"),
        ({"a": [["x"]]}, {}, "item="),
        (LONG, {"item": "what"}, "id="),
        (LONG, {"id": "what", "item": "who"}, "row 4: Column 'what' is empty"),
    ],
)
def test_bad_frames(frame, columns, options, message):
    with pytest.raises(InputError, match=message):
        Transactions.from_frame(frame(columns), **options)


@pytest.mark.parametrize(
    ("read", "given", "message"),
    [
        (Transactions.from_lists, [["a"], "bc"], "row 2: A basket is a list"),
        (Transactions.from_lists, [1, 2], "row 1: A basket is a list"),
        (Transactions.from_lists, [[["a"]]], "names or whole numbers"),
        (Transactions.from_lists, [[1, "1"]], "both named '1'"),
        (Transactions.from_lists, pd.DataFrame(COLUMNS), "from_frame"),
        (Transactions.from_array, [[1, 2]], "only 0 and 1, but it has 2"),
        (Transactions.from_array, [[1, np.nan]], "only 0 and 1"),
        (Transactions.from_array, [[1], [0, 1]], "from_lists"),
        (Transactions.from_array, [1, 0], "two dimensions"),
        (lambda matrix: Transactions.from_array(matrix, ["a"]), MATRIX, "3 columns"),
        (Transactions.from_frame, BASKETS, "from_lists"),
    ],
)
def test_bad_input(read, given, message):
    with pytest.raises(InputError, match=message):
        read(given)


@pytest.mark.parametrize(
    "content",
    [
        "café,whole milk\ncafé\n".encode(),
        "café; whole milk\r\n\r\ncafé;\r\n;\r\n".encode("utf-8-sig"),
        "café\twhole milk\rcafé".encode("utf-16"),
        '"café" , "whole milk"\ncafé,café\n'.encode("cp1252"),
        'cafe\u0301  "whole milk" \ncafé\n'.encode(),
        "sep=;\r\n# Exported: 1 May, 10:00\r\ncafé;whole\xa0milk\r\ncafé".encode(),
        gzip.compress("café,whole milk\ncafé\n".encode(), mtime=0),
    ],
)
def test_files_as_people_save_them(content, tmp_path):
    (path := tmp_path / "baskets").write_bytes(content)
    assert Transactions.from_file(path).to_lists() == [["café", "whole milk"], ["café"]]


def test_numbers_in_files(tmp_path):
    (path := tmp_path / "baskets").write_text("10 2 \n2\n")
    assert Transactions.from_file(path).items == (2, 10)
    path.write_text("007 7\n")
    assert Transactions.from_file(path).items == ("007", "7")
    assert Transactions.from_file(path, separator=",").items == ("007 7",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        (b"\n\n", "no baskets"),
        (gzip.compress(b"1 2\n" * 99, mtime=0)[:20], "cannot be read"),
        (b"PK\x03\x04\x00\x00\x00\x81\x8d\x00", "not text"),
        (b'a,b\nc,"d\ne,f\n', "row 2: A quote"),
        (b"id,a,b\nx,1,0\ny,0,1\n", "table of 0 and 1"),
    ],
)
def test_bad_files(content, message, tmp_path):
    path = tmp_path / "baskets.csv"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"baskets\.csv.*{message}"):
        Transactions.from_file(path)


def test_negation(monkeypatch):
    baskets = Transactions.from_lists([[1], [2, 1], []])
    assert baskets.with_negations().to_lists() == [["!2", "1"], ["1", "2"], ["!1", "!2"]]
    with pytest.raises(SettingError, match="already an item '!a'"):
        Transactions.from_lists([["a", "!a"]]).with_negations()
    monkeypatch.setattr(transactions, "MAX_NEGATED_CELLS", 5)
    with pytest.raises(LimitError, match="5 cells"):
        baskets.with_negations()
