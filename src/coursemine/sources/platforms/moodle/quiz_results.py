"""Quiz > Results > Grades: a row for each attempt. Only the file's name says which quiz it is."""

import re
from dataclasses import dataclass

import polars as pl

from coursemine.course.build import build
from coursemine.course.marks import BEST_ATTEMPT
from coursemine.course.model import CourseData, FileAccount
from coursemine.course.roles import NO_ROSTER
from coursemine.language import Note, later
from coursemine.sources.assembly.tally import NO_TIME
from coursemine.sources.cells.numbers import is_blank, read_numbers
from coursemine.sources.cells.times import looks_like_times, read_times
from coursemine.sources.documents.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.file_names import activity_named_by
from coursemine.sources.platforms.moodle.identities import each_once, identities

_OUT_OF = re.compile(r"\D+/\s*(\d+(?:[.,٫]\d+)?)")
_AVERAGE = later("an average, not an attempt")
_NAMES = ["0", "1"]
# The report has no codes for states, and only these two cannot be told apart by the other cells.
_ABANDONED = r"(?i)^(never|nie|nunca|jamais|mai|nooit|aldrig|nigdy|no |não )"


@dataclass(frozen=True)
class _Columns:
    identity: list[str]
    state: str
    started: str
    finished: str
    grade: str
    maximum: float


def recognises(table: Table) -> bool:
    return _columns(table) is not None


def read(table: Table, options: ReadOptions) -> list[CourseData]:
    columns = _columns(table)
    assert columns
    everything = table.rows()
    rows = everything.drop_nulls(columns.state)
    people = each_once(identities(table, rows, _NAMES, columns.identity))
    cells = pl.concat([rows[columns.started], rows[columns.finished]])
    times = read_times(
        cells.set(is_blank(cells), None), options, file=table.file, usual_order="dmy"
    )
    scores = read_numbers(rows[columns.grade], options, file=table.file)
    told = rows.select(
        ROW,
        person=people["person"],
        word=columns.state,
        started=times.values.head(rows.height),
        finished=times.values.tail(rows.height),
        score=scores.values,
    ).filter(~is_blank(rows[columns.started]))
    attempts = _attempts(told.drop_nulls("started"), columns.maximum)
    best = attempts.group_by("person").agg(value=pl.col("score").max()).drop_nulls().sort("person")
    activity = activity_named_by(table.file, options)
    left_out = {
        _AVERAGE: everything.height - rows.height,
        NO_TIME: told.height - attempts.height,
    }
    first, last = attempts.select(pl.min("started"), last=pl.max("started")).row(0)
    account = FileAccount(
        table.file,
        later("Moodle quiz results"),
        everything.height,
        everything.height - sum(left_out.values()),
        {reason: count for reason, count in left_out.items() if count},
        first,
        last,
    )
    item = {"item": 0, "name": activity["name"], "kind": "activity", "activity": 0}
    part = build(
        options.pseudonyms,
        people=people.unique("person", keep="first", maintain_order=True),
        activities=pl.DataFrame([activity | {"kind": "quiz", "tells": ["attempted", "first_try"]}]),
        attempts=attempts,
        items=pl.DataFrame([item | {"maximum": columns.maximum, "display": "best_attempt"}]),
        marks=best.with_columns(item=0),
        timezone=times.timezone,
        as_of=times.values.max(),
        files=(account,),
        notes=(
            *times.notes,
            *scores.notes(file=table.file, column=table.header_of(columns.grade), rows=rows[ROW]),
            Note(BEST_ATTEMPT),
            Note(NO_ROSTER),
        ),
    )
    return [part]


def _columns(table: Table) -> _Columns | None:
    """State, start, end and duration stand just before the first header with a maximum."""
    for at, header in enumerate(table.header[6:], 6):
        if out_of := _OUT_OF.fullmatch(header):
            state, started, finished, _duration, grade = table.columns[at - 4 : at + 1]
            starts = table.head[started]
            if is_blank(starts).all() or looks_like_times(starts):
                maximum = float(re.sub("[,٫]", ".", out_of[1]))
                return _Columns(table.columns[2 : at - 4], state, started, finished, grade, maximum)
    return None


def _attempts(told: pl.DataFrame, maximum: float) -> pl.DataFrame:
    """Nobody can start an attempt while one is open, so all but the last have ended somehow."""
    number = pl.int_range(1, pl.len() + 1).over("person")
    ended = pl.col("finished").is_not_null() | pl.col("score").is_not_null()
    attempts = told.sort("started", "finished", ROW, nulls_last=True).with_columns(number=number)
    superseded = ~ended & (pl.col("number") < pl.len().over("person"))
    given_up = superseded.any().over("word") | pl.col("word").str.contains(_ABANDONED)
    state = pl.when(ended).then(pl.lit("finished")).when(given_up).then(pl.lit("abandoned"))
    return attempts.with_columns(state=state.otherwise(pl.lit("open")), activity=0, maximum=maximum)
