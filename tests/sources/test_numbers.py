import polars as pl
import pytest

from coursemine.errors import InputError
from coursemine.sources.cells.numbers import read_numbers
from coursemine.sources.options import ReadOptions


def numbers(*cells, **options):
    return read_numbers(pl.Series(cells, dtype=pl.String), ReadOptions(**options), file="m.csv")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "-", None, "7,5"], [0, None, None, 7.5]),
        (["7.5", "7,5"], [7.5, 7.5]),
        (["7,125", "7,5"], [7.125, 7.5]),
        (["7.125"], [7.125]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1\xa0234,5"], [1234.5]),
        (["53.50 %", "'-2", "−1"], [53.5, -2, -1]),
        (["7/10", "8,5 / 10"], [7, 8.5]),
        (["7/10", "8/20"], [None, None]),
        (["inf", "NaN", "1.2.3", "7 8"], [None] * 4),
        ([None], [None]),
        ([], []),
    ],
)
def test_numbers(cells, expected):
    assert numbers(*cells).values.to_list() == expected


def test_a_late_word_is_reported():
    read = numbers(*["5"] * 1198, "absent", "ask Ann Lee", "-")
    [note] = read.notes(file="m.csv", column="Exam", rows=pl.Series(range(2, 1203)))
    assert "2 (absent, …; first in row 1200)" in str(note)


def test_a_comma_that_may_group_thousands_asks():
    with pytest.raises(InputError, match=r"1,234.*--decimal-mark"):
        numbers("1,234", "987")
    assert numbers("1,234", decimal_mark=".").values.to_list() == [1234]
    assert numbers("1,234", decimal_mark=",").values.to_list() == [1.234]
