"""Answers that come one event at a time, tied to the attempts that those events belong to."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import NamedTuple

import polars as pl

from coursemine.course.schema import ANSWERS, QUESTIONS, TIME
from coursemine.sources.assembly.answers import answer_tables
from coursemine.sources.formats.table import ROW

_QUIZ = ["course", "activity"]
_WHOSE = [*_QUIZ, "person"]
# Content may report an attempt's result a moment before its last answer.
_A_MOMENT = timedelta(seconds=5)


class Question(NamedTuple):
    question: str
    name: str | None = None
    text: str | None = None
    options: tuple[str, ...] | None = None
    key: tuple[str, ...] | None = None
    multiple: bool | None = None


class Answer(NamedTuple):
    question: Question
    credit: float | None
    maximum: float | None
    answered: bool | None
    response: str | None
    is_option: bool = False  # the response is the teacher's text, though no list of options says so


def streamed_answers(
    used: pl.DataFrame,
    listed: Sequence[tuple[Answer, ...]],
    attempts: pl.DataFrame | None,
    names: pl.Series,
) -> dict[str, pl.DataFrame]:
    """The tables of answers and questions. The rows' `answers` are places in `listed`."""
    flat = [(at, one) for at, several in enumerate(listed) for one in several]
    given = pl.DataFrame(
        [(at, one.question.question, *one[1:]) for at, one in flat],
        {"answers": pl.UInt32()}
        | {name: ANSWERS.get(name, pl.Boolean()) for name in Answer._fields},
        orient="row",
    )
    rows = used.drop_nulls(["answers", "activity"]).select(*_WHOSE, ROW, "time", "answers")
    rows = rows.sort("time", ROW, maintain_order=True).join(
        given, on="answers", maintain_order="left_right"
    )
    # No event gives a question's place, so they are numbered as they first appear.
    slots = rows.select(*_QUIZ, "question").unique(maintain_order=True)
    slots = slots.with_columns(slot=pl.int_range(1, pl.len() + 1).over(_QUIZ))
    answers = _in_attempts(rows, attempts).join(slots, on=[*_QUIZ, "question"], nulls_equal=True)
    described = pl.DataFrame(
        [
            [list(v) if isinstance(v, tuple) else v for v in one]
            for one in dict.fromkeys(one.question for _at, one in flat)
        ],
        {name: QUESTIONS[name] for name in Question._fields},
        orient="row",
    )
    described = described.group_by("question").agg(pl.all().drop_nulls().last())
    questions = slots.join(described, on="question", maintain_order="left")
    return answer_tables(answers, questions.with_columns(lms_id="question"), names)


def _in_attempts(rows: pl.DataFrame, attempts: pl.DataFrame | None) -> pl.DataFrame:
    """Give each answer to the next attempt that ends. Without any, a repeat is the next attempt."""
    cell = [*_WHOSE, "question"]
    counted = rows.with_columns(
        attempt=pl.int_range(1, pl.len() + 1).over(cell), started=pl.lit(None, TIME)
    )
    if attempts is None:
        return counted
    ends = attempts.drop_nulls("finished").select(
        *_WHOSE, "started", time="finished", attempt="number"
    )
    timed = rows.join(ends, on=_QUIZ, how="semi", nulls_equal=True, maintain_order="left")
    # A join by time takes no null key, and a file may name no course.
    whose = pl.struct(_WHOSE).hash().alias("whose")
    timed, turns = (
        timed.drop_nulls("time").with_columns(whose),
        ends.with_columns(whose).sort("time"),
    )
    nearest = partial(timed.join_asof, turns, on="time", by="whose", check_sortedness=False)
    after, before = nearest(strategy="forward"), nearest(tolerance=_A_MOMENT)
    placed = timed.with_columns(
        after[column].fill_null(before[column]) for column in ("attempt", "started")
    )
    placed = placed.drop_nulls("attempt").unique(
        [*cell, "attempt", "started"], keep="last", maintain_order=True
    )
    # A teacher can reset the count of attempts.
    placed = placed.unique([*cell, "attempt"], keep="first", maintain_order=True)
    others = counted.join(ends, on=_QUIZ, how="anti", nulls_equal=True)
    return pl.concat([placed.drop("whose"), others], how="diagonal_relaxed")
