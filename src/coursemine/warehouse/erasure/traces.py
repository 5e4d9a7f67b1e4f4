"""What taking people out of a course means for the rows of those who remain."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from coursemine import defaults
from coursemine.course.model import CourseData
from coursemine.course.remarks import FEWEST_STORED, OTHER

_THREAD = ["activity", "thread"]


def ready_to_lose(data: CourseData, gone: Sequence[int]) -> CourseData:
    """The course with its threads and typed answers as they must be once these people are out."""
    if not gone:
        return data
    is_gone = pl.col("person").is_in(gone)
    return replace(data, posts=_posts(data.posts, is_gone), answers=_answers(data.answers, is_gone))


def _posts(posts: pl.DataFrame, is_gone: pl.Expr) -> pl.DataFrame:
    """A thread stays answered. Neither who answered it nor when is kept."""
    is_first = pl.col("parent").is_null()
    starters = posts.filter(is_first).select(*_THREAD, starter="person")
    answers = posts.join(starters, on=_THREAD).filter(pl.col("person") != pl.col("starter"))
    lost = answers.sort("time", "post").unique(_THREAD, keep="first").filter(is_gone)
    if lost.is_empty():
        return posts
    has_lost = pl.struct(_THREAD).is_in(lost.select(pl.struct(_THREAD)).to_series().implode())
    flag = pl.when(is_first & has_lost).then(True).otherwise("reply_erased")
    return posts.with_columns(reply_erased=flag)


def _answers(answers: pl.DataFrame, is_gone: pl.Expr) -> pl.DataFrame:
    """A typed answer is kept only while enough students share it."""
    if not answers["typed"].any():
        return answers
    # Where the question is not known, its slot stands for it.
    place = pl.when(pl.col("question").is_null()).then("slot")
    sharing = pl.col("person").filter(~is_gone).n_unique()
    is_rare = sharing.over("activity", "question", place, "response") < defaults.MIN_GROUP
    stays = ~(pl.col("typed").fill_null(False) & is_rare)
    return answers.with_columns(pl.when(stays).then(pl.col("response", "typed")))


def without_rare_values(before: CourseData, after: CourseData) -> CourseData:
    """`after`, with `OTHER` for each text of a table that the erasure leaves to too few."""
    if after.categories.height == before.categories.height:
        return after
    value = ["column", "value"]
    had, has = (data.categories.group_by(value).len() for data in (before, after))
    fallen = has.join(had, on=value, suffix="_before").filter(
        pl.col("len") < FEWEST_STORED, pl.col("len_before") >= FEWEST_STORED
    )
    is_rare = pl.struct(value).is_in(fallen.select(pl.struct(value)).to_series().implode())
    hidden = pl.when(is_rare).then(pl.lit(OTHER)).otherwise("value")
    return replace(after, categories=after.categories.with_columns(value=hidden))
