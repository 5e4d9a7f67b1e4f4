"""Plain tables of answers: a column for each question with a key, or a row for each answer.

A wide table without a key is read as any other table of students; see `cohort.answer_columns`.
"""

import os.path
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from coursemine.course.build import build, conform
from coursemine.course.model import CourseData, FileAccount
from coursemine.course.numbering import FEWEST_QUESTIONS, question_number
from coursemine.errors import InputError
from coursemine.language import _, later
from coursemine.sources.assembly import tally
from coursemine.sources.assembly.answers import answer_tables, one_line
from coursemine.sources.assembly.gradebook import aliases
from coursemine.sources.formats.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.plain import shape, students
from coursemine.sources.platforms.plain.columns import Columns
from coursemine.sources.values import words
from coursemine.sources.values.contents import NO, YES
from coursemine.sources.values.numbers import read_numbers

_ANSWERS, _KEY_FILE = later("table of answers"), later("answer key")
_THE_KEY = later("the key")
_KEY = (
    "(answer)?key|(correct|right)(answer|response|option)s?|solution|losung|richtigeantwort"
    "|schlussel|clave|respuestacorrecta|solucion|gabarito|corrige|bonnereponse"
)
# For each role, a pattern for the whole header as `words.key` gives it.
_HEADERS = {
    "question": "(question|frage|pregunta|questao)(id|no|nr|number|name|text)?",
    "item": "item(id|no|number)?|q",
    "response": "(student|chosen)?(response|answer|choice|option)|antwort|resp(ue|o)sta|reponse",
    "key": _KEY,
    "correct": "(is)?(correct|right)|richtig|correct[ao]",
    "quiz": "(quiz|test|exam|assessment|activity|cuestionario)(id|name)?",
}
# A longer response may be typed text.
_LONGEST_LABEL = 1
# By the question's number.
Key = dict[int, str]


def recognises(table: Table) -> bool:
    return (
        _is_long(table) or bool(_key(table)) or bool(_numbered(table) and shape.recognises(table))
    )


def read(tables: Sequence[Table], options: ReadOptions) -> Iterator[CourseData]:
    keys = {table: _key(table) for table in tables if not _is_long(table) and _key(table)}
    unused = set(keys)
    for table in (table for table in tables if table not in keys):
        is_long = _is_long(table)
        numbers = _slots(table.rows()[_question_column(table)]) if is_long else _numbered(table)
        fitting = [other for other in keys if keys[other].keys() >= set(numbers.values())]
        source = max(fitting, key=lambda other: _likeness(table, other), default=None)
        key = keys[source] if source else {}
        unused -= {source}
        for part in _long(table, key, options) if is_long else _wide(table, key, options):
            rows = source.rows().height if source else 0
            accounts = [FileAccount(source.file, _KEY_FILE, rows, rows)] if source else []
            yield replace(part, files=(*part.files, *accounts))
    if unused:
        problem = _(
            "This key fits no table of answers. Give that table too, with a column for each of "
            "the key's questions, such as Q1, Q2 and Q3."
        )
        raise InputError(problem, file=min(table.file for table in unused))


def _likeness(table: Table, key: Table) -> int:
    return len(os.path.commonprefix([table.file, key.file]))  # noqa: RUF071 (any shared start)


def _column(table: Table, role: str) -> str | None:
    fits = re.compile(_HEADERS[role]).fullmatch
    return next((c for c in table.columns if fits(words.key(table.header_of(c)))), None)


def _question_column(table: Table) -> str:
    return _column(table, "question") or _column(table, "item") or ""


def _numbered(table: Table) -> dict[str, int]:
    """The number of each question's column in a wide table."""
    found = {c: n for c in table.columns if (n := question_number(table.header_of(c))) is not None}
    return found if len(set(found.values())) >= max(FEWEST_QUESTIONS, len(found)) else {}


def _slots(names: pl.Series) -> dict[str, int]:
    """The number of each question: the one in its name, or else its place among the rows."""
    distinct = names.drop_nulls().unique(maintain_order=True).to_list()
    numbers = [question_number(name) or question_number(f"Q{name}") or 0 for name in distinct]
    are_own = len(set(numbers) - {0}) == len(numbers)
    return dict(zip(distinct, numbers if are_own else range(1, len(distinct) + 1), strict=True))


def _key(table: Table) -> Key:
    """The right answers, if the table is a key: a row for each question, or one row for all."""
    head, numbered = table.head, _numbered(table)
    if numbered and head.height == 1 and (len(numbered) == len(table.columns) or _key_row(table)):
        return {number: cell for c, number in numbered.items() if (cell := head[c][0])}
    question = _question_column(table)
    right = _column(table, "key") or _column(table, "correct") or _column(table, "response")
    if not (question and right and head[question].is_unique().all()) or _has_students(table):
        return {}
    rows = table.rows().drop_nulls([question, right])
    slots = _slots(rows[question])
    return {slots[name]: cell for name, cell in rows.select(question, right).rows()}


def _key_row(table: Table) -> dict[str, Any] | None:
    """The row of a wide table that has “key” in place of a student."""
    others = [column for column in table.columns if column not in _numbered(table)]
    rows = replace(table, subheader=()).rows()
    is_key = re.compile(f"{_KEY}|correct|richtig").fullmatch
    for row in pl.concat([rows.head(3), rows.tail(3)]).iter_rows(named=True):
        if any(is_key(words.key(row[column] or "")) for column in others):
            return row
    return None


def _has_students(table: Table) -> bool:
    named = Columns(table, ReadOptions()).identities.values()
    return any(columns != [_question_column(table)] for columns in named)


def _is_long(table: Table) -> bool:
    question = _question_column(table)
    if not question or table.head[question].is_unique().all():
        return False
    is_marked = any(words.fits(header, "mark") for header in table.header)
    is_told = _column(table, "response") or _column(table, "correct")
    # Without those, "item" is a graded item, and a question with a name may stand for one.
    is_numbered = table.head[question].str.contains(r"^\d+$").all()
    is_question = (
        _column(table, "question") and is_marked and (_column(table, "quiz") or is_numbered)
    )
    return bool((is_told or is_question) and _has_students(table))


def _title(table: Table, options: ReadOptions) -> str:
    return options.activity or PurePosixPath(table.file).name.split(".")[0] or _("Quiz")


def _wide(table: Table, key: Key, options: ReadOptions) -> Iterable[CourseData]:
    numbered = _numbered(table)
    if own := _key_row(table):
        key = {number: own[column] for column, number in numbered.items() if own[column]}
    if not key:
        return shape.read(table, options)
    is_left_out = own is not None and own[ROW] not in table.subheader
    table = replace(table, subheader=(*table.subheader, own[ROW])) if own else table
    columns = shape.wide_columns(table, options)
    columns.roles = {role: c for role, c in columns.roles.items() if c not in numbered}
    columns.roles |= {f"question {column}": column for column in numbered}
    part = students.read(columns, options)
    rows = table.rows().join(part.people.select("person", ROW), on=ROW)
    # An empty row is a student who was absent.
    rows = rows.filter(pl.any_horizontal(pl.col(list(numbered)).is_not_null()))
    cells = pl.concat(
        rows.select(
            "person",
            question=pl.lit(table.header_of(column)),
            slot=pl.lit(number),
            response=column,
            key=pl.lit(key.get(number), pl.String),
        )
        for column, number in numbered.items()
    ).with_columns(activity=part.activities.height, quiz=pl.lit(_title(table, options)), attempt=1)
    names = aliases(table, rows, name=columns.identities.get("name"))
    added = _quizzes(cells, names, first_item=part.items.height)
    tables: dict[str, Any] = {
        name: pl.concat([getattr(part, name), conform(name, rows)]) for name, rows in added.items()
    }
    (account,) = part.files
    if is_left_out:
        left_out = {**account.left_out, _THE_KEY: 1}
        account = replace(account, rows_read=account.rows_read + 1, left_out=left_out)
    return [replace(part, **tables, files=(account,))]


def _long(table: Table, key: Key, options: ReadOptions) -> Iterable[CourseData]:
    columns = Columns(table, options)
    found = {role: _column(table, role) for role in ("response", "key", "correct", "quiz")}
    columns.roles |= {role: column for role, column in found.items() if column}
    columns.roles["question"] = _question_column(table)
    columns.take("mark", "maximum", "attempt")
    rows = table.rows()
    people = aliases(table, rows, **columns.identities)
    who = people.drop("person").columns[0]
    people = people.with_columns(pl.col("person").min().over(who), row=rows[ROW])
    roles = ("question", "quiz", "attempt", "response", "key", "correct", "mark", "maximum")
    cells = rows.select(
        ROW,
        *(
            (pl.col(columns[r]) if r in columns else pl.lit(None, pl.String)).alias(r)
            for r in roles
        ),
        person=people["person"],
    )
    cells = _with_numbers(cells, "response" in columns, table.file, options)
    cell = ["person", "quiz", "question"]
    cells = cells.with_columns(pl.col("quiz").fill_null(_title(table, options))).with_columns(
        pl.col("attempt").fill_null(pl.int_range(1, pl.len() + 1).over(cell)),
    )
    cells = cells.with_columns(
        tally.reason(
            (pl.lit(people[who]).is_null(), tally.NO_PERSON),
            (pl.col("question").is_null(), tally.BROKEN),
            (~pl.struct(*cell, "attempt").is_first_distinct(), tally.REPEATED),
        )
    )
    counted, used = tally.Tally(table.file, _ANSWERS, cells), tally.used(cells)
    if used.is_empty():
        raise InputError(_("No row names both a student and a question."), file=table.file)
    used = pl.concat(
        own.with_columns(
            activity=at, slot=pl.col("question").replace_strict(_slots(own["question"]))
        )
        for at, own in enumerate(used.partition_by("quiz", maintain_order=True))
    )
    given = pl.col("slot").replace_strict(key, default=None, return_dtype=pl.String)
    people = people.join(used, on="person", how="semi").unique(
        "person", keep="first", maintain_order=True
    )
    part = build(
        options.pseudonyms,
        people=people.with_columns(role=pl.lit("student")),
        **_quizzes(used.with_columns(pl.col("key").fill_null(given)), people, first_item=0),
        files=(counted.account(),),
        notes=tuple(counted.notes()),
    )
    return [part]


def _with_numbers(
    cells: pl.DataFrame, has_responses: bool, file: str, options: ReadOptions
) -> pl.DataFrame:
    """The cells with `credit`, `maximum` and `attempt` as numbers, where the table has them."""
    mark, maximum, attempt = (
        read_numbers(cells[role], options, file=file).values
        for role in ("mark", "maximum", "attempt")
    )
    correct = pl.col("correct")
    is_yes, is_no = (
        correct.str.contains(f"{said}|^{n}([.,]0+)?$") for said, n in ((YES, 1), (NO, 0))
    )
    # A column "correct" holds either verdicts or the right answers.
    are_verdicts = (is_yes | is_no).all()
    cells = cells.with_columns(
        mark=mark, maximum=maximum, attempt=attempt.cast(pl.UInt32, strict=False)
    )
    highest = pl.coalesce("maximum", pl.col("mark").max().over("quiz", "question").clip(1))
    return cells.with_columns(
        credit=pl.coalesce(
            pl.col("mark") / highest, pl.when(are_verdicts).then(is_yes.cast(float))
        ),
        maximum=highest,
        key=pl.coalesce("key", pl.when(~are_verdicts).then(correct)),
        answered=pl.col("response").is_not_null() if has_responses else None,
    )


def _quizzes(cells: pl.DataFrame, people: pl.DataFrame, first_item: int) -> dict[str, pl.DataFrame]:
    """The tables of the quizzes. Cells without a `credit` are marked by their `key`."""
    defaults = {"credit": pl.lit(None, pl.Float64), "maximum": pl.lit(None, pl.Float64)}
    defaults["answered"] = pl.col("response").is_not_null()
    texts = one_line(pl.col("response", "key").str.replace(r"^(\d+)[.,]0+$", "${1}"))
    # An option's letter is the same in any case.
    short = pl.col("response", "key")
    cells = cells.with_columns(
        **{k: v for k, v in defaults.items() if k not in cells}
    ).with_columns(texts)
    is_label = short.str.len_chars() <= _LONGEST_LABEL
    cells = cells.with_columns(pl.when(is_label).then(short.str.to_uppercase()).otherwise(short))
    response, key = (pl.col(name).str.to_lowercase() for name in ("response", "key"))
    by_key = pl.when(key.is_not_null()).then(response.eq_missing(key).cast(pl.Float64))
    answers = cells.with_columns(
        pl.col("maximum").fill_null(1),
        pl.col("credit").fill_null(by_key),
        is_option=(pl.col("response").str.len_chars() <= _LONGEST_LABEL)
        .all()
        .over("activity", "slot"),
    ).filter(pl.col("maximum") > 0)
    questions = answers.group_by("activity", "question", maintain_order=True).agg(
        pl.col("key").drop_nulls().unique().sort(), pl.max("maximum"), name=pl.first("question")
    )
    marks = pl.col("credit") * pl.col("maximum")
    attempts = answers.group_by("person", "activity", number="attempt", maintain_order=True).agg(
        pl.sum("maximum"), score=pl.when(marks.count() > 0).then(marks.sum())
    )
    quizzes = answers.select("activity", name="quiz").unique(maintain_order=True)
    item = (pl.col("activity") - pl.min("activity") + first_item).alias("item")
    items = quizzes.join(
        attempts.group_by("activity").agg(pl.max("maximum")), on="activity", maintain_order="left"
    )
    best = attempts.group_by("person", "activity", maintain_order=True).agg(value=pl.max("score"))
    names = people.get_column("name", default=pl.Series(dtype=pl.String))
    has_key = pl.when(pl.col("key").list.len() > 0).then("key")
    return answer_tables(answers, questions.with_columns(has_key), names) | {
        "activities": quizzes.with_columns(
            tally.telling("attempted", "submitted", "first_try"), kind=pl.lit("quiz")
        ),
        "attempts": attempts,
        "items": items.with_columns(item, kind=pl.lit("activity"), display=pl.lit("best_attempt")),
        "marks": best.with_columns(item).drop_nulls("value"),
    }
