"""One answer for each attempt and slot, from files that each tell a part of it.

Moodle's Grades download has the marks, its Responses download the questions and responses.
"""

import polars as pl

from coursemine.course import schema
from coursemine.course.linking.stack import Stack

_WHOSE = ["person", "activity"]
_CELL = [*_WHOSE, "attempt", "slot"]
_QUESTION = ["activity", "question"]
_OLDEST_FIRST = ["as_of", "fresh", "part"]


def merge_answers(stack: Stack) -> None:
    """Join the answers to the merged attempts. Those of an attempt that is gone go with it."""
    if stack["answers"].is_empty():
        stack["questions"] = stack["questions"].clear()
        return
    answers = _in_attempts(stack["answers"], stack["attempts"])
    described = (
        stack["questions"]
        .sort(_OLDEST_FIRST)
        .group_by(_QUESTION)
        .agg(pl.all().drop_nulls().last())
        .sort(
            pl.col("lms_id").is_not_null(), pl.col("text").is_not_null(), *_OLDEST_FIRST, "question"
        )
    )
    shared = pl.col("part").n_unique().over("activity") > 1
    merged = _merged(answers.filter(shared), described)
    stack["answers"] = pl.concat([answers.filter(~shared).select(merged.columns), merged])
    stack["questions"] = described.join(stack["answers"], on=_QUESTION, how="semi")


def _in_attempts(answers: pl.DataFrame, attempts: pl.DataFrame) -> pl.DataFrame:
    """The answers with the number and start of their attempt, which is known by its start."""
    own = ["part", *_WHOSE, "attempt"]
    minute = pl.col("started").dt.truncate("1m").alias("minute")
    ours = answers.select(*own, minute).unique(own)
    ours = ours.with_columns(turn=pl.col("attempt").rank().over("part", *_WHOSE, "minute"))
    theirs = attempts.select(*_WHOSE, pl.col("number").fill_null(1), minute, start="started")
    theirs = theirs.with_columns(turn=pl.col("number").rank().over(*_WHOSE, "minute"))
    timed = ours.join(theirs, on=[*_WHOSE, "minute", "turn"])
    numbered = ours.join(theirs.with_columns(attempt="number"), on=[*_WHOSE, "attempt"])
    untimed = numbered.filter(pl.col("minute").is_null() | pl.col("start").is_null())
    # A source may have answers and no attempts.
    alone = ours.filter(pl.col("minute").is_null()).join(attempts, on="activity", how="anti")
    alone = alone.with_columns(number="attempt", start="minute")
    found = pl.concat(pairs.select(*own, "number", "start") for pairs in (timed, untimed, alone))
    return answers.join(found, on=own).with_columns(attempt="number", started="start")


def _merged(answers: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """The newest that is known of each answer. `questions` has the best described last."""
    ranks = questions.select(_QUESTION).with_row_index("rank")
    answers = answers.join(ranks, on=_QUESTION, how="left")
    answers = answers.with_columns(best=pl.col("rank").max().over(_CELL))
    # Files name one question differently. Where they overlap shows which names belong together.
    better = answers.filter(pl.col("best") > pl.col("rank")).select("rank", "best").unique()
    same = dict(better.unique("rank", keep="none").rows())
    is_given = pl.col("credit").is_not_null() & ~pl.col("derived")
    merged = (
        answers.sort(is_given, *_OLDEST_FIRST)
        .group_by(_CELL)
        .agg(
            pl.col("credit", "maximum", "answered", "response", "typed").drop_nulls().last(),
            pl.col("started", "derived", "best").last(),
            pl.col("as_of").max(),
        )
    )
    named = merged.with_columns(ranks["question"].gather(merged["best"].replace(same)))
    return named.select(schema.ANSWERS.names())
