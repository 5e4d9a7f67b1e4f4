"""A wide table: a row for each student, with activities, marks and categories as columns."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from coursemine.course.bare_numbers import OTHER_COURSE
from coursemine.course.model import CourseData
from coursemine.language import Note, later
from coursemine.sources.assembly import tally
from coursemine.sources.assembly.gradebook import (
    Graded,
    aliases,
    categories_in,
    maxima_in,
    read_gradebook,
)
from coursemine.sources.assembly.repeats import once_each
from coursemine.sources.assembly.summaries import MAXIMUM_ROW, are_summaries
from coursemine.sources.formats.table import Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.plain.columns import Columns
from coursemine.sources.platforms.plain.sorting import (
    Found,
    columns_of_maxima,
    read_uses,
    sorted_columns,
)
from coursemine.sources.values import words
from coursemine.sources.values.contents import NO, YES, identifies
from coursemine.sources.values.names import NOBODY, as_ids, tidy

STUDENT_TABLE = later("table of students")

_NOT_KEPT = later(
    "{file}: these columns were not kept, as they seem to hold names, dates, personal numbers or "
    "free text: {columns}."
)


def read(columns: Columns, options: ReadOptions) -> CourseData:
    return _part(columns, columns.table.rows(), options)


def read_by_course(columns: Columns, course: str, options: ReadOptions) -> Iterator[CourseData]:
    """A part for each course. `course` is the column that says whose row each is."""
    columns.roles["course"] = course
    columns.take("role", "group")
    everything = columns.table.rows()
    # Sort the columns once, so that each is read the same way in every course.
    found = sorted_columns(columns, everything, _names(columns.table))
    for (name,), rows in everything.drop_nulls(course).group_by(course, maintain_order=True):
        part = _part(columns, rows, options, found)
        (account,) = part.files
        left_out = {**account.left_out, OTHER_COURSE: everything.height - rows.height}
        account = replace(account, rows_read=everything.height, left_out=left_out)
        yield replace(part, name=tidy(str(name)), files=(account,))


def _part(
    columns: Columns, rows: pl.DataFrame, options: ReadOptions, found: Found | None = None
) -> CourseData:
    table = columns.table
    columns.take("role", "group")
    rows = _with_reasons(rows, columns)
    students, names = tally.used(rows), _names(table)
    found = found or sorted_columns(columns, students, names)
    uses, notes = read_uses(students, found, names, table.file)
    keys = [c for c in found["private"] if columns.identities and _are_keys(names[c], students[c])]
    if private := [names[column] for column in found["private"] if column not in keys]:
        notes.append(Note(_NOT_KEPT, {"file": table.file, "columns": tally.listed(private)}))
    categories = sorted(found["category"] + found["grades"], key=int)
    part = read_gradebook(
        table,
        rows.with_columns(_as_verdicts(column) for column in found["verdicts"]),
        _graded(columns, rows, found, options),
        options,
        kind=STUDENT_TABLE,
        people=_people(columns, students, keys),
        notes=columns.note() + notes,
        # With no log to compare it with, the table is the class.
        has_roster=not columns.identities or bool(uses),
        **uses,
        **_categories(columns, students, categories, names),
    )
    return _with_passes(part) if found["verdicts"] else part


def _with_reasons(rows: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Leave out the rows of averages and maxima, and a student's row that comes twice."""
    identities = [column for group in columns.identities.values() for column in group]
    rows = rows.with_columns(_without_dashes(rows[column]) for column in identities)
    cases = [(pl.lit(are_summaries(rows, identities)), tally.NOT_A_STUDENT)]
    if identities:
        cases.append((pl.all_horizontal(pl.col(identities).is_null()), tally.NO_PERSON))
    keys = [group[0] for kind, group in columns.identities.items() if kind != "name"]
    keys = [key for key in keys if not _may_be_namesakes(columns.table.header_of(key), rows[key])]
    if not keys and identities and _too_many_namesakes(rows.select(identities).drop_nulls()):
        keys = identities
    return once_each(rows.with_columns(tally.reason(*cases)), keys, columns.table.file)


def _without_dashes(names: pl.Series) -> pl.Series:
    """The names with dashes as null, unless every row has one: then the dash is a mask."""
    is_nobody = names.str.contains(NOBODY)
    return names if is_nobody.all() else names.set(is_nobody, None)


def _may_be_namesakes(header: str, cells: pl.Series) -> bool:
    has_digits = cells.str.contains(r"[\d@]").any()
    return not has_digits and (words.rank("name", header) == 0 or cells.str.contains(" ").any())


def _too_many_namesakes(names: pl.DataFrame) -> bool:
    return names.height - names.n_unique() > max(2, names.height // 3)


def _as_verdicts(column: str) -> pl.Expr:
    cell = pl.col(column)
    said = pl.when(cell.str.contains(YES)).then(pl.lit("passed"))
    return said.when(cell.str.contains(NO)).then(pl.lit("failed")).otherwise(cell).alias(column)


def _with_passes(part: CourseData) -> CourseData:
    """The part with a column "passed" joined to its mark.

    A column "passed" belongs to the one mark in which every pass lies above every fail.
    """
    verdicts = part.marks.filter(pl.col("value").is_null()).drop_nulls("passed")
    verdicts = verdicts.filter(pl.col("item") == pl.min("item")).select("person", verdict="passed")
    marks = part.marks.join(verdicts, on="person", how="left", maintain_order="left")
    value, verdict = pl.col("value"), pl.col("verdict")
    parted = (value.filter(verdict).min() > value.filter(~verdict).max()).over("item")
    fitting = marks.filter(parted)["item"].unique()
    if len(fitting) != 1:
        return part
    passed = pl.when(pl.col("item") == fitting[0]).then(verdict).otherwise("passed")
    return replace(part, marks=marks.with_columns(passed=passed).drop("verdict"))


def _are_keys(header: str, cells: pl.Series) -> bool:
    """Whether the cells are codes by which another file may know the students, under any header."""
    are_codes = cells.drop_nulls().str.contains(r"^\S{4,40}$").all()
    return are_codes and identifies(header, cells, is_first=False)


def _people(columns: Columns, students: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    people = aliases(columns.table, students, **columns.identities)
    # A column that someone filled with `xxxx` to hide it names nobody.
    masked = [c.name for c in people if c.drop_nulls().n_unique() == 1 and c.count() > 2]
    if "role" in columns:
        people = people.with_columns(
            role=words.roles(students[columns["role"]]).fill_null("student")
        )
    people = people.drop(masked)
    if list(columns.identities) == ["label"] and _are_long(
        people.get_column("label", default=None)
    ):
        # Unlike small numbers, one such code in two tables is proof of one student.
        people = people.with_columns(number="label")
    if not keys:
        return people
    labels = [
        *people.select("^label$"),
        *(as_ids(students[c], file=columns.table.file) for c in keys),
    ]
    return people.with_columns(label=pl.concat_list(labels))


def _are_long(labels: pl.Series | None) -> bool:
    return (
        labels is not None
        and labels.str.contains(r"^\S{5,}$").all()
        and labels.str.contains(r"\d").any()
    )


def _graded(
    columns: Columns, rows: pl.DataFrame, found: Found, options: ReadOptions
) -> list[Graded]:
    table, every = columns.table, _names(columns.table)
    numbers = sorted(
        found["marks"] + found["grades"] + found["verdicts"] + found["counts"], key=int
    )
    names = {column: every[column] for column in numbers}
    totals = [column for column in columns.fitting("total") if column in names]
    kinds = dict.fromkeys([columns.roles.get("total") or next(iter(totals), None)], "total")
    kinds |= dict.fromkeys(found["counts"], "count")
    # Below the students, "Maximum" is the best mark reached.
    top = rows.head(2).filter(reason=tally.NOT_A_STUDENT)
    if not top.is_empty():
        top = top.filter(pl.any_horizontal(pl.col(table.columns).str.contains(MAXIMUM_ROW)))
    maxima = maxima_in(top, list(names), options, table.file)
    beside = columns_of_maxima(names)
    given = maxima_in(tally.used(rows), list(beside), options, table.file)
    maxima |= {beside[column]: maximum for column, maximum in given.items()}
    return [
        Graded(
            column,
            name,
            kinds.get(column, "manual"),
            maxima.get(column),
            activity=column if column in found["counts"] else None,
        )
        for column, name in names.items()
        if column not in beside and not words.fits(table.header_of(column), "maximum")
    ]


def _categories(
    columns: Columns, students: pl.DataFrame, named: list[str], names: dict[str, str]
) -> dict[str, pl.DataFrame]:
    group = [columns["group"]] if "group" in columns else []
    if not group + named:
        return {}
    tables = {"categories": categories_in(students, {c: names[c] for c in group + named})}
    if group:
        own = tables["categories"].filter(column=names[group[0]])
        tables["groups"] = own.rename({"value": "group"})
    return tables


def _names(table: Table) -> dict[str, str]:
    """Each column's header; where that is empty or came before, with the column's number."""
    names, seen = {}, {""}
    for at, header in enumerate(map(tidy, table.header)):
        names[str(at)] = f"{header} ({at + 1})".strip() if header in seen else header
        seen.add(header)
    return names
