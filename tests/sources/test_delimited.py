"""Polars cuts up regular blocks of a CSV file, and must agree with the reader of all others."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coursemine.errors import InputError
from coursemine.sources.formats.delimited import _Layout

CELLS = ["a", "", " ", '""', '"x,y"', '"two\nlines"', '"a""b"', "\ufeffé", "#", '5"', '"a"b', '"']
TEXT = SimpleNamespace(file=SimpleNamespace(name="table.csv"))


def outcome(parse, block, *columns):
    try:
        rows, unfinished = parse(block, 10, *columns)
    except InputError as error:
        return error.row
    return rows.fill_null("").to_dicts(), unfinished


@settings(max_examples=500)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=3), min_size=1, max_size=3))
def test_both_ways_give_the_same_rows_or_stop_at_the_same_one(rows):
    block = "".join(",".join(row) + "\n" for row in rows).encode()
    layout = _Layout(TEXT, ",", width=2, header_row=1)
    assert outcome(layout._parse, block, ["0", "1"]) == outcome(layout._parse_by_row, block)


@pytest.mark.parametrize("rows", [b"a,b\na,b,c,d\n", b'"a,b",c\na,b,c,\n', b"a,b,c,d\na,b\n"])
def test_a_long_row_does_not_make_up_for_a_short_one(rows):
    assert outcome(_Layout(TEXT, ",", width=3, header_row=1)._parse, b"a,b,c\n" + rows, ["0"]) == 12
