"""Marks: numbers, letters, the steps of a scale, and words for passing and failing."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from coursemine.language import Note, later
from coursemine.sources.cells.numbers import read_numbers
from coursemine.sources.options import ReadOptions

NO_MARK = r"(?i)^(ex|exempt|excused|absent|abs|in progress|needs (grading|marking).*)$"
LETTER = r"^[A-Fa-f][+*−-]?$"

_PASSED = (
    "pass|passed|distinction|merit|complete|bestanden|aprobad[oa]|apt[oa]|aprovad[oa]|admise?"
    "|réussie?|validée?|geslaagd|voldoende|superato|godkänd|zaliczon[ey]"
)
_FAILED = (
    "fail|failed|not passed|incomplete|nicht bestanden|durchgefallen|suspens[oa]|no apt[oa]"
    "|reprovad[oa]|reprobad[oa]|ajournée?|échec|gezakt|onvoldoende|non superato|underkänd"
)
# A longer text is a remark, not a step of a scale, and may name someone.
_LONGEST_STEP = 40
# What users of statistics programs write for a missing value.
_CODES = (-9.0, -99.0, -999.0, -9999.0, 999.0, 9999.0)
_COLUMNS_NAMED = 3
_WORDS_AMONG_MARKS = later(
    "{file}: cells in “{column}” that hold a word count as no mark: {count} ({words}; "
    "first in row {row})."
)
_CODES_AMONG_MARKS = later(
    "{file}: “{column}” holds {code}, far from its other marks, and that counts as a mark. "
    "If it stands for no mark, empty those cells (first in row {row})."
)


def read_marks(
    cells: pl.DataFrame,
    options: ReadOptions,
    *,
    file: str,
    scales: Collection[Any] = (),
    letters: Collection[Any] = (),
) -> pl.DataFrame:
    """Add to each `cell` of an `item` its `value`, `maximum`, `label`, `passed` and `word`.

    A `word` is text that is no mark. Among numbers all text is, since `F` has no place in a mean.
    Any text is a label in the items of `letters`, and in those of `scales` that are mostly text.
    """
    numbers = read_numbers(cells["cell"], options, file=file, columns=cells["item"])
    marks = cells.with_columns(value=numbers.values, maximum=numbers.maxima, word=numbers.words)
    if not numbers.words.count():
        return marks.with_columns(label="word", passed=pl.lit(None, pl.Boolean))
    item, word = pl.col("item"), pl.col("word")
    values, words = (pl.col(name).count().over(item) for name in ("value", "word"))
    is_scale = item.is_in(list(letters)) | (item.is_in(list(scales)) & (words > values))
    is_step = ~word.str.contains(NO_MARK) & (word.str.len_chars() <= _LONGEST_STEP)
    is_worded = verdict(word).is_not_null() | word.str.contains(LETTER)
    is_label = pl.when(is_scale).then(is_step).otherwise((values == 0) & is_worded)
    marks = marks.with_columns(label=pl.when(is_label).then(word))
    return marks.with_columns(
        word=pl.when(pl.col("label").is_null()).then(word), passed=verdict(pl.col("label"))
    )


def verdict(words: pl.Expr) -> pl.Expr:
    """True for a word that says passed, false for one that says failed."""
    passed, failed = (words.str.contains(f"(?i)^({said})$") for said in (_PASSED, _FAILED))
    return pl.when(passed).then(True).when(failed).then(False)


def notes_on(marks: pl.DataFrame, names: Mapping[Any, str], file: str) -> list[Note]:
    """Tell of the cells of `read_marks` that may not be what was meant. They have their `row`."""
    return _words(marks.drop_nulls("word"), names, file) + _codes(marks, names, file)


def _words(said: pl.DataFrame, names: Mapping[Any, str], file: str) -> list[Note]:
    """A note for each column, or one for all if they are many."""
    if said.is_empty():
        return []
    columns = list(dict.fromkeys(names[item] for item in said["item"].unique(maintain_order=True)))
    if not 1 < len(columns) <= _COLUMNS_NAMED:
        return [_note_of_words(said, columns, file)]
    return [_note_of_words(own, [names[own["item"][0]]], file) for own in said.partition_by("item")]


def _note_of_words(said: pl.DataFrame, columns: Sequence[str], file: str) -> Note:
    """Remarks are not quoted, since they may name someone."""
    words = said["word"].str.to_lowercase().unique(maintain_order=True).head(5)
    shown = dict.fromkeys(word if _is_short_word(word) else "…" for word in words)
    more = ["…"] * (len(columns) > _COLUMNS_NAMED)
    values = {
        "file": file,
        "column": ", ".join([*columns[:_COLUMNS_NAMED], *more]),
        "count": said.height,
        "words": ", ".join(shown),
        "row": said["row"][0],
    }
    return Note(_WORDS_AMONG_MARKS, values)


def _codes(marks: pl.DataFrame, names: Mapping[Any, str], file: str) -> list[Note]:
    value = pl.col("value")
    is_code = value.is_in(_CODES)
    if not marks.select(is_code.any()).item():
        return []
    are_usual = (is_code | value.is_between(-1, 100)).all().over("item")
    coded = marks.filter(is_code & are_usual).unique("item", keep="first", maintain_order=True)
    return [
        Note(
            _CODES_AMONG_MARKS,
            {"file": file, "column": names[item], "code": f"{code:g}", "row": row},
        )
        for item, code, row in coded.select("item", "value", "row").head(_COLUMNS_NAMED).rows()
    ]


def _is_short_word(word: str) -> bool:
    return len(word) <= 15 and not any(sign.isspace() or sign == "@" for sign in word)
