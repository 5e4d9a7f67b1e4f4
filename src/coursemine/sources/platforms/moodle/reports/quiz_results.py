"""A quiz's Grades or Responses: a row for each attempt. Only the file's name says which quiz."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import polars as pl

from coursemine.course.build import build
from coursemine.course.linking.marks import BEST_ATTEMPT
from coursemine.course.linking.roles import ONLY_ATTEMPTS
from coursemine.course.model import CourseData, FileAccount
from coursemine.language import Note, later
from coursemine.sources.assembly.answers import answer_tables
from coursemine.sources.assembly.tally import NO_TIME, REPEATED
from coursemine.sources.formats.table import ROW, Table, columns_like
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.log.columns import share
from coursemine.sources.platforms.moodle.reports import quiz_answers
from coursemine.sources.platforms.moodle.reports.identities import (
    TIME_OR_DASH,
    activity_named_by,
    columns_moved,
    email_column,
    headed_names,
    identities,
    name_columns,
    numbered,
    profile_columns,
)
from coursemine.sources.platforms.moodle.reports.quiz_marks import Scale
from coursemine.sources.values import words
from coursemine.sources.values.marks import notes_on, read_marks
from coursemine.sources.values.names import tidy
from coursemine.sources.values.numbers import is_blank
from coursemine.sources.values.times import looks_like_times, read_times

_OUT_OF = re.compile(r"\D+/\s*(\d+(?:[.,٫]\d+)?)")
_AVERAGE = later("an average, not an attempt")
_EARLIER_TRY = later("an earlier try within an attempt")
_DURATION = r"^-$|^\d+ ?\p{L}+\.?( ?\d+ ?\p{L}+\.?)?$"
_QUESTION = re.compile(r".*\d\s*/\s*\d+([.,٫]\d+)?")
_MOST_STATES = 6
_TELLS = ["attempted", "submitted", "first_try"]
# The report has no codes for states, and only these two cannot be told apart by the other cells.
_ABANDONED = r"(?i)^(never|nie|nunca|jamais|mai|nooit|aldrig|nigdy|no |não )"


@dataclass(frozen=True)
class _Columns:
    state: str | None
    started: str
    finished: str
    grade: str
    maximum: float


def recognises(table: Table) -> bool:
    return bool(_times(table))


def read(table: Table, options: ReadOptions) -> list[CourseData]:
    columns, everything = _columns(table), table.rows()
    quiz = _quiz_column(table, columns, everything)
    if not quiz:
        return [_part(table, columns, everything, activity_named_by(table.file, options), options)]
    parts = []
    for (name,), rows in everything.drop_nulls(quiz).group_by(quiz, maintain_order=True):
        title = f"{table.header_of(quiz)} {name}" if str(name).isdigit() else tidy(str(name))
        parts.append(_part(table, columns, rows, {"activity": 0, "name": title}, options))
    account = _of_all([part.files[0] for part in parts], everything.height)
    return [replace(part, files=(account,)) for part in parts]


def _quiz_column(table: Table, columns: _Columns, rows: pl.DataFrame) -> str | None:
    """The column that names the quiz, where the results of several were pasted together."""
    names, _others = _identity_columns(table, columns)
    rows = rows.drop_nulls(columns.started)
    students = rows.n_unique(names)
    others = set(table.columns[: int(columns.started)])
    for column in sorted(others - {*names, columns.state, email_column(table, table.columns)}):
        # A student has several of its values, and a value has several students.
        pairs = rows.drop_nulls(column).n_unique([*names, column])
        varies = pairs > 1.5 * max(students, rows[column].n_unique())
        if varies and not words.fits(table.header_of(column), "attempt"):
            return column
    return None


def _of_all(accounts: list[FileAccount], rows: int) -> FileAccount:
    used = sum(account.rows_used for account in accounts)
    left_out = sum((Counter(account.left_out) for account in accounts), Counter[str]())
    left_out[_AVERAGE] += rows - used - left_out.total()
    times = [time for one in accounts for time in (one.first_event, one.last_event) if time]
    first, last = min(times, default=None), max(times, default=None)
    return FileAccount(accounts[0].file, accounts[0].kind, rows, used, dict(+left_out), first, last)


def _part(
    table: Table,
    columns: _Columns,
    everything: pl.DataFrame,
    activity: dict[str, object],
    options: ReadOptions,
) -> CourseData:
    tried = everything.drop_nulls(columns.started)
    identifying = _identity_columns(table, columns)
    whole = _last_tries(tried, columns, *identifying)
    rows = _without_repeats(whole, identifying[0])
    people = numbered(identities(table, rows, *identifying))
    started = rows[columns.started]
    cells = pl.concat([started, rows[columns.finished]])
    times = read_times(
        cells.set(is_blank(cells), None), options, file=table.file, usual_order="dmy"
    )
    grades = rows.select(ROW, cell=columns.grade, item=0)
    scores = read_marks(grades, options, file=table.file)
    told = rows.select(
        ROW,
        person=people["person"],
        word=pl.col(columns.state) if columns.state else pl.lit(""),
        started=times.values.head(rows.height),
        finished=times.values.tail(rows.height),
        score=scores["value"],
    ).filter(~is_blank(started))
    attempts = _attempts(told.drop_nulls("started"), columns.maximum)
    best = attempts.group_by("person").agg(value=pl.col("score").max()).drop_nulls().sort("person")
    left_out = {
        _AVERAGE: everything.height - tried.height,
        _EARLIER_TRY: tried.height - whole.height,
        REPEATED: whole.height - rows.height,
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
    taken = [*identifying[0], *identifying[1], columns.grade]
    answers, questions = quiz_answers.read(
        table, attempts.join(rows, on=ROW), taken, columns.grade, options
    )
    item = {"item": 0, "name": activity["name"], "kind": "activity", "activity": 0}
    return build(
        options.pseudonyms,
        people=people.unique("person", keep="first", maintain_order=True),
        activities=pl.DataFrame([activity | {"kind": "quiz", "tells": _TELLS}]),
        attempts=attempts,
        **({} if answers is None else answer_tables(answers, questions, people["name"])),
        items=pl.DataFrame([item | {"maximum": columns.maximum, "display": "best_attempt"}]),
        marks=best.with_columns(item=0),
        timezone=times.timezone,
        as_of=times.values.max(),
        files=(account,),
        notes=(
            *times.notes,
            *notes_on(scores, {0: table.header_of(columns.grade)}, table.file),
            Note(BEST_ATTEMPT),
            Note(ONLY_ATTEMPTS),
        ),
    )


def _last_tries(
    rows: pl.DataFrame, columns: _Columns, names: list[str], others: list[str]
) -> pl.DataFrame:
    """One row for each attempt.

    With "all tries", an attempt's first row has the email, and its last the state and grade.
    """
    if not columns.state:
        return rows
    attempt = pl.struct(*names, columns.started, columns.finished)
    goes_on = (pl.col(columns.state).is_null() & (attempt == attempt.shift(-1))).fill_null(False)
    rows = rows.with_columns(goes_on=goes_on, run=(~goes_on).shift(fill_value=True).cum_sum())
    rows = rows.with_columns(pl.col(others).forward_fill().over("run"))
    return rows.filter(~pl.col("goes_on")).drop("goes_on", "run")


def _without_repeats(rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The rows without those of a student that come a second time.

    Exports of overlapping groups, pasted together, repeat every row of a student.
    """
    if not rows.drop(ROW).is_duplicated().any():
        return rows
    cells = pl.struct(pl.exclude(ROW))
    return rows.filter(cells.is_first_distinct() | ~cells.is_duplicated().all().over(names))


def _columns(table: Table) -> _Columns:
    grade = _grades(table)[0]
    started, finished = _start_and_end(table, *_times(table))
    maximum = Scale.of(table.header_of(grade)).maximum
    return _Columns(_state_column(table, started, finished), started, finished, grade, maximum)


def _grades(table: Table) -> list[str]:
    return [column for column in table.columns if _OUT_OF.fullmatch(table.header_of(column))]


def _times(table: Table) -> list[str]:
    """The columns of start and end, in either order, if the table is this report."""
    grades = _grades(table)
    if not grades or len(table.columns) < 6:
        return []
    timed = [column for column in columns_like(table, TIME_OR_DASH) if _is_timed(table, column)]
    return _times_in_order(table, grades[0], timed) or _times_anywhere(table, grades, timed)


def _times_in_order(table: Table, grade: str, timed: list[str]) -> list[str]:
    """The columns of start and end, if they are where Moodle puts them.

    Moodle writes state, start, end, duration and grade. Nobody may have finished yet.
    """
    at = int(grade)
    if at < 6:
        return []
    state, *times, duration = (table.head[column] for column in table.columns[at - 4 : at])
    are_times = all(cells.name in timed or is_blank(cells).all() for cells in times)
    are_around = not share(state, r"\d|@") and not share(duration, r"^[\d.,]+$")
    names = [cells.name for cells in times]
    return names if are_times and are_around and set(timed) <= set(names) else []


def _times_anywhere(table: Table, grades: list[str], timed: list[str]) -> list[str]:
    """The columns of start and end, wherever they stand.

    A teacher's own table may have dates and a maximum too, but hardly durations.
    """
    lengths = (
        table.head[column] for column in columns_like(table, _DURATION) if column not in timed
    )
    has_durations = any(not is_blank(cells).all() for cells in lengths)
    has_questions = any(map(_QUESTION.fullmatch, table.header))
    if len(timed) == 2 and len(grades) == 1 and has_durations:
        return timed
    if timed and has_durations and has_questions:
        raise columns_moved(table)
    return []


def _is_timed(table: Table, column: str) -> bool:
    cells = table.head[column]
    return not _QUESTION.fullmatch(table.header_of(column)) and looks_like_times(cells)


def _start_and_end(table: Table, one: str, other: str) -> tuple[str, str]:
    """The two columns as start and end. Every attempt has a start, and none ends before it."""
    cells = pl.concat([table.head[one], table.head[other]])
    times = read_times(cells, ReadOptions(), file=table.file, usual_order="dmy").values
    first, second = times.head(table.head.height), times.tail(table.head.height)
    is_turned = (second.count(), (second < first).sum()) > (first.count(), (first < second).sum())
    return (other, one) if is_turned else (one, other)


def _state_column(table: Table, started: str, finished: str) -> str | None:
    """The column of the attempts' states.

    It has a few words, none of which stands both at an ended attempt and at an open one.
    """
    tried = table.head.filter(~is_blank(table.head[started]))
    ended = ~is_blank(tried[finished])
    states = [
        column
        for column in columns_like(table, r"^\D+$")
        if tried[column].n_unique() <= _MOST_STATES
        and not words.fits(table.header_of(column), "item", "activity")
        and not set(tried[column].filter(ended)) & set(tried[column].filter(~ended))
    ]
    return min(
        states, key=lambda c: (c != str(int(started) - 1), tried[c].n_unique()), default=None
    )


def _identity_columns(table: Table, columns: _Columns) -> tuple[list[str], list[str]]:
    """The two columns of names, and the others that may tell of the student."""
    names = headed_names(table) or (["0", "1"] if _is_in_order(columns) else name_columns(table))
    email = email_column(table, table.columns)
    if len(names) < 2 or columns.state in names or email in names:
        raise columns_moved(table)
    known = [*profile_columns(table), email]
    before = table.columns[: int(columns.started) - 1] if _is_in_order(columns) else []
    return names, [c for c in table.columns if c not in names and (c in known or c in before)]


def _is_in_order(columns: _Columns) -> bool:
    return 3 <= int(columns.started) == int(columns.finished) - 1 == int(columns.grade) - 3


def _attempts(told: pl.DataFrame, maximum: float) -> pl.DataFrame:
    """The attempts, numbered and with their states.

    Nobody can start an attempt while one is open, so all but the last have ended somehow.
    """
    number = pl.int_range(1, pl.len() + 1).over("person")
    ended = pl.col("finished").is_not_null() | pl.col("score").is_not_null()
    attempts = told.sort("started", "finished", ROW, nulls_last=True).with_columns(number=number)
    superseded = ~ended & (pl.col("number") < pl.len().over("person"))
    given_up = superseded.any().over("word") | pl.col("word").str.contains(_ABANDONED)
    state = pl.when(ended).then(pl.lit("finished")).when(given_up).then(pl.lit("abandoned"))
    return attempts.with_columns(state=state.otherwise(pl.lit("open")), activity=0, maximum=maximum)
