"""The columns for each question in a quiz's Grades and Responses downloads, in any language."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

import numpy as np
import polars as pl

from coursemine.course.schema import OPTION_BREAK
from coursemine.sources.assembly.answers import digest, one_line
from coursemine.sources.formats.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle import summaries
from coursemine.sources.platforms.moodle.reports import quiz_marks
from coursemine.sources.values.numbers import read_numbers

_HEADER = re.compile(
    r"(?P<before>\D*)(?P<number>\d+(\.?\w)??)(?P<after>[^\d/]*)(/\s*(?P<out_of>\d+([.,٫]\d+)?))?"
)
# Fewer responses than this are right only in a quiz whose right answers are examples.
_FEWEST_RIGHT = 0.05
# A slot's number, and its column.
Slots = dict[int, str]
# The answers and their questions, where the download has them.
Read = tuple[pl.DataFrame | None, pl.DataFrame | None]


def read(
    table: Table, attempts: pl.DataFrame, taken: Collection[str], grade: str, options: ReadOptions
) -> Read:
    """The answers of the finished `attempts`, which have the table's columns and a `score`.

    `taken` are the columns that are known to be no question's.
    """
    marks, texts = _columns(table, taken)
    attempts = attempts.filter(state="finished").sort(ROW)
    scale = quiz_marks.Scale.of(table.header_of(grade))
    if attempts.is_empty() or not (marks or texts):
        return None, None
    if marks:
        return _marks(table, attempts, max(marks, key=len), scale, options), None
    return _responses(attempts, texts, scale)


def _columns(table: Table, taken: Collection[str]) -> tuple[list[Slots], list[Slots]]:
    """The sets of columns whose headers differ only in their number: of marks, and of texts."""
    sets: dict[tuple[bool, str, str], list[tuple[str, str]]] = defaultdict(list)
    for column in table.columns:
        if column not in taken and (found := _HEADER.fullmatch(table.header_of(column))):
            wording = bool(found["out_of"]), found["before"], found["after"].strip()
            sets[wording].append((found["number"], column))
    marks: list[Slots] = []
    texts: list[Slots] = []
    for (are_marks, *_wording), columns in sets.items():
        numbers = [number for number, _column in columns]
        # A teacher can give questions labels of their own, such as 2a.
        plain = all(n.isdecimal() and len(n) < 5 for n in numbers) and len(set(numbers)) == len(
            numbers
        )
        slots = {int(n) if plain else at: c for at, (n, c) in enumerate(columns, 1)}
        (marks if are_marks else texts).append(dict(sorted(slots.items())))
    fullest = max([*texts, Slots()], key=len)
    return marks, [slots for slots in texts if slots.keys() == fullest.keys()][:3]


def _cells(attempts: pl.DataFrame, slots: Slots) -> pl.Series:
    """The cells of all attempts, slot after slot. A dash is an empty cell."""
    return pl.concat(attempts[column] for column in slots.values()).replace("-", None)


def _grid(attempts: pl.DataFrame, slots: Slots) -> pl.DataFrame:
    own = attempts.select("person", "activity", "started", attempt="number")
    return pl.DataFrame({"slot": list(slots)}).join(own, how="cross", maintain_order="left_right")


def _marks(
    table: Table,
    attempts: pl.DataFrame,
    slots: Slots,
    quiz: quiz_marks.Scale,
    options: ReadOptions,
) -> pl.DataFrame:
    scales = [quiz_marks.Scale.of(table.header_of(column)) for column in slots.values()]
    rounding = min(scale.rounding for scale in scales)
    shown = np.array([scale.maximum for scale in scales])
    maxima = np.repeat(quiz_marks.exact_maxima(shown, quiz.maximum, rounding), attempts.height)
    cells = _cells(attempts, slots)
    numbers = read_numbers(cells, options, file=table.file).values
    # A word stands where the teacher has yet to mark.
    marks = numbers.set(cells.is_null(), 0.0).to_numpy()
    return (
        _grid(attempts, slots)
        .with_columns(
            credit=pl.Series(quiz_marks.exact_credits(marks, maxima, rounding), nan_to_null=True),
            maximum=maxima,
            answered=cells.is_not_null(),
        )
        .filter(pl.col("maximum") > 0)
    )


def _responses(attempts: pl.DataFrame, texts: list[Slots], scale: quiz_marks.Scale) -> Read:
    grid = _grid(attempts, texts[0])
    rows = grid.with_columns(**_roles(grid["slot"], [_cells(attempts, slots) for slots in texts]))
    rows = rows.with_columns(_identities(rows), answered=pl.col("response").is_not_null())
    questions, answers = summaries.described(rows.drop_nulls("question"), rows)
    # Where the question is not known, nothing tells options from typed text.
    response = pl.when(pl.col("question").is_null()).then(one_line(pl.lit(rows["response"])))
    answers = answers.with_columns(response=response.otherwise("response"))
    told = answers.join(questions, on="question", how="left", maintain_order="left")
    key = pl.coalesce(pl.col("key").list.join(OPTION_BREAK), one_line(pl.col("right")))
    is_typed = pl.col("options").is_null()
    # Moodle marks short answers without regard to capitals, unless it is told otherwise.
    forms = [
        pl.when(is_typed).then(text.str.to_lowercase()).otherwise(text)
        for text in (pl.col("response"), key)
    ]
    told = told.select(
        "slot",
        given=pl.when("answered").then(pl.struct("slot", "question", forms[0]).rank("dense")),
        is_key=pl.when(key.is_not_null()).then(forms[0].eq_missing(forms[1])),
        is_plain=~pl.col("multiple").fill_null(True),
    )
    credit, maximum = quiz_marks.from_totals(told, attempts["score"], scale)
    answers = answers.with_columns(credit=credit, maximum=maximum, derived=True)
    return answers, questions.with_columns(activity=0)


def _roles(slots: pl.Series, columns: list[pl.Series]) -> dict[str, pl.Series]:
    """Which columns are the `summary`, the `response` and the `right` answer.

    Any may be left out. Responses often equal the right answers, which vary less.
    """
    places = range(len(columns))
    alike = {(a, b): (columns[a] == columns[b]).sum() for a, b in combinations(places, 2)}
    pair = max(alike, key=alike.__getitem__, default=None)
    if pair and alike[pair] > _FEWEST_RIGHT * len(slots):
        varied = sorted(pair, key=lambda at: -slots.to_frame().with_columns(columns[at]).n_unique())
        roles = dict(
            zip(["response", "right", "summary"], [*varied, *set(places) - set(pair)], strict=False)
        )
    else:
        roles = dict(
            zip(["summary", "response", "right"][len(columns) == 1 :], places, strict=False)
        )
    absent = columns[0].clear(len(slots))
    return {
        r: columns[roles[r]] if r in roles else absent for r in ("summary", "response", "right")
    }


def _identities(rows: pl.DataFrame) -> pl.Series:
    """Each row's question. Without its text, only a slot with one right answer is one question."""
    if rows["summary"].count():
        on = ["summary", "right"]
        distinct = rows.select(on).unique().drop_nulls("summary")
        ids = [summaries.identity(*texts) for texts in distinct.iter_rows()]
    else:
        on = ["slot"]
        words = pl.col("right").str.extract_all(r"[^\s;]+").list.sort().list.join(" ")
        keys = rows.select("slot", words).unique().drop_nulls()
        distinct = keys.filter(pl.col("slot").is_unique())
        ids = [digest(repr(row)) for row in distinct.iter_rows()]
    named = distinct.select(*on, question=pl.Series(ids, dtype=pl.String))
    return rows.join(named, on=on, how="left", nulls_equal=True, maintain_order="left")["question"]
