"""What a column of a student table holds, judged by its cells."""

from typing import Literal

import polars as pl

from coursemine.sources.assembly.gradebook import verdicts
from coursemine.sources.cells import words
from coursemine.sources.cells.names import EMAIL, is_personal
from coursemine.sources.cells.numbers import is_blank, is_number
from coursemine.sources.cells.times import looks_like_times

Content = Literal["nothing", "private", "use", "ticks", "marks", "grades", "category"]

YES = r"(?i)^(1([.,]0+)?(e\+0+)?|true|wahr|vrai|verdadero)$"
NO = r"(?i)^(0([.,]0+)?(e\+0+)?|false|falsch|faux|falso)$"
_TICK = r"^[xX✓✔☑]$"
_MOST_VALUES = 60
_LONGEST_VALUE = 50


def content_of(header: str, cells: pl.Series) -> Content:
    counts = cells.drop_nulls().str.normalize("NFKC").alias("cell").value_counts()
    counts = counts.filter(~is_blank(counts["cell"]))
    values, filled = counts["cell"], counts["count"].sum()

    def mostly(fits: pl.Series) -> bool:
        return counts["count"].filter(fits).sum() * 2 >= filled

    if values.is_empty():
        return "marks" if words.sounds_like_marks(header) else "nothing"
    if words.rank("private", header) is not None:
        return "private"
    numeric, yes_or_no = is_number(values), values.str.contains(f"{YES}|{NO}")
    if mostly(yes_or_no) and not (numeric & ~yes_or_no).any():
        return "use"
    is_identity = any(words.rank(kind, header) is not None for kind in ("label", "number", "login"))
    if is_identity and len(values) > 2:
        return "private"
    if values.str.contains(_TICK).all():
        return "ticks"
    # Most of a class may be absent from a resit.
    if mostly(numeric) or (numeric.sum() > (~numeric).sum() and (~numeric).sum() <= 3):
        return "private" if _are_long_numbers(values) else "marks"
    if mostly(verdicts(values).is_not_null()) or (
        words.sounds_like_marks(header) and mostly(values.str.contains(r"^[A-F][+*−-]?$"))
    ):
        return "grades"
    return "category" if _is_category(header, values, int(filled)) else "private"


def identifies(header: str, cells: pl.Series, *, is_first: bool) -> bool:
    """Whether a column under an unknown header tells the students apart."""
    cells = cells.drop_nulls()
    if len(cells) < 2 or cells.n_unique() < 0.9 * len(cells) or looks_like_times(cells):
        return False
    if words.rank("private", header) is not None or words.sounds_like_marks(header):
        return False
    if is_number(cells).sum() * 2 < len(cells):
        is_short = cells.str.count_matches(r"\S+") <= 6
        return is_short.all() and (is_first or content_of(header, cells) == "private")
    is_whole = cells.str.contains(r"^\d+$").all() and cells.is_unique().all()
    return is_whole and (_are_long_numbers(cells) or (is_first and len(cells) >= 5))


def _are_long_numbers(values: pl.Series) -> bool:
    """Such as student numbers, telephone numbers and Unix times."""
    return values.str.contains(r"^\+?\d{5,}$").sum() > 0.9 * len(values)


def _is_category(header: str, values: pl.Series, filled: int) -> bool:
    """A few short values that repeat. Names and remarks do not."""
    if words.rank("prose", header) is not None or looks_like_times(values):
        return False
    if (is_personal(values) | values.str.contains(EMAIL)).any():
        return False
    lengths = values.str.len_chars()
    distinct = values.str.to_lowercase().n_unique()
    repeats = distinct <= filled * 2 / 3 or ((lengths <= 3).all() and distinct <= 12)
    is_sentence = (lengths > _LONGEST_VALUE) | (values.str.count_matches(r"\S+") > 6)
    return repeats and distinct <= _MOST_VALUES and not is_sentence.any()
