"""Questions and answers as they may be kept: the teacher's text, but not what one student typed."""

import hashlib
import re

import polars as pl

from coursemine import defaults
from coursemine.course.schema import ANSWERS, OPTION_BREAK, QUESTIONS
from coursemine.sources.values.names import EMAIL, is_personal, on_distinct, tidy, without_people

_STRUCK = "…"
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_OF_QUESTION = ["course", "activity", "question"]


def digest(text: str) -> str:
    """An id for a question that its source knows only by its text."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def without_markup(html: str | None) -> str | None:
    return tidy(_TAG.sub(" ", html or "")) or None


def one_line(texts: pl.Expr) -> pl.Expr:
    return texts.str.replace_all(r"\s+", " ").str.strip_chars().replace("", None)


def answer_tables(
    answers: pl.DataFrame, questions: pl.DataFrame | None, names: pl.Series
) -> dict[str, pl.DataFrame]:
    """The two tables for `build`, without rare typed responses and without people's `names`.

    A column `is_option` may mark further responses that are known to be the teacher's text.
    """
    keys = [key for key in _OF_QUESTION if key in answers.columns or key == "question"]
    answers = _with_columns(answers, ANSWERS, "question", "response")
    questions = answers.select(keys).clear() if questions is None else questions
    questions = _with_columns(questions, QUESTIONS, "name", "text", "options", "key")
    if not answers["response"].count() and questions.is_empty():
        return {"answers": answers, "questions": questions}
    # A question may be drawn into any slot. Where it is not known, the slot stands for it.
    asked = [*keys, "place", "response"]
    answers = answers.with_columns(place=pl.when(pl.col("question").is_null()).then("slot"))
    given = (
        answers.drop_nulls("response")
        .group_by(asked)
        .agg(
            students=pl.n_unique("person"),
            is_option=pl.any("is_option") if "is_option" in answers else False,
        )
    )
    offered = pl.concat_list(pl.col("options").fill_null([]), pl.col("key").fill_null([]))
    lower = pl.element().str.to_lowercase()
    given = given.join(
        questions.select(*keys, offered=offered.list.eval(lower)),
        on=keys,
        how="left",
        nulls_equal=True,
    )
    chosen = pl.col("response").str.to_lowercase().str.split(OPTION_BREAK)
    is_offered = chosen.list.set_difference(pl.col("offered").fill_null([])).list.len() == 0
    given = given.with_columns(typed=~(is_offered | pl.col("is_option").fill_null(False)))
    kept = given.filter(~pl.col("typed") | (pl.col("students") >= defaults.MIN_GROUP))
    kept = kept.select(*asked, "typed", kept=_without_names(kept["response"], names))
    answers = answers.join(kept, on=asked, how="left", nulls_equal=True, maintain_order="left")
    texts = [_without_names(questions[column], names) for column in ("name", "text")]
    lists = [_each_without_names(questions[column], names) for column in ("options", "key")]
    return {
        "answers": answers.with_columns(response="kept"),
        "questions": questions.with_columns(*texts, *lists),
    }


def _with_columns(rows: pl.DataFrame, columns: pl.Schema, *names: str) -> pl.DataFrame:
    return rows.with_columns(
        (pl.col(name) if name in rows else pl.lit(None)).cast(columns[name]).alias(name)
        for name in names
    )


def _without_names(texts: pl.Series, names: pl.Series) -> pl.Series:
    def struck(distinct: pl.Series) -> pl.Series:
        # An IP address is an ordinary answer in a course on networks.
        is_address = is_personal(distinct) & ~distinct.str.contains(EMAIL)
        return distinct.zip_with(is_address, without_people(distinct, names).fill_null(_STRUCK))

    return on_distinct(texts, struck).alias(texts.name) if texts.count() else texts


def _each_without_names(lists: pl.Series, names: pl.Series) -> pl.Series:
    return _without_names(lists.list.join(OPTION_BREAK), names).str.split(OPTION_BREAK)
