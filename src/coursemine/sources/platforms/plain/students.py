"""A wide table: a row for each student, with activities, marks and categories as columns."""

from collections import defaultdict

import polars as pl

from coursemine.course.model import CourseData
from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.assembly import tally
from coursemine.sources.assembly.gradebook import (
    MAXIMUM_ROW,
    Graded,
    aliases,
    is_summary,
    read_gradebook,
)
from coursemine.sources.cells import words
from coursemine.sources.cells.contents import NO, YES, Content, content_of
from coursemine.sources.cells.names import one_spelling, tidy
from coursemine.sources.cells.numbers import is_blank, read_numbers
from coursemine.sources.documents.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.plain.columns import Columns

STUDENT_TABLE = later("table of students")

_NOT_KEPT = later(
    "{file}: these columns were not kept, as they seem to hold names, dates, personal numbers or "
    "free text: {columns}."
)
_GAPS = later(
    "{file}: cells that hold neither 0 nor 1 count as not known: {count} (in {columns}). "
    "Write 0 where a student did not use the activity."
)


def read(columns: Columns, options: ReadOptions) -> CourseData:
    table = columns.table
    columns.take("role", "group")
    rows = _with_reasons(table.rows(), columns)
    students = tally.used(rows)
    found = _contents(columns, students)
    uses, notes = _uses(table, students, found)
    if found["private"]:
        names = tally.listed(_name(table, column) for column in found["private"])
        notes.append(Note(_NOT_KEPT, {"file": table.file, "columns": names}))
    return read_gradebook(
        table,
        rows,
        _graded(columns, rows, sorted(found["marks"] + found["grades"], key=int), options),
        options,
        kind=STUDENT_TABLE,
        people=_people(columns, students),
        notes=columns.note() + notes,
        # With no log to compare it with, the table is the class.
        has_roster=not columns.identities or bool(uses),
        **uses,
        **_categories(columns, students, sorted(found["category"] + found["grades"], key=int)),
    )


def _with_reasons(rows: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Leave out the rows of averages and maxima, and a student's row that comes twice."""
    identities = [column for group in columns.identities.values() for column in group]
    cases = [(is_summary(identities), tally.NOT_A_STUDENT)]
    if identities:
        cases.append((pl.all_horizontal(pl.col(identities).is_null()), tally.NO_PERSON))
    keys = [group[0] for kind, group in columns.identities.items() if kind != "name"]
    keys = [key for key in keys if not _may_be_namesakes(columns.table.header_of(key), rows[key])]
    if keys:
        cases.append((~pl.struct(pl.exclude(ROW)).is_first_distinct(), tally.REPEATED))
    rows = rows.with_columns(tally.reason(*cases))
    if keys:
        _refuse_repeats(columns.table, tally.used(rows), keys)
    return rows


def _may_be_namesakes(header: str, cells: pl.Series) -> bool:
    has_digits = cells.str.contains(r"[\d@]").any()
    return not has_digits and (words.rank("name", header) == 0 or cells.str.contains(" ").any())


def _refuse_repeats(table: Table, rows: pl.DataFrame, keys: list[str]) -> None:
    key = pl.struct(pl.col(keys).str.to_lowercase())
    known = rows.filter(pl.any_horizontal(pl.col(keys).is_not_null()))
    again = known.with_columns(first=pl.col(ROW).first().over(key)).filter(~key.is_first_distinct())
    if not again.is_empty():
        problem = _(
            "This student also has row {first}. Keep one row for each student. If each row is an "
            "event or a mark, name its columns, as in --column activity=HEADER or "
            "--column item=HEADER --column mark=HEADER.",
            first=again["first"][0],
        )
        raise InputError(problem, file=table.file, row=again[ROW][0])


def _contents(columns: Columns, students: pl.DataFrame) -> dict[Content, list[str]]:
    found: dict[Content, list[str]] = defaultdict(list)
    graded = [columns[role] for role in ("mark", "total") if role in columns]
    for column in columns.table.columns:
        header = columns.table.header_of(column)
        if column in graded:
            found["marks"].append(column)
        elif column in columns.roles.values() or _is_counter(header, students[column]):
            continue
        else:
            found[content_of(header, students[column])].append(column)
    return found


def _is_counter(header: str, cells: pl.Series) -> bool:
    counts_up = (cells.cast(pl.Int64, strict=False).diff() > 0).sum() == len(cells) - 1
    return (words.rank("counter", header) is not None and counts_up) or header == "#"


def _people(columns: Columns, students: pl.DataFrame) -> pl.DataFrame:
    people = aliases(columns.table, students, **columns.identities)
    # A column that someone filled with `xxxx` to hide it names nobody.
    masked = [c.name for c in people if c.drop_nulls().n_unique() == 1 and c.count() > 2]
    if "role" in columns:
        people = people.with_columns(
            role=words.roles(students[columns["role"]]).fill_null("student")
        )
    return people.drop(masked)


def _uses(
    table: Table, students: pl.DataFrame, found: dict[Content, list[str]]
) -> tuple[dict[str, pl.DataFrame], list[Note]]:
    used = sorted(found["use"] + found["ticks"], key=int)
    if not used:
        return {}, []
    cell, is_tick = pl.col("cell").str.normalize("NFKC"), pl.col("activity").is_in(found["ticks"])
    cells = students.unpivot(used, index=ROW, variable_name="activity", value_name="cell")
    yes = cell.str.contains(YES) | (is_tick & ~pl.lit(is_blank(cells["cell"])))
    known = is_tick | cell.str.contains(f"{YES}|{NO}").fill_null(False)
    cells = cells.select("activity", person=ROW, yes=yes, known=known)
    names = [_name(table, column) for column in used]
    tables = {
        "activities": pl.DataFrame({"activity": used, "name": names}),
        "events": cells.filter("yes"),
        "gaps": (gaps := cells.filter(~pl.col("known"))),
    }
    if gaps.is_empty():
        return tables, []
    where = tally.listed(_name(table, c) for c in gaps["activity"].unique(maintain_order=True))
    return tables, [Note(_GAPS, {"file": table.file, "count": gaps.height, "columns": where})]


def _graded(
    columns: Columns, rows: pl.DataFrame, marked: list[str], options: ReadOptions
) -> list[Graded]:
    table = columns.table
    totals = [column for column in columns.fitting("total") if column in marked]
    total = columns.roles.get("total") or next(iter(totals), None)
    is_maximum = pl.any_horizontal(pl.col(table.columns).str.contains(MAXIMUM_ROW))
    maxima = rows.filter((pl.col("reason") == tally.NOT_A_STUDENT) & is_maximum)
    # Below the students, "Maximum" is the best mark reached.
    maxima = maxima.filter(pl.col(ROW) <= table.header_row + 2)
    return [
        Graded(
            column,
            _name(table, column),
            "total" if column == total else "manual",
            next(iter(read_numbers(maxima[column], options, file=table.file).values), None),
        )
        for column in marked
    ]


def _categories(
    columns: Columns, students: pl.DataFrame, named: list[str]
) -> dict[str, pl.DataFrame]:
    def values(column: str) -> pl.DataFrame:
        cells = students[column]
        value = one_spelling(cells.set(is_blank(cells), None))
        name = pl.lit(_name(columns.table, column))
        return students.select(person=ROW, column=name, value=value).drop_nulls()

    tables = {}
    if "group" in columns:
        tables["groups"] = values(columns["group"]).rename({"value": "group"})
        named = [columns["group"], *named]
    if named:
        tables["categories"] = pl.concat(map(values, named))
    return tables


def _name(table: Table, column: str) -> str:
    """The header; where it is empty or came before, with the column's number."""
    header = table.header_of(column)
    if header and table.header.index(header) == int(column):
        return tidy(header)
    return f"{tidy(header)} ({int(column) + 1})".strip()
