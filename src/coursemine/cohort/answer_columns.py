"""A plain table's numbered columns, such as Q1, Q2 and Q3, as the answers to one quiz.

Without a key, reading cannot know that they are questions, so they stay activities, marks or
categories. They are taken as answers only where questions are asked about.
"""

from pathlib import PurePosixPath

import numpy as np
import polars as pl

from coursemine.cohort.records import Records
from coursemine.course.build import conform
from coursemine.course.numbering import FEWEST_QUESTIONS, question_number

_MOST_OPTIONS = 9
# Marks go up and down together. The numbers of options do not.
_LEAST_AGREEMENT = 0.05
_CELLS = pl.Schema(
    {"person": pl.Int64(), "value": pl.Float64(), "label": pl.String(), "maximum": pl.Float64()}
)


def quiz_name(records: Records) -> str:
    files = records.data.own_files
    return records.data.name or (PurePosixPath(files[0]).stem if files else "Quiz")


def answer_columns(records: Records, quiz: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables of answers and questions, with `quiz` as their activity."""
    columns = _columns(records)
    numbers = [question_number(name) for name in columns]
    if len(set(numbers)) < max(FEWEST_QUESTIONS, len(numbers)):
        return conform("answers", None), conform("questions", None)
    cells = pl.concat(
        rows.with_columns(activity=quiz, slot=number, question=pl.lit(name))
        for number, (name, rows) in zip(numbers, columns.items(), strict=True)
    )
    value = pl.col("value")
    if cells["label"].count() or _are_options(cells):
        written = value.cast(pl.String).str.strip_suffix(".0")
        answers = cells.with_columns(response=pl.coalesce("label", written), answered=True)
    else:
        highest = value.max().over("slot").clip(1)
        answers = cells.with_columns(pl.col("maximum").fill_null(highest))
        answers = answers.with_columns(credit=value / pl.col("maximum"))
    questions = cells.select("activity", "question", name="question").unique()
    return conform("answers", answers), conform("questions", questions)


def _columns(records: Records) -> dict[str, pl.DataFrame]:
    """The filled cells of each numbered column, whatever it was read as."""
    found = {}
    for activity in records.activities.entries:
        if activity.kind == "activity" and question_number(activity.name) is not None:
            values = records.did("used", activity)
            known = np.flatnonzero(~np.isnan(values))
            found[activity.name] = pl.DataFrame({"person": known, "value": values[known]})
    for item in records.graded.entries:
        if item.kind in ("manual", "count") and question_number(item.name) is not None:
            rows = records.mark_rows(item).select("person", "value", "label")
            found[item.name] = rows.with_columns(maximum=item.maximum)
    for (name,), rows in records.data.categories.group_by("column"):
        if question_number(name) is not None:
            found[name] = rows.select("person", label="value")
    return {
        name: pl.concat([_CELLS.to_frame(), rows], how="diagonal_relaxed")
        for name, rows in sorted(found.items())
    }


def _are_options(cells: pl.DataFrame) -> bool:
    values = cells["value"].drop_nulls().to_numpy()
    is_code = (values == values.round()) & (values >= 0) & (values <= _MOST_OPTIONS)
    if cells["maximum"].count() or not is_code.all() or values.max(initial=0) <= 1:
        return False
    value = pl.col("value") - pl.col("value").mean().over("slot")
    centred = cells.with_columns(value).with_columns(total=pl.sum("value").over("person"))
    agreement = centred.select(pl.corr("value", pl.col("total") - pl.col("value"))).item()
    return bool(
        values.min() > 0 or agreement < _LEAST_AGREEMENT * np.sqrt(cells["slot"].n_unique())
    )
