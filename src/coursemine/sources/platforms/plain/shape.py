"""Whether a plain table is long or wide."""

from collections.abc import Iterable

import polars as pl

from coursemine.course.model import CourseData
from coursemine.errors import InputError
from coursemine.language import _
from coursemine.sources.assembly.summaries import SUMMARY_ROW
from coursemine.sources.assembly.tally import listed
from coursemine.sources.formats.table import Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.plain import events, students
from coursemine.sources.platforms.plain.columns import Columns, has_header
from coursemine.sources.platforms.plain.events import take_done
from coursemine.sources.values import words
from coursemine.sources.values.contents import identifies
from coursemine.sources.values.numbers import is_number
from coursemine.sources.values.times import looks_like_times

_FULL_NAME = r"^\p{Lu}[\p{L}'’.-]*,?( [\p{L}'’.-]+)* \p{Lu}[\p{L}'’.-]*$"


def recognises(table: Table) -> bool:
    if table.head.is_empty() or not has_header(table):
        return False
    is_table = len(table.header) > 1 and table.head.height > 1
    return is_table or bool(Columns(table, ReadOptions()).identities)


def read(table: Table, options: ReadOptions) -> Iterable[CourseData]:
    if course := _course_column(table, options):
        return students.read_by_course(wide_columns(table, options), course, options)
    columns = _long_columns(table, options)
    if _is_long(columns):
        take_done(columns)
        return events.read(columns, options)
    return [students.read(wide_columns(table, options), options)]


def _course_column(table: Table, options: ReadOptions) -> str | None:
    """The column of the course, in a table with a row for each student and course."""
    columns = Columns(table, options)
    columns.take("activity", "item")
    is_long = _has_what(columns) and (
        _names_things(columns) or {"activity", "item"} & columns.named.keys()
    )
    candidates = [columns["course"]] if "course" in columns else columns.fitting("offering")
    if is_long or not candidates or not columns.identities:
        return None
    if "course" not in columns and not _people_repeat(columns):
        return None
    key = next(iter(columns.identities.values()))
    rows = pl.concat(table.batches([*key, *candidates])).drop_nulls(key)
    once = (c for c in candidates if rows.n_unique([*key, c]) > 0.95 * rows.height)
    return next(once, None)


def _long_columns(table: Table, options: ReadOptions) -> Columns:
    columns = Columns(table, options)
    if "item" not in columns:
        columns.take("activity")
    if "activity" not in columns:
        columns.take("item")
    columns.take("time", *events.ROLES)
    columns.take_time()
    if "label" in columns and "student" not in columns.named:
        _drop_row_ids(columns)
    if len(columns.free) == 1 and ("time" in columns or "mark" in columns):
        # Of who, what and when, two are known: the last column is the third.
        if not columns.identities and _has_what(columns):
            columns.roles["label"] = columns.free[0]
        elif not _has_what(columns) and _people_repeat(columns):
            columns.roles["item" if "mark" in columns else "activity"] = columns.free[0]
    return columns


def _drop_row_ids(columns: Columns) -> None:
    """Treat a bare `id` that never repeats in a long table as the number of the row."""
    is_bare = words.key(columns.header("label")) == "id"
    if is_bare and columns.table.head[columns["label"]].is_unique().all():
        columns.roles["counter"] = columns.roles.pop("label")
        columns.take("label")
        if not columns.identities and "time" not in columns:
            columns.roles["label"] = columns.roles.pop("counter")


def _is_long(columns: Columns) -> bool:
    if {"activity", "item"} & columns.named.keys() and columns.identities:
        return True
    is_log = "time" in columns and _is_clocked(columns)
    if columns.identities and _has_what(columns):
        says_what = _names_things(columns)
        is_dated = is_log and words.fits(columns.header("time"), "time")
        if "activity" in columns and says_what and (is_dated or len(columns.table.header) == 2):
            return True
        if says_what or "time" in columns or "mark" in columns:
            return _people_repeat(columns)
    elif is_log and (_has_what(columns) or _people_repeat(columns) or _is_all_repeats(columns)):
        raise _unnamed(columns)
    return False


def _has_what(columns: Columns) -> bool:
    return "activity" in columns or "item" in columns


def _names_things(columns: Columns) -> bool:
    """Whether the column of what was used or marked holds names.

    A column called Exam or Quiz that holds numbers is a mark, not the name of one.
    """
    is_name = not is_number(columns.table.head[columns.what].drop_nulls()).all()
    return is_name or words.key(columns.table.header_of(columns.what)).endswith("id")


def _is_clocked(columns: Columns) -> bool:
    return looks_like_times(columns.table.head[columns["time"]])


def _is_all_repeats(columns: Columns) -> bool:
    """Whether no column names people, and all the free ones repeat their values.

    Times beside text that repeats are a log, even where no header is known.
    """
    head = columns.table.head
    others = [head[column].drop_nulls() for column in columns.free]
    return (
        not columns.identities
        and len(others) > 1
        and all(cells.n_unique() < len(cells) for cells in others)
    )


def _people_repeat(columns: Columns) -> bool:
    """Whether people repeat more than a namesake or a row pasted twice would explain."""
    key = next(iter(columns.identities.values()), None)
    if key is None:
        return False

    def repeat(rows: pl.DataFrame) -> bool:
        people = rows.select(key).drop_nulls()
        return people.n_unique() < 0.9 * people.height

    if repeat(columns.table.head):
        return True
    return repeat(pl.concat(columns.table.batches(key)))


def wide_columns(table: Table, options: ReadOptions) -> Columns:
    columns = Columns(table, options)
    if "student" not in columns.named:
        _refuse_turned(columns)
    counters = columns.fitting("counter")
    candidates = [column for column in columns.free if column not in counters]
    for column in candidates if not columns.identities else ():
        cells = table.head[column]
        cells = cells.filter(~cells.str.contains(SUMMARY_ROW))
        if identifies(table.header_of(column), cells, is_first=column == candidates[0]):
            columns.roles["label"] = column
            break
    return columns


def _refuse_turned(columns: Columns) -> None:
    """Refuse a table that has a column for each student.

    The students' names would be kept as the names of activities.
    """
    table = columns.table
    cells, headers = table.head["0"].drop_nulls(), pl.Series(table.header[1:], dtype=pl.String)
    are_titles = len(cells) > 2 and cells.is_unique().all() and cells.str.contains(r"\p{L}.").all()
    says_so = (
        are_titles and not columns.identities and words.fits(table.header[0], "activity", "item")
    )
    names_across, names_down = (c.str.contains(_FULL_NAME).sum() for c in (headers, cells))
    row_names = sum(
        words.fits(cell, *words.IDENTITIES) or words.sounds_like_marks(cell) for cell in cells
    )
    looks_so = names_across > max(4, 0.8 * len(headers)) and names_down < len(cells) / 2
    if says_so or (looks_so and row_names and not any(map(words.sounds_like_marks, headers[:5]))):
        problem = _(
            "This table seems to have a row for each activity, not for each student.\n"
            "Turn it round (Paste Special, Transpose), or name the students' column with "
            "{setting.columns:student=HEADER}."
        )
        raise InputError(problem, file=table.file)


def _unnamed(columns: Columns) -> InputError:
    problem = _(
        "This looks like a table of events, but it is not plain who did what.\n"
        "Name the columns with {setting.columns:student=HEADER} "
        "{setting.columns:activity=HEADER}.\n"
        "The headers are: {headers}.",
        headers=listed(filter(None, columns.table.header), 20),
    )
    return InputError(problem, file=columns.table.file)
