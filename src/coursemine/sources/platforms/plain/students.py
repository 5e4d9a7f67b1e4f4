"""A wide table: a row for each student, with activities, marks and categories as columns."""

import re
from collections import defaultdict

import polars as pl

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
from coursemine.sources.cells import words
from coursemine.sources.cells.contents import Content, contents_of
from coursemine.sources.cells.names import NOBODY, tidy
from coursemine.sources.documents.table import Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.plain.columns import Columns
from coursemine.sources.platforms.plain.uses import read_uses

STUDENT_TABLE = later("table of students")

_OF_MAXIMA = re.compile(r"(?i)(.+?)[\s_(-]+(max(imum)?([ _](points|marks?|score))?|out of)\)?")
_NOT_KEPT = later(
    "{file}: these columns were not kept, as they seem to hold names, dates, personal numbers or "
    "free text: {columns}."
)


def read(columns: Columns, options: ReadOptions) -> CourseData:
    table = columns.table
    columns.take("role", "group")
    rows = _with_reasons(table.rows(), columns)
    students = tally.used(rows)
    names, found = _names(table), _contents(columns, students)
    uses, notes = read_uses(students, found["use"], found["ticks"], names, table.file)
    if found["private"]:
        private = tally.listed(names[column] for column in found["private"])
        notes.append(Note(_NOT_KEPT, {"file": table.file, "columns": private}))
    marked = sorted(found["marks"] + found["grades"], key=int)
    categories = sorted(found["category"] + found["grades"], key=int)
    return read_gradebook(
        table,
        rows,
        _graded(columns, rows, {column: names[column] for column in marked}, options),
        options,
        kind=STUDENT_TABLE,
        people=_people(columns, students),
        notes=columns.note() + notes,
        # With no log to compare it with, the table is the class.
        has_roster=not columns.identities or bool(uses),
        **uses,
        **_categories(columns, students, categories, names),
    )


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
    """In every row, a dash is a mask."""
    is_nobody = names.str.contains(NOBODY)
    return names if is_nobody.all() else names.set(is_nobody, None)


def _may_be_namesakes(header: str, cells: pl.Series) -> bool:
    has_digits = cells.str.contains(r"[\d@]").any()
    return not has_digits and (words.rank("name", header) == 0 or cells.str.contains(" ").any())


def _too_many_namesakes(names: pl.DataFrame) -> bool:
    return names.height - names.n_unique() > max(2, names.height // 3)


def _contents(columns: Columns, students: pl.DataFrame) -> dict[Content, list[str]]:
    found: dict[Content, list[str]] = defaultdict(list)
    graded = [columns[role] for role in ("mark", "total") if role in columns]
    found["marks"] += graded
    table, taken = columns.table, set(columns.roles.values())
    rest = [column for column in table.columns if column not in taken]
    rest = [column for column in rest if not _is_counter(table.header_of(column), students[column])]
    contents = contents_of([table.header_of(column) for column in rest], students.select(rest))
    for column, content in zip(rest, contents, strict=True):
        found[content].append(column)
    return found


def _is_counter(header: str, cells: pl.Series) -> bool:
    if not words.fits(header, "counter"):
        return header == "#"
    return (cells.cast(pl.Int64, strict=False).diff() > 0).sum() == len(cells) - 1


def _people(columns: Columns, students: pl.DataFrame) -> pl.DataFrame:
    people = aliases(columns.table, students, **columns.identities)
    # A column that someone filled with `xxxx` to hide it names nobody.
    masked = [c.name for c in people if c.drop_nulls().n_unique() == 1 and c.count() > 2]
    if "role" in columns:
        people = people.with_columns(
            role=words.roles(students[columns["role"]]).fill_null("student")
        )
    return people.drop(masked)


def _graded(
    columns: Columns, rows: pl.DataFrame, names: dict[str, str], options: ReadOptions
) -> list[Graded]:
    table = columns.table
    totals = [column for column in columns.fitting("total") if column in names]
    total = columns.roles.get("total") or next(iter(totals), None)
    # Below the students, "Maximum" is the best mark reached.
    top = rows.head(2).filter(reason=tally.NOT_A_STUDENT)
    if not top.is_empty():
        top = top.filter(pl.any_horizontal(pl.col(table.columns).str.contains(MAXIMUM_ROW)))
    maxima = maxima_in(top, list(names), options, table.file)
    beside = _columns_of_maxima(names)
    given = maxima_in(tally.used(rows), list(beside), options, table.file)
    maxima |= {beside[column]: maximum for column, maximum in given.items()}
    return [
        Graded(column, name, "total" if column == total else "manual", maxima.get(column))
        for column, name in names.items()
        if column not in beside
    ]


def _columns_of_maxima(names: dict[str, str]) -> dict[str, str]:
    """Such as "HW1 - Max Points", each with the column of its marks."""
    columns = {name: column for column, name in names.items()}
    suffixed = {column: _OF_MAXIMA.fullmatch(name) for column, name in names.items()}
    return {c: columns[found[1]] for c, found in suffixed.items() if found and found[1] in columns}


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
