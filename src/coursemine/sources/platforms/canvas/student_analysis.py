"""A quiz's Student Analysis report: a row for each attempt. Its headers come in any language."""

import re
from pathlib import PurePosixPath

import polars as pl

from coursemine.course.build import build
from coursemine.course.linking.marks import BEST_ATTEMPT
from coursemine.course.linking.roles import ONLY_ATTEMPTS
from coursemine.course.model import CourseData
from coursemine.language import Note, _, later
from coursemine.sources.assembly import tally
from coursemine.sources.assembly.answers import answer_tables, one_line
from coursemine.sources.assembly.gradebook import aliases
from coursemine.sources.assembly.summaries import SUMMARY_ROW
from coursemine.sources.assembly.tally import NotNeededError
from coursemine.sources.formats.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.values.numbers import is_number, read_numbers
from coursemine.sources.values.times import looks_like_times, read_times

KIND = later("Canvas student analysis")
# A question's id and text. The next header is its points.
_QUESTION = re.compile(r"\d+:(\s.*)?", re.DOTALL)
_POINTS = re.compile(r"(\d+([.,]\d+)*)?")
_ENDING = re.compile(r"(?i)( (quiz|survey) student analysis report)?( \(\d+\))?(\.\w+)+$")


def recognises(table: Table) -> bool:
    """Whether the table is a Student Analysis report.

    After the questions come the numbers of right and wrong answers, and the score.
    """
    questions = _questions(table)
    return bool(questions) and questions[-1] == int(_score_column(table)) - 4


def read(table: Table, options: ReadOptions) -> list[CourseData]:
    before, rows = table.columns[: _questions(table)[0]], table.rows()
    submitted = next((column for column in before if looks_like_times(rows[column])), None)
    # An anonymous survey begins with the section's name, id and SIS id.
    if not before or table.column("section") == "0":
        problem = _("This report is anonymous, so it cannot tell who took the quiz.")
        raise NotNeededError(problem, file=table.file, kind=KIND, rows=rows.height)
    user = table.column("id") or next((c for c in before[1:2] if is_number(rows[c]).all()), None)
    attempt = before[-1] if submitted and submitted != before[-1] else None
    cells = rows[submitted] if submitted else rows["0"].clear(rows.height)
    times = read_times(cells, options, file=table.file, in_utc=bool(submitted))
    no_student = pl.col("0").str.contains(SUMMARY_ROW) & pl.col(before[-1]).is_null()
    rows = rows.with_columns(
        tally.reason((pl.col("0").is_null(), tally.NO_PERSON), (no_student, tally.NOT_A_STUDENT)),
        time=times.values,
        score=read_numbers(rows[_score_column(table)], options, file=table.file).values,
        number=pl.col(attempt).cast(pl.UInt32, strict=False)
        if attempt
        else pl.lit(None, pl.UInt32),
        person=pl.col(ROW).min().over(user) if user else ROW,
    )
    attempts, counted = tally.used(rows), tally.Tally(table.file, KIND, rows)
    first = attempts.filter(pl.col("person") == pl.col(ROW))
    people = aliases(table, first, name="0", id=user, number=table.column("sis_id"))
    name = options.activity or _ENDING.sub("", PurePosixPath(table.file).name)
    # First tries need the column of attempts. Without it, a row is just the attempt that counts.
    tells = ["attempted", "submitted", *["first_try"] * bool(attempt)]
    quiz = {"activity": 0, "name": name, "kind": "quiz"}
    part = build(
        options.pseudonyms,
        people=people.with_columns(row="person", role=pl.lit("student")),
        activities=pl.DataFrame([quiz | {"tells": tells}]),
        attempts=attempts.select(
            "person", "number", "score", activity=0, started="time", finished="time"
        ),
        **answer_tables(*_answers(table, attempts, options), people["name"]),
        items=pl.DataFrame([quiz | {"item": 0, "kind": "activity", "display": "best_attempt"}]),
        marks=attempts.group_by("person", maintain_order=True)
        .agg(item=0, value=pl.max("score"))
        .drop_nulls(),
        timezone=times.timezone,
        as_of=times.values.max(),
        files=(counted.account(),),
        notes=(*times.notes, Note(BEST_ATTEMPT), Note(ONLY_ATTEMPTS)),
    )
    return [part]


def _answers(
    table: Table, attempts: pl.DataFrame, options: ReadOptions
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The answers and questions. Both cells are empty where a question was not drawn."""
    places = _questions(table)
    headers = pl.Series([table.header[at + 1] for at in places]).replace("", None)
    texts = [table.header[at].partition(":") for at in places]
    questions = pl.DataFrame(
        {"at": places, "question": [text[0] for text in texts], "text": [text[2] for text in texts]}
    ).with_columns(maximum=read_numbers(headers, options, file=table.file).values, activity=0)
    cells = pl.concat(
        attempts.select(
            "person", "number", "time", response=str(at), cell=str(at + 1), at=pl.lit(at, pl.Int64)
        )
        for at in places
    ).filter(pl.any_horizontal(pl.col("response", "cell").is_not_null()))
    points = read_numbers(cells["cell"], options, file=table.file).values
    # A group of questions may give more points than a question's own header says.
    maximum = pl.max_horizontal("maximum", pl.col("points").max().over("at"))
    answers = (
        cells.with_columns(points=points)
        .join(questions, on="at")
        .with_columns(maximum=maximum)
        .filter(pl.col("maximum") > 0)
        .with_columns(
            one_line(pl.col("response").str.replace_all("\\,", ",", literal=True)),
            attempt=pl.col("number").fill_null(1),
            started="time",
            slot=pl.col("at").rank("dense"),
            credit=pl.col("points") / pl.col("maximum"),
            answered=pl.col("response").is_not_null() | (pl.col("points") > 0),
        )
        .unique(["person", "attempt", "slot"], keep="first", maintain_order=True)
    )
    questions = questions.join(answers, on="question", how="semi").unique(
        "question", maintain_order=True
    )
    return answers, questions.with_columns(one_line(pl.col("text")), lms_id="question")


def _score_column(table: Table) -> str:
    return next(column for column in reversed(table.columns) if table.header_of(column))


def _questions(table: Table) -> list[int]:
    pairs = enumerate(zip(table.header, table.header[1:], strict=False))
    return [
        at
        for at, (text, points) in pairs
        if _QUESTION.fullmatch(text) and _POINTS.fullmatch(points)
    ]
